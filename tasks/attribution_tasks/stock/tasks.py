"""What all tasks on pretrained models share, a user's own among them."""

from collections.abc import Mapping
from typing import Any

from attribution_benchmark.data import DataSpec
from attribution_benchmark.models import Pretrained
from attribution_benchmark.protocol import GivenModel, Task, Trial

from ..earlier_versions import BuiltInTask
from .truth import MeasuredParts

OWN_INPUTS = 40
"""How many inputs a user's own model is tested on, unless `--samples` says."""
ABOUT_THESE_MODELS = "The scores hold for these two models, and may not hold for others."


def stock_task(
    part: str,
    data: DataSpec,
    models: Mapping[str, Pretrained],
    truth: MeasuredParts,
    *,
    version: int = 1,
    **fields: Any,
) -> Task:
    """Return a task on pretrained models.

    `models` are one model or twins, each under its trial's name. `part` is what their inputs are made of.
    """
    pair = part if truth.has_twins else None
    trials = tuple(
        Trial(name=name, manipulation=part, data=data, recipe=model, truth=truth, pair=pair)
        for name, model in models.items()
    )
    metrics = ("order", "order_opposed") if truth.twins else ("order",)
    return BuiltInTask(
        version=version, trials=trials, samples=truth.wanted, headline="order", metrics=metrics, **fields
    )


def own_model_task(
    given: GivenModel,
    part: str,
    data: DataSpec,
    model: Pretrained,
    truth: MeasuredParts,
    *,
    description: str,
    modality: str,
    weights: str | None = None,
) -> Task:
    """Return the task on a user's model. `weights` is its checkpoint, folder or name on the Hub."""
    paths = {"weights": weights} if weights else {}
    return stock_task(
        part,
        data,
        {"model": model},
        truth,
        version=2,
        name="own-model",
        description=description,
        modality=modality,
        presets=f"pretrained-{modality}",
        sources=(given.source,),
        companions=tuple(paths),
        paths=paths,
        own_data=True,
    )
