"""Causal tasks, after Sreekumar and Boddeti. The generators are public."""

from .generators import Sample, circles, impossible_circles, windmill

__all__ = ["Sample", "circles", "impossible_circles", "windmill"]
