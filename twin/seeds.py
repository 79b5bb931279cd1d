"""Named random streams, so that adding one process leaves the others' noise alone."""

import hashlib

import numpy as np

from twin.errors import InputError


def stream(seed: int, *names: str) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"the seed must not be negative, but is {seed}")
    key = [int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) for name in names]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
