"""The tiny trials on which `benchmark check` tries a method. Their models are barely trained."""

from typing import Any

from attribution_benchmark._core.task import Task

from .causal.attribution import CIRCLES
from .image.artifacts import PHOTOS
from .text.definitions import REVIEWS
from .text.recipes import Rationale


def _shrunk(task: Task, data: dict[str, Any], recipe: Any) -> Task:
    first = task.trials[0]
    trial = first.model_copy(update={"data": first.data.model_copy(update=data), "recipe": recipe})
    return task.model_copy(update={"trials": (trial,)})


_FEW_TEXTS = {"train_size": 200}
IMAGE = _shrunk(PHOTOS, {"train_size": 64}, PHOTOS.trials[0].recipe.model_copy(update={"steps": 10}))
TEXT = _shrunk(REVIEWS, _FEW_TEXTS, REVIEWS.trials[0].recipe.model_copy(update={"epochs": 2}))
RATIONALE = _shrunk(REVIEWS, _FEW_TEXTS, Rationale(gates="cr", target=0.5, hidden=8, random_vectors=24, epochs=1))
TABLE = _shrunk(CIRCLES, {"train_size": 500}, CIRCLES.trials[0].recipe.model_copy(update={"steps": 30}))
