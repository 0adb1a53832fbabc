"""What a method spends on one input."""

from typing import NamedTuple

from .._core.records import Result


class Cost(NamedTuple):
    seconds: float
    calls: float


def cost_of(result: Result) -> Cost:
    scores = [trial.scores for trial in result.trials if trial.scores]
    samples = sum(len(each.samples) for each in scores)
    return Cost(sum(each.seconds for each in scores) / samples, sum(each.model_calls for each in scores) / samples)
