"""What a run would have to do, and roughly what that costs."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._contracts.model import Recipe
from .._contracts.task import Trial
from .._methods.reference import BUDGET
from .plan.jobs import Job
from .plan.methods import Method
from .score.results import Runner

_USUAL_PASSES, _FEW_PASSES = 200, 4
_SECONDS_AROUND_A_SCORE = 0.2
LONG_RUN_SECONDS = 2 * 3600
_WORTH_SHARING_SECONDS = 20
BASIS = f"Times are rough: for two CPU cores, at {_USUAL_PASSES} passes an input where a method's cost is not known."


@dataclass(frozen=True)
class WorkEstimate:
    task: str
    cached: Sequence[str]
    to_train: Sequence[str]
    to_score: int
    seconds: float
    megabytes: float


def estimate_work(job: Job, methods: Sequence[Method] | None, runner: Runner, counted: set[str]) -> WorkEstimate:
    """`counted` gathers the models that earlier jobs would train. Without `methods`, only training counts."""
    asked = [each for each in methods or () if each.asked_for and not each.failure and not each.unsuited_to(job)]
    models: dict[str, Trial] = {job.model_keys[trial.name]: trial for trial in job.trials}
    if methods is not None and not asked:
        models = {}
    cached = {key for key, trial in models.items() if runner.preparer.models.weights(job, trial)}
    missing = [trial for key, trial in models.items() if key not in cached and key not in counted]
    counted.update(models)
    unscored = [(method, trial) for method in asked for trial in runner.unscored(job, method)]
    training = [
        (trial.recipe.cost(trial.data), 1 + len(trial.recipe.checkpoints) / 2)
        for trial in missing
        if isinstance(trial.recipe, Recipe)
    ]
    scoring = sum(
        _SECONDS_AROUND_A_SCORE + trial.recipe.cost(trial.data).pass_seconds / 2 * _passes(method) * job.samples
        for method, trial in unscored
    )
    return WorkEstimate(
        task=job.task.name,
        cached=[trial.name for key, trial in models.items() if key in cached],
        to_train=[trial.name for trial in missing],
        to_score=len(unscored),
        seconds=scoring + sum(cost.pass_seconds * cost.training_passes for cost, _ in training),
        megabytes=sum(cost.megabytes * copies for cost, copies in training),
    )


def _passes(method: Method) -> float:
    """For one input, where a gradient is two. The built-ins that take no budget are cheap."""
    parameters = method.info.parameters
    if isinstance(budget := parameters.get(BUDGET), int):
        return budget
    return _FEW_PASSES if method.reference.built_in and BUDGET not in parameters else _USUAL_PASSES


def is_much_work(estimates: Sequence[WorkEstimate], methods: Sequence[Method]) -> bool:
    """Whether our own code has enough to do for several processes, each of which must first import torch."""
    trainings = sum(len(each.to_train) for each in estimates)
    scorings = sum(each.to_score for each in estimates)
    is_ours = any(each.asked_for and each.reference.built_in for each in methods)
    is_divisible = trainings > 1 or (is_ours and scorings > 1)
    return is_divisible and sum(each.seconds for each in estimates) > _WORTH_SHARING_SECONDS


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.0f} h"
