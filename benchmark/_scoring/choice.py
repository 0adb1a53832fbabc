"""Which held-out inputs are explained."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

from .._core.store import Certification


def choose_inputs(certifications: Sequence[Certification], count: int) -> tuple[int, ...]:
    """The first inputs of each class, in turn, for one model or for twins.

    A lone model's mistakes are explained like any other input. Twins keep only the inputs on which
    their labels agree and their predictions agree, or `target` would tell a method which twin it has.
    """
    if certifications[0].confirmed is not None:
        first, *others = (each.confirmed or () for each in certifications)
        return tuple(index for index in first if all(index in other for other in others))[:count]
    by_class = defaultdict(list)
    for index, label in enumerate(certifications[0].labels):
        if (
            len({(certification.labels[index], certification.predictions[index]) for certification in certifications})
            == 1
        ):
            by_class[label].append(index)
    turns = zip_longest(*(by_class[label] for label in sorted(by_class, reverse=True)))
    return tuple(index for index in chain.from_iterable(turns) if index is not None)[:count]
