"""A generator of its own for each input, so that no input depends on which others are made."""

import numpy as np


def generator_for(*numbers: int) -> np.random.Generator:
    # NumPy reads a tuple as the same seed, but takes twice as long over it.
    return np.random.default_rng(np.array(numbers, dtype=np.uint32))
