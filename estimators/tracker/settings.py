"""The tracker's constants. One set serves every building and device; docs/tracker.md says how they were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The error model before any data: an intercept, then slopes on log(distance / 10 m) and on 10 dB of wall.
    log_core: tuple[float, float, float] = (-0.55, 0.15, 0.15)
    tail_logit: tuple[float, float, float] = (-0.6, 1.4, 1.0)
    log_tail: tuple[float, float, float] = (0.7, 0.6, 0.3)
    model_stiffness: float = 30.0  # the independent ranges that this prior is worth
    common_offset_m: float = 1.0
    ap_offset_m: float = 0.3
    place_m: float = 2.0  # how far an error stays the same
    place_share: float = 0.35  # of the error's variance
    # Motion.
    speed_m_s: float = 0.7
    diffusion: float = 0.9
    agility: float = 0.3  # acceleration noise at 1 m/s, in m²/s³
    agility_power: float = 2.0
    turn_share: float = 0.5  # how much of that noise goes to where the track bends
    grid_power: float = 1.0
    flatten: float = 3.0
    survey_flatten: float = 1.5
    flat_height: float = 0.5
    rough: tuple[float, float] = (0.1, 0.8)
    online_speed: float = 1.0
    hull_m: float = 2.0
    hull_power: float = 0.3
    # Fields.
    walk_reach_m: float = 2.5
    walk_stiffness: float = 3.0
    survey_reach_m: float = 1.0
    survey_stiffness: float = 1.0
    rssi_inflation: float = 1.5
    # Output.
    grid_blend: float = 0.3
    online_grid_blend: float = 0.5
    blur: float = 0.25
    place_covariance: float = 0.5
    path_covariance: float = 1.0
