"""A vectorised integer hash that is the same on every machine and engine."""

import numpy as np


def mix_bits(values: np.ndarray) -> np.ndarray:
    """Hash uint64 values by multiply-xorshift. The mapping is a bijection."""
    hashes = values * np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> 32
    hashes *= np.uint64(0xBF58476D1CE4E5B9)
    return hashes
