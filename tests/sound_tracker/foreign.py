"""Recordings that owe nothing to the twin: pyroomacoustics' image sources, and the sweep from its formula."""

from dataclasses import dataclass

import numpy as np
import pyroomacoustics as pra
from scipy.signal.windows import tukey

ROOM_M = (8.4, 6.3, 3.0)
ANCHORS_M = np.array([[0.5, 0.4, 2.5], [7.8, 0.7, 2.3], [7.3, 5.9, 2.6], [0.9, 5.5, 2.4]])
RATE_HZ, FRAME_S, SWEEP_S, HEIGHT_M = 48_000, 0.5, 0.05, 1.2


def standing(time_s):
    return np.full((*np.shape(time_s), 2), [3.1, 2.2])


def looping(time_s):
    """An ellipse, at 0.6 to 1.1 m/s."""
    return np.stack([4.2 + 2.8 * np.cos(0.38 * time_s), 3.1 + 1.7 * np.sin(0.38 * time_s)], axis=-1)


def pacing(time_s):
    """Straight legs at 0.9 m/s, with sudden turns."""
    corners_m = np.array([[1.5, 1.5], [6.8, 1.4], [6.5, 4.8], [4, 2.8], [1.8, 4.6], [1.5, 1.5]])
    reached_s = np.r_[0, np.cumsum(np.hypot(*np.diff(corners_m, axis=0).T))] / 0.9
    return np.stack([np.interp(time_s % reached_s[-1], reached_s, axis) for axis in corners_m.T], axis=-1)


def swaying(time_s):
    """The ellipse, with the sway and surge of a gait."""
    return looping(time_s) + 0.015 * np.stack([np.sin(5.7 * time_s), 0.6 * np.sin(11.4 * time_s)], axis=-1)


@dataclass
class Take:
    walk: object = looping
    seconds: float = 30.0
    seed: int = 0
    doppler: bool = True  # otherwise one fixed response a sweep, from where the phone is when it is played
    shadowed: float = 0.2
    shadow_gain: float = 0.03
    blocked: int | None = None  # an anchor whose straight path is never heard
    silent: int | None = None
    survey_error_m: float = 0.0
    speed_m_s: float = 343.0
    order: int = 4
    noise: float = 0.002
    offsets_s: tuple = (0.0, 0.125, 0.25, 0.375)
    bands_hz: tuple = ((17_500, 21_000),) * 4

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        self.pace, self.began_s = 1 + rng.uniform(-1e-4, 1e-4), rng.uniform(0, 20)
        self.surveyed_m = ANCHORS_M + rng.normal(0, self.survey_error_m, (4, 3)) * [1, 1, 0]

    def true_m(self, time_s):
        """At times on the recording's clock."""
        return self.walk(self.began_s + np.asarray(time_s) / self.pace)

    def site(self, plan=False):
        x_m, y_m, height_m = ROOM_M
        walls = [{"points": [[0, 0], [x_m, 0], [x_m, y_m], [0, y_m], [0, 0]], "thickness_m": 0}]
        anchors = [
            {
                "id": f"a{i}",
                "position": at.tolist(),
                "offset_s": offset_s,
                "sweep": {"start_hz": f0, "end_hz": f1},
            }
            for i, (at, offset_s, (f0, f1)) in enumerate(
                zip(self.surveyed_m, self.offsets_s, self.bands_hz, strict=True)
            )
        ]
        return {"anchors": anchors, "floors": [{"height_m": height_m, "walls": walls}] if plan else []}

    def _images(self, anchor_m):
        room = pra.ShoeBox(ROOM_M, fs=RATE_HZ, materials=pra.Material(0.3), max_order=self.order)
        room.add_source(anchor_m).add_microphone([3, 3, HEIGHT_M]).image_source_model()
        source = room.sources[0]
        return source.images.T.astype(float), source.damping[0].astype(float), source.orders == 0

    def samples(self):
        rng, count = np.random.default_rng([self.seed, 1]), round(self.seconds * RATE_HZ)
        out = rng.normal(0, self.noise, count)
        for index in sorted(set(range(4)) - {self.silent}):
            images_m, damping, direct = self._images(ANCHORS_M[index])
            first_s = (self.began_s // FRAME_S - 1) * FRAME_S + self.offsets_s[index]
            for played_s in np.arange(first_s, self.began_s + self.seconds, FRAME_S):
                hidden = rng.random() < self.shadowed or index == self.blocked
                gain = damping * np.where(direct & hidden, self.shadow_gain, 1)
                self._add(out, played_s, images_m, gain, self.bands_hz[index])
        return out

    def _add(self, out, played_s, images_m, gain, band_hz):
        """Each path's length is followed through the sweep, so its Doppler comes from geometry alone."""

        def length_m(time_s):
            xy_m = self.walk(time_s if self.doppler else np.full(time_s.shape, played_s))
            return np.hypot(np.linalg.norm(xy_m - images_m[:, :2], axis=-1), images_m[:, 2] - HEIGHT_M)

        near_m = length_m(np.full(len(gain), played_s))
        ends_s = played_s + near_m / self.speed_m_s + np.array([[0], [SWEEP_S]])
        ends_s = played_s + length_m(ends_s) / self.speed_m_s + np.array([[0], [SWEEP_S]])
        start, end = (ends_s - self.began_s) * self.pace * RATE_HZ
        sample = np.ceil(start).astype(int)[:, None] + np.arange(_LONGEST)
        share = ((sample - start[:, None]) / (end - start)[:, None]).astype(np.float32)
        log_ratio = np.log(band_hz[1] / band_hz[0])
        wave = np.sin(
            np.float32(2 * np.pi * band_hz[0] * SWEEP_S / log_ratio) * np.expm1(share * np.float32(log_ratio))
        )
        wave *= _WINDOW[np.minimum(share * (len(_WINDOW) - 1), len(_WINDOW) - 1).astype(int)]
        for at, row, level in zip(
            sample[:, 0], wave, 0.2 * gain / near_m * 10 ** (-0.5 * near_m / 20), strict=True
        ):
            if 0 <= at <= len(out) - _LONGEST:
                out[at : at + _LONGEST] += level * row


_WINDOW, _LONGEST = tukey(8001, 0.3).astype(np.float32), 2420
