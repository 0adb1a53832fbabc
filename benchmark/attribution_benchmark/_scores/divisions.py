"""Costs, and the divisions in which methods of like cost are ranked."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from .._base import registry
from .._contracts.metric import Metric
from .._contracts.task import inapplicable_on
from .._methods.names import built_in_papers
from .._methods.reference import BUDGET
from .._store.records import Estimate, Result, TaskInfo
from .costs import MethodCost, cost_of
from .metric_lookup import input_metrics

CAPS = (5, 50, 500)
"""The most forward passes that each division allows for an input."""
_REVERSED_WITH_SIGNS, _REVERSED_WITHOUT_SIGNS = 1 / 3, 2 / 3
"""Shares of the way from chance to a metric's least value."""


def divisions_of(cost: MethodCost | None) -> tuple[int, ...]:
    """Return the caps of the divisions that a cost fits.

    A cost counts in whole forward passes, so that a little algebra of its own moves no method.
    """
    if cost is None or cost.passes is None:
        return ()
    return tuple(cap for cap in CAPS if cost.passes < cap + 0.5)


class Cause(Enum):
    DOES_NOT_APPLY = auto()
    OLDER_VERSION = auto()
    BELOW_CHANCE = auto()
    SUPPLIED = auto()
    NOT_MEASURED = auto()
    TOO_DEAR = auto()
    ANOTHER_ROW = auto()
    """In each division that it fits, another row stands for its method."""


class Apart(NamedTuple):
    """Why a row has no rank."""

    cause: Cause
    detail: str = ""


def has_signs(result: Result) -> bool:
    """Return whether any of the method's maps has a negative value."""
    return any(trial.scores and not trial.scores.signless for trial in result.trials)


def is_reversed(score: Estimate, metric: Metric, *, signed: bool) -> bool:
    """Return whether a score on a metric of signs shows, at 95%, that the maps reverse the truth as a rule.

    Being below chance is not enough. A gradient's sign is not an attribution's, and a mark that opposes the class often
    has the larger gradient, so honest maps score as low as -40% on direction. Maps with signs must reverse two pairs in
    three. Maps without any may be of magnitudes, which claim no direction, so they must reverse five in six.
    """
    if score.high is None:
        return False
    if metric.range is None:
        return signed and score.high < score.chance
    share = _REVERSED_WITH_SIGNS if signed else _REVERSED_WITHOUT_SIGNS
    return score.high < score.chance - share * (score.chance - metric.range[0])


def why_apart(result: Result, cost: MethodCost | None) -> Apart | None:
    method = result.method
    name = method.name
    reason = inapplicable(result.task).get(name)
    if reason:
        return Apart(Cause.DOES_NOT_APPLY, reason)
    if name in built_in_papers():
        current_version = str(built_in_papers()[name].get("version", 1))
        if method.identity[1] != current_version:
            return Apart(Cause.OLDER_VERSION, str(method.identity[1]))
    registered = (metric_name for metric_name in result.task.metrics if metric_name in registry.entries("metric"))
    for metric in input_metrics(registered):
        score = result.summary.metrics.get(metric.name) if result.summary else None
        if metric.below_chance and score and is_reversed(score, metric, signed=has_signs(result)):
            return Apart(Cause.BELOW_CHANCE, metric.below_chance)
    if cost is None:
        return Apart(Cause.SUPPLIED)
    if cost.passes is None:
        for trial in result.trials:
            if trial.scores and trial.scores.cost and trial.scores.cost.reason:
                return Apart(Cause.NOT_MEASURED, trial.scores.cost.reason)
        return Apart(Cause.NOT_MEASURED)
    return None if divisions_of(cost) else Apart(Cause.TOO_DEAR)


def inapplicable(task: TaskInfo) -> dict[str, str]:
    """Return the methods whose score an installed task fixes, each with the reason."""
    installed = task.registered()
    return inapplicable_on(installed) if installed else {}


def rows_made_for(cap: int, results: Iterable[Result]) -> dict[str, str]:
    """Return the label of one row for each method's name: the one made for this budget, or else its costliest."""
    merits = {}
    names = {}
    for result in results:
        cost = cost_of(result)
        label = result.method.label
        if cost and cap in divisions_of(cost) and not why_apart(result, cost):
            made_for_it = result.method.parameters.get(BUDGET) == cap
            sets_only_the_budget = made_for_it and result.method.arguments.keys() <= {BUDGET}
            names[label] = result.method.name
            merits[label] = (made_for_it, sets_only_the_budget, cost.passes or 0, -len(label), label)
    best = {}
    for label in sorted(merits, key=lambda label: merits[label]):
        best[names[label]] = label  # a method's best row comes last, and replaces its others
    return best


def was_run_at(cap: int, result: Result) -> bool:
    """Return whether a result was made for this compute budget, or fits no smaller one."""
    return result.method.parameters.get(BUDGET) == cap or divisions_of(cost_of(result))[:1] == (cap,)
