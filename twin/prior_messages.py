"""An anchor's path priors as a BLE message. Five paths take 27 bytes, which one legacy advertisement holds.

Big-endian: version (4 bits) and anchor (12 bits); time (16); weight (8); for each path its delay (16), spread (8)
and probability (8); then a CRC-16/CCITT-FALSE of all before it.
"""

import binascii
import math
import struct
from typing import NamedTuple

from twin.errors import InputError

VERSION = 1
MAX_PATHS = 15
DELAY_STEP_S = 5e-6
MAX_DELAY_S = 0xFFFF * DELAY_STEP_S
TIME_STEP_S = 0.01
TIME_WRAP_S = 0x10000 * TIME_STEP_S

_HEADER, _PATH, _CHECKSUM = struct.Struct(">HHB"), struct.Struct(">HBB"), struct.Struct(">H")
_ANCHOR_BITS = 12
# Spreads and probabilities span decades, so their codes are logarithmic.
_LEAST_SPREAD_S = 2e-6
_CODES_PER_OCTAVE = 16


class PathPrior(NamedTuple):
    delay_s: float
    std_s: float
    probability: float


class PriorMessage(NamedTuple):
    anchor: int  # its index in the site's anchors
    time_s: float  # of the prediction that it answers
    weight: float  # from 0 to 1
    paths: tuple[PathPrior, ...]  # the direct path first


def _code(ratio: float) -> int:
    return round(min(_CODES_PER_OCTAVE * math.log2(max(ratio, 1.0)), 255))


def _ratio(code: int) -> float:
    return 2 ** (code / _CODES_PER_OCTAVE)


def _checksum(body: bytes) -> bytes:
    return _CHECKSUM.pack(binascii.crc_hqx(body, 0xFFFF))


def _check(message: PriorMessage) -> None:
    if not 0 <= message.anchor < 1 << _ANCHOR_BITS:
        raise InputError(
            f"a prior message names anchors 0 to {(1 << _ANCHOR_BITS) - 1}, not {message.anchor}"
        )
    if not 1 <= len(message.paths) <= MAX_PATHS:
        raise InputError(f"a prior message holds 1 to {MAX_PATHS} paths, not {len(message.paths)}")
    if not (math.isfinite(message.time_s) and 0 <= message.weight <= 1):
        raise InputError("a prior message needs a finite time and a weight from 0 to 1")
    for path in message.paths:
        if not (0 <= path.delay_s <= MAX_DELAY_S and path.std_s >= 0 and 0 <= path.probability <= 1):
            raise InputError(
                f"a prior message cannot hold {path}: delays go to {MAX_DELAY_S:.3f} s, probabilities to 1"
            )


def encode_prior(message: PriorMessage) -> bytes:
    """Delays are kept to 2.5 µs, and spreads and probabilities to 2.2%."""
    _check(message)
    ticks = round(message.time_s / TIME_STEP_S) & 0xFFFF
    body = _HEADER.pack(VERSION << _ANCHOR_BITS | message.anchor, ticks, round(255 * message.weight))
    for delay_s, std_s, probability in message.paths:
        body += _PATH.pack(
            round(delay_s / DELAY_STEP_S), _code(std_s / _LEAST_SPREAD_S), _code(1 / max(probability, 1e-9))
        )
    return body + _checksum(body)


def decode_prior(data: bytes, near_s: float = TIME_WRAP_S / 2) -> PriorMessage:
    """The time wraps every 655 s, and is unwrapped to lie nearest `near_s`."""
    body = data[: -_CHECKSUM.size]
    if len(body) < _HEADER.size or _checksum(body) != data[-_CHECKSUM.size :]:
        raise InputError("a prior message is damaged: its checksum does not match")
    first, ticks, weight = _HEADER.unpack_from(body)
    version, anchor = divmod(first, 1 << _ANCHOR_BITS)
    if version != VERSION:
        raise InputError(f"a prior message has version {version}, and only {VERSION} can be read")
    count, rest = divmod(len(body) - _HEADER.size, _PATH.size)
    if rest or not 1 <= count <= MAX_PATHS:
        raise InputError(f"a prior message of {len(data)} bytes does not hold 1 to {MAX_PATHS} whole paths")
    time_s = ticks * TIME_STEP_S
    paths = tuple(
        PathPrior(delay * DELAY_STEP_S, _LEAST_SPREAD_S * _ratio(spread), 1 / _ratio(odds))
        for delay, spread, odds in _PATH.iter_unpack(body[_HEADER.size :])
    )
    return PriorMessage(
        anchor, time_s + TIME_WRAP_S * round((near_s - time_s) / TIME_WRAP_S), weight / 255, paths
    )
