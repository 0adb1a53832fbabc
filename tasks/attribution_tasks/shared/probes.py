"""A tiny version of a task, on which `benchmark check` tries a method."""

from typing import Any

from attribution_benchmark.models import Recipe
from attribution_benchmark.protocol import Task


def probe_of(task: Task, train_size: int, recipe: Recipe | None = None, **training: Any) -> Task:
    """Return the task's first trial alone, with fewer inputs, and with another recipe or other training settings."""
    first = task.trials[0]
    changes = {
        "data": first.data.model_copy(update={"train_size": train_size}),
        "recipe": recipe or first.recipe.model_copy(update=training),
    }
    return task.model_copy(update={"trials": (first.model_copy(update=changes),)})
