"""The task that certifies and explains a model which the user trained on a dataset."""

import hashlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, JsonValue
from torch import nn

from ..._base.errors import BenchmarkError
from ..._base.progress import Progress
from ..._contracts.data import DataSpec
from ..._contracts.examples import ModifiedData
from ..._contracts.model import Pretrained
from ..._contracts.source import LocatedSource
from ..._contracts.task import Task, Trial
from ..._engine.plan.jobs import Request
from .dataset import Dataset

DEFAULT_SAMPLES = 40


class BuiltData(DataSpec):
    """The very data that the user holds. Building them again could give others, if a file has changed since."""

    kind: Literal["dataset"] = "dataset"
    settings: dict[str, JsonValue]
    held_out_digest: str
    """It covers a manipulation that was given as a Python object, which no setting describes."""
    accuracy_bound: float
    given: Any = Field(exclude=True, repr=False)

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        return self.given

    def natural_accuracy(self, labelling: int) -> float:
        return self.accuracy_bound

    def best_accuracy(self, labelling: int) -> float:
        return 1


def request_for(dataset: Any, model: Any, settings: Mapping[str, Any], samples: int | None) -> Request:
    if not isinstance(dataset, Dataset):
        raise BenchmarkError(
            f"dataset takes what build_dataset returns, with all three splits, and not a {type(dataset).__name__}."
        )
    device_of(model)  # raises unless the model is a module that can be explained
    trial = dataset._trial
    recipe = dataset._builder.explained_model(model, settings, dataset._data, trial.labelling)
    _require_an_output_for_each_class(recipe, dataset)
    data = BuiltData(
        seed=trial.data.seed,
        settings=dataset._record()["settings"],
        held_out_digest=_held_out_digest(dataset),
        accuracy_bound=dataset.accuracy_bound,
        given=dataset._data,
    )
    task = Task(
        name=f"{dataset._settings.source}-{trial.manipulation}",
        version=1,
        description="Your model, on a dataset that you built",
        modality=dataset._modality,
        sources=(dataset._source.info.name,),
        trials=(
            Trial(name="model", manipulation=trial.manipulation, data=data, recipe=recipe, labelling=trial.labelling),
        ),
        samples=samples or DEFAULT_SAMPLES,
        own_data=True,
    )
    return Request(tasks=[task], samples=samples, source=dataset._source)


def device_of(model: Any) -> torch.device:
    """Return where a module, or the first of a pair with its tokenizer, keeps its weights."""
    module = model[0] if isinstance(model, tuple) and model else model
    if not isinstance(module, nn.Module):
        raise BenchmarkError(
            f"With dataset=, model is the torch.nn.Module that you trained on it, not {type(module).__name__}."
        )
    if isinstance(module, torch.jit.ScriptModule):
        raise BenchmarkError("A TorchScript module does not support hooks. Give the original module.")
    first_parameter = next(iter(module.parameters()), None)
    if first_parameter is None:
        raise BenchmarkError(f"{type(module).__name__} has no parameters. Give the module that you trained.")
    return first_parameter.device


@torch.no_grad()
def _require_an_output_for_each_class(recipe: Pretrained, dataset: Dataset) -> None:
    examples = dataset._data.examples("validation", [0], dataset._trial.labelling)
    model = recipe.load(dataset._data).eval()
    outputs = recipe.logits(model, examples).shape[1]
    if outputs != dataset.num_classes:
        raise BenchmarkError(
            f"{recipe.description} has {outputs} outputs, and the dataset has {dataset.num_classes} classes."
        )


def _held_out_digest(dataset: Dataset) -> str:
    hasher = hashlib.sha256()
    for split in ("validation", "test"):
        for row in dataset[split].all_rows():
            for part in (row.content, row.region, row.label):
                hasher.update(np.asarray(part).tobytes())
    return hasher.hexdigest()
