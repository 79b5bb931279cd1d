"""The speed of sound, and what air absorbs, at standard pressure."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.constants import zero_Celsius

from twin.site import Air

DB_PER_NEPER = 20 / math.log(10)


def _vapour_pct(air: Air) -> float:
    """The molar share of water, from annex B of ISO 9613-1."""
    return air.humidity_pct * 10 ** (4.6151 - 6.8346 * (273.16 / (air.temperature_c + zero_Celsius)) ** 1.261)


def sound_speed_m_s(air: Air) -> float:
    """Cramer (1993) for dry air at 0 °C and for the vapour, with an ideal gas's law for temperature."""
    vapour_m_s = (51.47 + 0.1496 * air.temperature_c) * _vapour_pct(air) / 100
    return 331.45 * math.sqrt(1 + air.temperature_c / zero_Celsius) + vapour_m_s


def absorption_db_m(air: Air, frequency_hz: ArrayLike) -> np.ndarray:
    """ISO 9613-1."""
    kelvin, vapour = air.temperature_c + zero_Celsius, _vapour_pct(air)
    warmth, squared = kelvin / 293.15, np.square(frequency_hz, dtype=float)
    oxygen_hz = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen_hz = (9 + 280 * vapour * math.exp(-4.170 * (warmth ** (-1 / 3) - 1))) / math.sqrt(warmth)
    oxygen = 0.01275 * math.exp(-2239.1 / kelvin) / (oxygen_hz + squared / oxygen_hz)
    nitrogen = 0.1068 * math.exp(-3352.0 / kelvin) / (nitrogen_hz + squared / nitrogen_hz)
    return DB_PER_NEPER * squared * (1.84e-11 * math.sqrt(warmth) + (oxygen + nitrogen) / warmth**2.5)
