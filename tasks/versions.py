"""Keeping a task's first version, where its second changed only how the models are trained."""

from collections.abc import Callable
from typing import Any

from attribution_benchmark.protocol import Task, Trial


def second_version(
    task: Task, first_recipe: dict[str, Any], *, bar: float | None = None, had: Callable[[Trial], bool] = lambda _: True
) -> Task:
    """The first version `had` some of these trials, with those settings of their recipe and perhaps another `bar`."""

    def as_it_was(trial: Trial) -> Trial:
        return trial.model_copy(
            update={"recipe": trial.recipe.model_copy(update=first_recipe), "bar": bar or trial.bar}
        )

    first = task.model_copy(update={"trials": tuple(map(as_it_was, filter(had, task.trials)))})
    return task.model_copy(update={"version": 2, "earlier": (first,)})
