"""Where methods stand on one task: among themselves, the published methods and the controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._contracts.method import control_declaration
from .._store.records import Estimate, Result
from .comparison import Rank, headline_means, rank_ranges, ranks_on_a_task
from .published import published_methods
from .summary import headline_of, scored_in_order


class Cost(NamedTuple):
    seconds: float
    calls: float


def cost_of(result: Result) -> Cost:
    scores = [trial.scores for trial in result.trials if trial.scores]
    samples = sum(len(each.samples) for each in scores)
    return Cost(sum(each.seconds for each in scores) / samples, sum(each.model_calls for each in scores) / samples)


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
