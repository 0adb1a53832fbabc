"""A generator of its own for each input, so that no input depends on which others are made."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.random import Generator


def generator_for(*numbers: int) -> Generator:
    """Make a NumPy generator that depends on these 32-bit numbers alone, such as a seed and an input's index."""
    import numpy as np

    # NumPy reads a tuple as the same seed, but takes twice as long over it.
    return np.random.default_rng(np.array(numbers, dtype=np.uint32))
