"""Random draws that depend on who is drawn and why, and never on row order or on who else is present."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def derive(seed: int, *purpose: object) -> int:
    """A 31-bit seed for one purpose."""
    return int(hashes(seed, *purpose, ids=[""])[0] >> np.uint64(33))


def hashes(seed: int, *purpose: object, ids: Iterable[str]) -> np.ndarray:
    """A 64-bit number for each id, the same under every library version."""
    prefix = "".join(f"{part}\x1f" for part in (seed, *purpose))
    digests = b"".join(blake2b((prefix + each).encode(), digest_size=8).digest() for each in ids)
    return np.frombuffer(digests, dtype="<u8")


def uniform(seed: int, *purpose: object, ids: Iterable[str]) -> np.ndarray:
    """A number in [0, 1) for each id."""
    return (hashes(seed, *purpose, ids=ids) >> np.uint64(11)) / 2.0**53


def pair(one: np.uint64, others: np.ndarray) -> np.ndarray:
    """A 64-bit number for each pairing of one hash with many, by the SplitMix64 finaliser."""
    mixed = others ^ one
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
