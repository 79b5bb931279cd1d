"""Recordings that owe nothing to the twin: pyroomacoustics' image sources, and the sweep from its formula."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyroomacoustics as pra
from scipy.signal.windows import tukey

from twin.audio import Audio

FRAME_S, SWEEP_S = 0.5, 0.05
UP_HZ, DOWN_HZ = (17_500, 21_000), (21_000, 17_500)
_WINDOW = tukey(8001, 0.3).astype(np.float32)
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_TURNS = np.array([[0.2, 0.22], [0.8, 0.2], [0.77, 0.78], [0.48, 0.45], [0.22, 0.75], [0.2, 0.22]])


@dataclass
class Take:
    """A phone in a room with an anchor near each corner. The seed draws the room, the clocks and the shadows."""

    seed: int = 0
    walk: str = (
        "loop"  # or stand, turns (straight legs, sudden turns) or gait (the loop, with sway and surge)
    )
    seconds: float = 30.0
    rate_hz: int = 48_000
    height_m: float = 1.2
    doppler: bool = True  # otherwise one fixed response a sweep, from where the phone is when it is played
    shadowed: float = 0.2  # the share of straight paths
    shadow_frames: int = 1  # how long a shadow lasts
    shadow_gain: float = 0.05
    blocked: int | None = None  # an anchor whose straight path is always shadowed
    silent: int | None = None
    survey_error_m: float = 0.0
    noise: float = 0.002
    offsets_s: tuple[float, ...] = (0.0, 0.125, 0.25, 0.375)
    bands_hz: tuple[tuple[int, int], ...] = (UP_HZ,) * 4
    room_m: np.ndarray = field(default_factory=lambda: np.empty(0))
    anchors_m: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        rng = np.random.default_rng(self.seed)
        self.pace, self.began_s = 1 + rng.uniform(-1e-4, 1e-4), rng.uniform(0, 40)
        self.sound_m_s, self.absorption = rng.uniform(341, 347), rng.uniform(0.15, 0.4)
        self.walking_m_s, self.stands_at = rng.uniform(0.6, 1.2), rng.uniform(0.2, 0.8, 2)
        if not self.room_m.size:
            self.room_m = rng.uniform([6, 5, 2.8], [11, 10, 3.4])
        if not self.anchors_m.size:
            plan_m = _CORNERS * self.room_m[:2] + (1 - 2 * _CORNERS) * rng.uniform(0.3, 1.0, (4, 2))
            self.anchors_m = np.column_stack([plan_m, rng.uniform(2.2, 2.6, 4)])
        self.surveyed_m = self.anchors_m + rng.normal(0, self.survey_error_m, self.anchors_m.shape)

    def place_m(self, time_s: np.ndarray) -> np.ndarray:
        """[..., 2] at times on the anchors' clock."""
        size_m, walked_m = self.room_m[:2], self.walking_m_s * time_s
        if self.walk == "stand":
            return np.broadcast_to(self.stands_at * size_m, (*time_s.shape, 2))
        if self.walk == "turns":
            turns_m = _TURNS * size_m
            reached_m = np.r_[0, np.cumsum(np.hypot(*np.diff(turns_m, axis=0).T))]
            return np.stack([np.interp(walked_m % reached_m[-1], reached_m, axis) for axis in turns_m.T], -1)
        angle = walked_m / (0.3 * size_m.mean())
        sway_m = 0.015 * np.stack([np.sin(5.7 * time_s), 0.6 * np.sin(11.4 * time_s)], axis=-1)
        loop_m = size_m * (0.5 + 0.3 * np.stack([np.cos(angle), np.sin(angle)], axis=-1))
        return loop_m + (self.walk == "gait") * sway_m

    def truth(self) -> pd.DataFrame:
        time_s = np.arange(0, self.seconds + 1, 0.01)
        x_m, y_m = self.place_m(self.began_s + time_s / self.pace).T
        return pd.DataFrame({"time_s": time_s, "x_m": x_m, "y_m": y_m})

    def site(self, walls: bool = False) -> dict[str, Any]:
        anchors = [
            {"id": f"a{n}", "position": at_m, "offset_s": offset_s, "sweep": {"start_hz": f0, "end_hz": f1}}
            for n, (at_m, offset_s, (f0, f1)) in enumerate(
                zip(self.surveyed_m.tolist(), self.offsets_s, self.bands_hz, strict=True)
            )
        ]
        outline = {"points": (_CORNERS[[0, 1, 2, 3, 0]] * self.room_m[:2]).tolist(), "thickness_m": 0.001}
        return {
            "anchors": anchors,
            "floors": [{"height_m": float(self.room_m[2]), "walls": [outline]}] * walls,
        }

    def audio(self) -> Audio:
        rng = np.random.default_rng([self.seed, 1])
        out = rng.normal(0, self.noise, round(self.seconds * self.rate_hz))
        for index in sorted(set(range(len(self.anchors_m))) - {self.silent}):
            room = pra.ShoeBox(self.room_m, materials=pra.Material(self.absorption), max_order=4)
            room.add_source(self.anchors_m[index]).add_microphone(self.room_m / 2).image_source_model()
            source = room.sources[0]
            first_s = (self.began_s // FRAME_S - 1) * FRAME_S + self.offsets_s[index]
            played_s = np.arange(first_s, self.began_s + self.seconds, FRAME_S)
            hidden = (rng.random(len(played_s)) < self.shadowed).repeat(self.shadow_frames)
            for each_s, shadow in zip(played_s, hidden | (index == self.blocked), strict=False):
                gain = source.damping[0] * np.where((source.orders == 0) & shadow, self.shadow_gain, 1)
                self._add(out, each_s, source.images.T.astype(float), gain, self.bands_hz[index])
        return Audio.of(out, self.rate_hz)

    def _add(
        self,
        out: np.ndarray,
        played_s: float,
        images_m: np.ndarray,
        gain: np.ndarray,
        band_hz: tuple[int, int],
    ) -> None:
        """Each path's length is followed through the sweep, so its Doppler comes from geometry alone."""

        def length_m(time_s: np.ndarray) -> np.ndarray:
            xy_m = self.place_m(time_s if self.doppler else np.full(time_s.shape, played_s))
            return np.hypot(np.linalg.norm(xy_m - images_m[:, :2], axis=-1), images_m[:, 2] - self.height_m)

        near_m, left_s = length_m(np.full(len(gain), played_s)), played_s + np.array([[0], [SWEEP_S]])
        ends_s = left_s + length_m(left_s + near_m / self.sound_m_s) / self.sound_m_s
        start, end = (ends_s - self.began_s) * self.pace * self.rate_hz
        count = round(1.01 * SWEEP_S * self.rate_hz)
        first = np.ceil(start).astype(int)
        share = (((first - start)[:, None] + np.arange(count)) / (end - start)[:, None]).astype(np.float32)
        log_ratio = float(np.log(band_hz[1] / band_hz[0]))
        wave = np.sin(2 * np.pi * band_hz[0] * SWEEP_S / log_ratio * np.expm1(share * log_ratio))
        wave *= _WINDOW[(np.minimum(share, 1) * (len(_WINDOW) - 1)).astype(int)]
        for at, row, level in zip(first, wave, 0.2 * gain / near_m * 10 ** (-0.5 * near_m / 20), strict=True):
            if 0 <= at <= len(out) - count:
                out[at : at + count] += level * row
