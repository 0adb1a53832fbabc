"""Making one task from another: its next version, which keeps the earlier ones, or a tiny probe."""

from collections.abc import Callable, Iterable
from typing import Any

from attribution_benchmark.models import Recipe
from attribution_benchmark.protocol import Task, Trial


def second_version(
    task: Task, first_recipe: dict[str, Any], *, bar: float | None = None, had: Callable[[Trial], bool] = lambda _: True
) -> Task:
    """The first version `had` some of these trials, with those settings of their recipe and perhaps another `bar`."""

    def as_it_was(trial: Trial) -> Trial:
        return with_settings(trial, **first_recipe).model_copy(update={"bar": bar or trial.bar})

    first = task.model_copy(update={"trials": tuple(map(as_it_was, filter(had, task.trials)))})
    return task.model_copy(update={"version": 2, "earlier": (first,)})


def next_version(task: Task, changed: Callable[[Trial], Trial], **fields: Any) -> Task:
    earlier = (*task.earlier, task.model_copy(update={"earlier": ()}))
    trials = tuple(map(changed, task.trials))
    return task.model_copy(update={"version": task.version + 1, "earlier": earlier, "trials": trials, **fields})


def with_settings(trial: Trial, **settings: Any) -> Trial:
    return trial.model_copy(update={"recipe": trial.recipe.model_copy(update=settings)})


def enlarged(first: Task, trials: Iterable[Trial], samples: int, *, standard_data: bool = False) -> Task:
    """The next version, with enough models to rank methods. On real data, it reads what anyone can download."""
    changes = {"trials": tuple(trials), "samples": samples, "standard_data": standard_data}
    earlier = (*first.earlier, first.model_copy(update={"earlier": ()}))
    return first.model_copy(update={"version": first.version + 1, "earlier": earlier, **changes})


def probe_of(task: Task, train_size: int, recipe: Recipe | None = None, **training: Any) -> Task:
    first = task.trials[0]
    changes = {
        "data": first.data.model_copy(update={"train_size": train_size}),
        "recipe": recipe or first.recipe.model_copy(update=training),
    }
    return task.model_copy(update={"trials": (first.model_copy(update=changes),)})
