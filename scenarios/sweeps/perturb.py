"""Damage done to a finished recording, simulated or real.

A seed's draws are the same at every level, so more damage is the lesser damage and then some.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from twin.audio import Audio
from twin.errors import InputError
from twin.io.documents import Model
from twin.observations import Observations
from twin.ranges import ap_indices
from twin.recording import Recording
from twin.seeds import stream
from twin.site import Device, Site
from twin.world.reality import Share, Size


class Perturbation(Model):
    # To the scored walk alone.
    noise_m: Size = 0.0
    missing_share: Share = 0.0
    outlier_share: Share = 0.0
    outlier_m: tuple[float, float] = (2.0, 4.0)
    dead_aps: int = Field(0, ge=0)
    audio_noise_dbfs: float | None = Field(None, ge=-200, le=20)
    # To the site that the estimator is given, and so to what it learns from a survey too.
    misplaced_m: Size = 0.0
    keep_aps: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _outliers_span(self) -> Self:
        if self.outlier_m[0] > self.outlier_m[1]:
            raise ValueError("outlier_m must be [least, most]")
        return self

    @property
    def _harms_ranges(self) -> bool:
        return any((self.noise_m, self.missing_share, self.outlier_share, self.dead_aps))

    def check_against(self, aps: int, has_audio: bool) -> None:
        """A perturbation with nothing to act on would draw a flat curve that looks like robustness."""
        if self._harms_ranges and not aps:
            raise InputError("perturb: there are no Wi-Fi ranges to perturb")
        if self.audio_noise_dbfs is not None and not has_audio:
            raise InputError("perturb.audio_noise_dbfs: there is no audio to perturb")
        if (self.keep_aps or 0) > aps:
            raise InputError(f"perturb.keep_aps: {self.keep_aps} is more than the site's {aps} APs")
        if self.dead_aps > (self.keep_aps or aps):
            raise InputError(f"perturb.dead_aps: {self.dead_aps} is more than the {self.keep_aps or aps} APs")

    def site(self, site: Site, seed: int) -> Site:
        def misplaced(device: Device) -> Device:
            error_m = np.r_[stream(seed, "misplaced", device.id).normal(0, self.misplaced_m, 2), 0]
            return device.model_copy(update={"position": tuple((device.position + error_m).tolist())})

        if self.keep_aps:
            kept = sorted(_spread_out(site.ap_positions_m[:, :2], self.keep_aps, seed))
            site = site.model_copy(update={"access_points": tuple(site.access_points[ap] for ap in kept)})
        if self.misplaced_m:
            kinds = ("access_points", "anchors")
            site = site.model_copy(
                update={kind: tuple(map(misplaced, getattr(site, kind))) for kind in kinds}
            )
        return site

    def survey(self, recording: Recording, site: Site) -> Recording:
        """`site` is the perturbed one."""
        observations = replace(recording.observations, ranges=self._kept(recording.observations.ranges, site))
        truth = None if recording.truth is None else recording.truth.copy()
        return replace(recording, observations=observations, truth=truth, site=site, links=None)

    def walk(self, observations: Observations, site: Site, seed: int) -> Observations:
        """`site` is the perturbed one. The ranges are always a copy, which an estimator may scribble on."""
        ranges = observations.ranges
        if self._harms_ranges:
            ranges = self._damaged(ranges, site, seed)
        audio = observations.audio
        if audio is not None and self.audio_noise_dbfs is not None:
            samples = audio.read(0, audio.length)
            noise = stream(seed, "perturb", "audio").standard_normal(samples.shape, np.float32)
            # A full-scale sine has an RMS of 1 / √2.
            noisy = np.clip(samples + noise * (10 ** (self.audio_noise_dbfs / 20) / 2**0.5), -1, 1)
            audio = Audio.of(noisy, audio.rate_hz, audio.start_s)
        return replace(observations, ranges=self._kept(ranges, site), audio=audio)

    def _kept(self, ranges: pd.DataFrame, site: Site) -> pd.DataFrame:
        if self.keep_aps is None:
            return ranges.copy()
        return ranges[ap_indices(ranges["ap"], site) >= 0].reset_index(drop=True)

    def _damaged(self, ranges: pd.DataFrame, site: Site, seed: int) -> pd.DataFrame:
        rng, rows = stream(seed, "perturb", "ranges"), len(ranges)
        noise, (outlying, size, missing) = rng.standard_normal(rows), rng.random((3, rows))
        range_m = ranges["range_m"].to_numpy() + self.noise_m * noise
        range_m += (outlying < self.outlier_share) * np.interp(size, [0, 1], self.outlier_m)
        lost = missing < self.missing_share
        if self.dead_aps:
            dead = stream(seed, "perturb", "dead").permutation(len(site.access_points))[: self.dead_aps]
            lost |= np.isin(ap_indices(ranges["ap"], site), dead)
        lost &= ~np.isnan(range_m)
        if not lost.any():
            return ranges.assign(range_m=range_m)
        measured = {"range_m": range_m, "rssi_dbm": ranges["rssi_dbm"], "std_m": ranges["std_m"]}
        return ranges.assign(
            **{name: np.where(lost, np.nan, cells) for name, cells in measured.items()},
            status=ranges["status"].mask(lost, "failed"),
        )


def _spread_out(xy_m: np.ndarray, count: int, seed: int) -> list[int]:
    """A random first AP, then always the one furthest from those chosen."""
    chosen = [int(stream(seed, "perturb", "keep").integers(len(xy_m)))]
    gap_m = np.full(len(xy_m), np.inf)
    while len(chosen) < count:
        gap_m = np.minimum(gap_m, np.linalg.norm(xy_m - xy_m[chosen[-1]], axis=1))
        gap_m[chosen] = -1
        chosen.append(int(gap_m.argmax()))
    return chosen
