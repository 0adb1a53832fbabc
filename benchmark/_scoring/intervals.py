"""Student's t intervals for a stratified mean."""

from collections.abc import Sequence
from math import fsum, sqrt
from statistics import fmean

from scipy.special import stdtrit


def stratified_interval(strata: Sequence[Sequence[float]]) -> tuple[float, float | None]:
    """The mean of the strata's means, and the half-width of its 95% interval.

    Degrees of freedom are Welch and Satterthwaite's, since manipulations differ widely in spread. A
    stratum of one borrows the others' mean variance. If all are of one, there is no interval.
    """
    means = [fmean(stratum) for stratum in strata]
    spread = [
        (fsum((value - mean) ** 2 for value in stratum) / (len(stratum) - 1), len(stratum))
        for stratum, mean in zip(strata, means, strict=True)
        if len(stratum) > 1
    ]
    if not spread:
        return fmean(means), None
    lone = len(strata) - len(spread)
    terms = [(variance * (1 / size + lone / len(spread)), size - 1) for variance, size in spread]
    total = fsum(term for term, _ in terms)
    if total == 0:
        return fmean(means), 0.0
    freedom = 1 / fsum((term / total) ** 2 / degrees for term, degrees in terms)
    return fmean(means), float(stdtrit(freedom, 0.975)) * sqrt(total) / len(strata)
