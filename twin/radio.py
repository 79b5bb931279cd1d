"""Radio in a building: what slabs do to it, and which delay a band-limited receiver reports."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.constants import epsilon_0, speed_of_light

from twin.jit import fast_kernel
from twin.materials import materials
from twin.paths.tracer import Paths

_SAMPLES_PER_WIDTH = 8
_DYNAMIC_RANGE = 10 ** (-16 / 20)  # a first path weaker than this, beside the strongest, is not noticed
_WINDOW_WIDTHS = 64


@dataclass(frozen=True)
class Radio:
    """A vertically polarised carrier, as a medium for the path tracer. Slabs follow ITU-R P.2040."""

    carrier_hz: float = 5.21e9
    body_gain: float = 0.15

    @property
    def wavelengths_m(self) -> np.ndarray:
        return np.array([speed_of_light / self.carrier_hz])

    def slab(
        self, material: str, thickness_m: float, cosines: np.ndarray, horizontal: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Reflected and transmitted amplitude of one solid layer."""
        values = materials()[material]
        conductivity_s_m = values.conductivity_s_m * (self.carrier_hz / 1e9) ** values.conductivity_exponent
        permittivity = values.permittivity - 1j * conductivity_s_m / (2 * np.pi * self.carrier_hz * epsilon_0)
        inside = np.sqrt(permittivity - 1 + cosines**2)
        outside = np.maximum(cosines, 1e-3) * (permittivity if horizontal else 1)
        fresnel = (outside - inside) / (outside + inside)
        one_way = np.exp(-2j * np.pi * thickness_m * inside / self.wavelengths_m[0])
        echoes = 1 - (fresnel * one_way) ** 2
        return np.abs(fresnel * (1 - one_way**2) / echoes), np.abs((1 - fresnel**2) * one_way / echoes)

    def coefficients(
        self, material: str, thickness_m: float, cosines: np.ndarray, horizontal: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        sheet_m = materials()[material].sheet_m
        if sheet_m is None or thickness_m <= 3 * sheet_m:
            reflect, through = self.slab(material, thickness_m, cosines, horizontal)
        else:  # two sheets; the gap is never known to a wavelength, so their echoes add in power
            sheet_reflect, sheet_through = self.slab(material, sheet_m, cosines, horizontal)
            through = sheet_through**2 / np.sqrt(np.maximum(1 - sheet_reflect**4, 1e-12))
            reflect = sheet_reflect * np.sqrt(1 + through**2)
        return reflect[:, None], through[:, None]


class Reception(NamedTuple):
    timed_m: np.ndarray  # the path length that the detector reports; NaN if nothing arrives
    gain_db: np.ndarray  # received over transmitted power, averaged over fading


@fast_kernel
def _time_first_paths(
    offsets: np.ndarray, length_m: np.ndarray, wave: np.ndarray, width_m: float, floor: float
) -> np.ndarray:
    """Where the response first reaches half of its first peak, less the same for a lone path."""
    lead, size = 4 * _SAMPLES_PER_WIDTH, _WINDOW_WIDTHS * _SAMPLES_PER_WIDTH
    step_m, squeeze = width_m / _SAMPLES_PER_WIDTH, 0.5 / _SAMPLES_PER_WIDTH**2
    response, envelope = np.empty(size, np.complex128), np.empty(size)
    timed_m = np.full(len(offsets) - 1, np.nan)
    for link in range(len(timed_m)):
        strongest, origin_m = 0.0, np.inf
        for p in range(offsets[link], offsets[link + 1]):
            strongest = max(strongest, wave[p].real ** 2 + wave[p].imag ** 2)
        if strongest == 0:
            continue
        for p in range(offsets[link], offsets[link + 1]):
            if wave[p].real ** 2 + wave[p].imag ** 2 > 1e-4 * strongest:
                origin_m = min(origin_m, length_m[p] - lead * step_m)
        response[:] = 0
        used = 2
        for p in range(offsets[link], offsets[link + 1]):
            if wave[p].real ** 2 + wave[p].imag ** 2 <= 1e-4 * strongest:
                continue
            centre = (length_m[p] - origin_m) / step_m
            first = max(int(centre) - lead, 0)
            # A Gaussian pulse, by recurrence.
            pulse = math.exp(-squeeze * (first - centre) ** 2)
            ratio = math.exp(-squeeze * (2 * (first - centre) + 1))
            for i in range(first, min(first + 2 * lead, size)):
                response[i] += wave[p] * pulse
                pulse, ratio = pulse * ratio, ratio * math.exp(-2 * squeeze)
                used = max(used, i + 1)
        highest = 0.0
        for i in range(used):
            envelope[i] = math.sqrt(response[i].real ** 2 + response[i].imag ** 2)
            highest = max(highest, envelope[i])
        threshold = min(max(highest * _DYNAMIC_RANGE, floor), highest)
        peak = 1
        while peak < used - 1 and (envelope[peak] < threshold or envelope[peak + 1] > envelope[peak]):
            peak += 1
        rise = peak
        while rise > 1 and envelope[rise - 1] > envelope[peak] / 2:
            rise -= 1
        share = (envelope[peak] / 2 - envelope[rise - 1]) / max(envelope[rise] - envelope[rise - 1], 1e-30)
        timed_m[link] = (
            origin_m + (rise - 1 + min(max(share, 0.0), 1.0)) * step_m + width_m * math.sqrt(2 * math.log(2))
        )
    return timed_m


def receive(
    paths: Paths, carrier_hz: float, resolution_m: float, noise_floor_db: float = -np.inf
) -> Reception:
    """Paths closer than `resolution_m` merge. Those below `noise_floor_db`, as a gain, go unnoticed."""
    wavelength_m = speed_of_light / carrier_hz
    # A vertical dipole at each end; real antennas have no deep null overhead.
    pattern = np.maximum(1 - paths.departure[:, 2] ** 2, 0.25)
    amplitude = paths.gain[:, 0] * pattern * wavelength_m / (4 * np.pi * np.maximum(paths.length_m, 0.1))
    wave = amplitude * np.exp(1j * (np.pi * paths.reflections - 2 * np.pi / wavelength_m * paths.length_m))
    timed_m = _time_first_paths(
        paths.offsets, paths.length_m, wave, resolution_m / 2, 10 ** (noise_floor_db / 20)
    )
    power = np.add.reduceat(amplitude**2, paths.offsets[:-1])
    return Reception(timed_m, 10 * np.log10(np.maximum(power, 1e-30)))
