"""The datasets of Sreekumar and Boddeti, "Spurious Correlations and Where to Find Them", appendix A.

A is Bernoulli(p). In a share `beta` of the samples, the observational ones, B = A. In the rest an
intervention draws B independently. With one seed, all noise is the same whatever `beta` and `a` are.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from .. import BenchmarkError

__all__ = ["Sample", "circles", "impossible_circles", "windmill"]


@dataclass(frozen=True, eq=False)
class Sample:
    """Generated points, with the two causes of each."""

    x: NDArray[Any]
    """The observed points, (n, 2)."""
    a: NDArray[Any]
    b: NDArray[Any]
    observational: NDArray[Any]
    """Whether each point's B follows its A."""


def circles(
    n: int,
    *,
    beta: float = 0.0,
    r1: float = 2.0,
    r2: float = 2.0,
    mu1: float = 2.5,
    mu2: float = 2.5,
    p: float = 0.5,
    a: ArrayLike | None = None,
    seed: int = 0,
) -> Sample:
    """Four ellipses with half-axes `r1` and `r2`. A sets the sign of `mu1` along X1, and B that of `mu2`.

    The paper's polar formula makes r1 the extent along X2; this follows its Table 1. Giving `a` sets A.
    """
    _require(r1 > 0 and r2 > 0, "r1 and r2 must be positive")
    rng, labels, b, observational = _labels(n, beta, p, a, seed)
    angle = rng.uniform(0, 2 * math.pi, n)
    along = r1 * (1 - rng.random(n))
    across = r2 * (1 - rng.random(n))
    radius = along * across / np.hypot(across * np.cos(angle), along * np.sin(angle))
    x1 = (2 * labels - 1) * mu1 + radius * np.cos(angle)
    x2 = (2 * b - 1) * mu2 + radius * np.sin(angle)
    return Sample(np.stack([x1, x2], axis=1), labels, b, observational)


def impossible_circles(n: int, *, mu1: float = 1.5, mu2: float = 1.5, **options: Any) -> Sample:
    """`circles`, moved together until they overlap."""
    return circles(n, mu1=mu1, mu2=mu2, **options)


def windmill(
    n: int,
    *,
    beta: float = 0.0,
    wavelength: float = 0.0,
    arms: int = 4,
    r_max: float = 2.0,
    arm_width: float | None = None,
    max_offset: float = math.pi / 6,
    p: float = 0.5,
    a: ArrayLike | None = None,
    seed: int = 0,
) -> Sample:
    """B sets the radius, and A which of two interleaved sets of arms. `wavelength`, lambda, bends them.

    The arms lie at 2 pi i / arms. The paper prints arms + 1, at which the classes overlap, against its text.
    """
    _require(arms >= 1 and r_max > 0, "arms and r_max must be positive")
    rng, labels, b, observational = _labels(n, beta, p, a, seed)
    spread = rng.beta(1, 2.5, n)
    radius = r_max / 2 * np.where(b, spread, 2 - spread)
    arm = (2 * rng.integers(arms, size=n) + labels) * math.pi / arms
    width = 0.9 * math.pi / arms if arm_width is None else arm_width
    jitter = width * (rng.random(n) - 0.5)
    bend = max_offset * np.sin(math.pi * wavelength * radius / r_max)
    angle = arm + jitter + bend
    x1 = radius * np.cos(angle)
    x2 = radius * np.sin(angle)
    return Sample(np.stack([x1, x2], axis=1), labels, b, observational)


def _labels(
    n: int, beta: float, p: float, a: ArrayLike | None, seed: int
) -> tuple[Generator, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Draw the causes. Return the generator, A, B, and whether each sample is observational."""
    _require(n >= 0, "n must not be negative")
    _require(0 <= beta <= 1 and 0 <= p <= 1, "beta and p must lie between 0 and 1")
    rng = np.random.default_rng(seed)
    # A is drawn even if `a` is given, so that the later draws do not depend on `a`.
    drawn_a, independent_b = (rng.random((2, n)) < p).astype(np.int64)
    _require(a is None or bool(np.isin(a, (0, 1)).all()), "a must hold only 0 and 1")
    labels = drawn_a if a is None else np.broadcast_to(a, n).astype(np.int64)
    observational = rng.permutation(n) < round(beta * n)
    b = np.where(observational, labels, independent_b)
    return rng, labels, b, observational


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise BenchmarkError(f"{message}.")
