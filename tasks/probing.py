"""Cutting a task down to a probe: one trial, so small that `benchmark check` takes a second over it."""

from typing import Any

from attribution_benchmark.models import Recipe
from attribution_benchmark.protocol import Task


def probe_of(task: Task, train_size: int, recipe: Recipe | None = None, **training: Any) -> Task:
    first = task.trials[0]
    changes = {
        "data": first.data.model_copy(update={"train_size": train_size}),
        "recipe": recipe or first.recipe.model_copy(update=training),
    }
    return task.model_copy(update={"trials": (first.model_copy(update=changes),)})
