"""The tracker's constants. One set serves every building and device; docs/tracker.md says how they were chosen."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Settings:
    # The error model before any data. Each is an intercept, then slopes on log(distance / 10 m), on 10 dB of
    # wall, and on a row's three signs: a weak signal, scattered frames, and ranges that jump about.
    log_core: tuple[float, ...] = (-0.6, 0.0, 0.15, 0.05, 0.1, 0.1)
    tail_logit: tuple[float, ...] = (-0.8, 1.7, 0.4, 0.3, 0.3, 0.4)
    log_tail: tuple[float, ...] = (1.3, 0.9, 0.3, 0, 0, 0)
    rssi_dbm: tuple[float, ...] = (0, -10, -5, 0, 0, 0)
    heard_logit: tuple[float, ...] = (3, 0, 0, 0, 0, 0)
    bias_m: tuple[float, ...] = (0, 0, 0.2, 0, 0, 0)
    model_stiffness: float = 30.0  # the independent ranges that this prior is worth
    common_offset_m: float = 1.0
    ap_offset_m: float = 0.25
    place_m: float = 2.0  # how far an error stays the same
    repeat_power: float = 0.4  # n ranges from one place count as n ** (1 - this)
    grid_power: float = 0.85  # the grid has no velocity, so it needs a little less of that discount
    first_power: float = 0.7  # of a scan with none before it: APs' errors are not independent
    tail_stretch: float = 4.5  # a late range says less of the position than its density suggests
    # Maps of the error model: how far a row's evidence reaches, and the rows that the prior is worth there.
    map_reach_m: float = 4.5
    map_stiffness: float = 2.5

    # Motion.
    speed_m_s: float = 0.7
    diffusion: float = 0.8  # of the grid filter, per m/s
    agility: float = 0.35  # acceleration noise at 1 m/s, in m²/s³
    turn_share: float = 0.5  # how much of that noise goes to where the track bends
    turn_s: float = 1.0
    turn_rounds: int = 2
    online_haste: float = 1.6  # a filter that lags a turn cannot mend it later, so it expects more speed
    # With no walls to say what is indoors, a weak prior keeps the track near the APs.
    hull_margin_m: float = 1.5
    hull_m: float = 1.5
    hull_power: float = 0.3

    # The answer.
    grid_blend: float = 0.2  # the grid's share beside the smoother's
    online_grid_blend: float = 0.4
    blur: float = 0.25  # how much of the position's variance widens the core
    place_covariance: float = 0.75  # the part of one scan's covariance that never averages out
    restriction: float = 0.8  # the part of the covariance within which a fix moves onto walkable ground

    def after_survey(self, straightness: float) -> Settings:
        """A survey shows the errors, and how people walk here: 0 in curves, 1 in straight legs with sharp turns."""

        def between(curved: float, straight: float) -> float:
            return curved + straightness * (straight - curved)

        return replace(
            self,
            common_offset_m=0.3 * self.common_offset_m,
            ap_offset_m=0.3 * self.ap_offset_m,
            repeat_power=0.65,
            tail_stretch=1.25,
            map_reach_m=1.5,
            map_stiffness=1.0,
            agility=between(self.agility, 0.1),
            turn_share=between(self.turn_share, 0.99),
            turn_s=between(self.turn_s, 0.5),
            turn_rounds=round(between(self.turn_rounds, 7)),
            hull_power=0.0,
            grid_blend=0.15,
            place_covariance=0.5,
            restriction=0.4,
        )
