"""Costs, and the divisions in which methods of like cost are ranked."""

from collections.abc import Iterable
from enum import Enum, auto
from statistics import fmean
from typing import NamedTuple

from .._base import registry
from .._contracts.task import inapplicable_on
from .._methods.names import base_name, built_in_papers
from .._methods.reference import BUDGET
from .._store.records import Result, TaskInfo
from .metric_lookup import input_metrics

CAPS = (5, 50, 500)
"""The most passes that each division allows for an input."""


class MethodCost(NamedTuple):
    """Of explaining one input."""

    seconds: float
    calls: float
    passes: float | None
    """None if it was not measured."""
    fit_passes: float = 0
    """For one model, and apart from `passes`."""


def cost_of(result: Result) -> MethodCost | None:
    """Passes are counted on a few inputs. If the others took more calls of the model, they are raised to match."""
    scores = [trial.scores for trial in result.trials if trial.scores]
    if result.method.supplied or not scores:
        return None
    samples = sum(len(each.samples) for each in scores)
    seconds, calls = sum(each.seconds for each in scores) / samples, sum(each.model_calls for each in scores) / samples
    counted = [each.cost for each in scores if each.cost]
    passes = [each.passes for each in counted if each.passes is not None]
    if not counted or len(passes) < len(counted):
        return MethodCost(seconds, calls, None)
    counted_calls = fmean(each.calls for each in counted)
    if calls and not counted_calls:
        return MethodCost(seconds, calls, None)
    raised = fmean(passes) * (max(calls / counted_calls, 1) if calls else 1)
    return MethodCost(seconds, calls, round(raised, 2), fmean(each.fit_passes for each in counted))


def divisions_of(cost: MethodCost | None) -> tuple[int, ...]:
    """A cost counts in whole passes, so that a little algebra of its own moves no method."""
    passes = cost and cost.passes
    return () if passes is None else tuple(cap for cap in CAPS if passes < cap + 0.5)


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
    """A map of sizes alone claims no direction, though a mark that opposes the class may have the larger gradient."""
    return any(trial.scores and not trial.scores.signless for trial in result.trials)


def why_apart(result: Result, cost: MethodCost | None) -> Apart | None:
    method, name = result.method, result.method.label.partition("[")[0]
    if reason := inapplicable(result.task).get(name):
        return Apart(Cause.DOES_NOT_APPLY, reason)
    if name in built_in_papers() and method.identity[1] != str(built_in_papers()[name].get("version", 1)):
        return Apart(Cause.OLDER_VERSION, str(method.identity[1]))
    for metric in input_metrics(each for each in result.task.metrics if each in registry.entries("metric")):
        score = result.summary.metrics.get(metric.name) if result.summary else None
        if metric.below_chance and score and score.high is not None and score.high < score.chance and has_signs(result):
            return Apart(Cause.BELOW_CHANCE, metric.below_chance)
    if cost is None:
        return Apart(Cause.SUPPLIED)
    if cost.passes is None:
        counted = (trial.scores.cost for trial in result.trials if trial.scores)
        return Apart(Cause.NOT_MEASURED, next((each.reason for each in counted if each and each.reason), ""))
    return None if divisions_of(cost) else Apart(Cause.TOO_DEAR)


def inapplicable(task: TaskInfo) -> dict[str, str]:
    """The methods whose score an installed task fixes, each with the reason."""
    if task.own_data or task.name not in registry.entries("task"):
        return {}
    installed = registry.load("task", task.name).at_version(task.version)
    return inapplicable_on(installed) if installed else {}


def standing_in(cap: int, results: Iterable[Result]) -> set[str]:
    """The label of one row for each method: that which was made for this budget, or else its dearest that fits."""
    merits = {}
    for result in results:
        cost, label = cost_of(result), result.method.label
        if cost and cap in divisions_of(cost) and not why_apart(result, cost):
            made_for_it = result.method.parameters.get(BUDGET) == cap
            merits[label] = made_for_it, made_for_it and "," not in label, cost.passes or 0, -len(label), label
    return set({base_name(label): label for label in sorted(merits, key=merits.__getitem__)}.values())


def without_budget(label: str) -> str:
    """What the rows of one method at several budgets share."""
    name, _, parameters = label.removesuffix("]").partition("[")
    others = ",".join(each for each in parameters.split(",") if each and not each.startswith(f"{BUDGET}="))
    return f"{name}[{others}]" if others else name
