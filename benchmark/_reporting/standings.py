"""Where a run's methods stand on one task: among themselves, the published methods and the controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._core.method import control_declaration
from .._core.records import Estimate, Result
from .._running.published import published_methods
from .._scoring.ranks import Rank, headline_means, rank_ranges, ranks_on_a_task
from .._scoring.summary import headline_of
from .score_tables import scored_in_order


@dataclass(frozen=True)
class Standing:
    headline: Estimate
    rank: Rank | None = None
    control: bool = False


def best_control(results: Sequence[Result]) -> Result | None:
    """Of those that are not told the answer."""
    controls = (result for result, _ in scored_in_order(results) if result.method.control)
    return next((each for each in controls if control_declaration(each.method.label).role != "truth"), None)


def standings(results: Sequence[Result], *, with_published: bool = False) -> dict[str, Standing]:
    """By label, best first and controls last. A method of the run takes the place of its own published row."""
    scored = [result for result, _ in scored_in_order(results)]
    estimates = {result.method.label: headline_of(result) for result in scored}
    controls = {result.method.label for result in scored if result.method.control}
    if with_published and scored and (published := published_methods(scored[0])):
        units = {label: each.units for label, each in published.items()}
        units |= {each.method.label: headline_means(each) for each in scored if not each.method.control}
        ranks = rank_ranges({label: [each] for label, each in units.items()})
        estimates = {label: each.headline for label, each in published.items()} | estimates
    else:
        ranks = ranks_on_a_task(scored)
    order = sorted(estimates, key=lambda label: (label in controls, -estimates[label].mean, label))
    return {label: Standing(estimates[label], ranks.get(label), label in controls) for label in order}


def ranks_in(found: Mapping[str, Standing]) -> dict[str, Rank]:
    return {label: each.rank for label, each in found.items() if each.rank}
