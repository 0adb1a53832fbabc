"""The task that tests methods on a user's image model as it is."""

from pathlib import Path
from typing import Any

import torch
from pydantic import Field, PositiveFloat
from torch import nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Spec
from attribution_benchmark.protocol import GivenModel, OwnCode, Task

from ...shared import hub
from ...shared.networks import classes_of, probe_inputs, without_half_precision
from ...stock.fingerprint import fingerprint_of, weights_digest
from ...stock.tasks import OWN_INPUTS, stock_task
from ...stock.truth import MeasuredParts
from ..models import anatomy
from ..models.own import Classifier, examine, takes_one_channel, timm_hub_name
from .networks import network_as_it_is, own_preprocessing, ready_to_explain, takes_channels_last
from .specs import MARGIN, CollageData, StockNetwork

_IMAGENET: dict[str, Any] = {"resolution": 224, "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


class Settings(Spec):
    resolution: int | None = Field(default=None, ge=16, le=1024)
    mean: tuple[float, float, float] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    classes: int | None = Field(default=None, ge=1)
    layer: str | None = None


def collage_task_for(given: GivenModel) -> Task:
    model, weights = inspected(given)
    count = given.samples or OWN_INPUTS
    return stock_task(
        "collage",
        CollageData(seed=0, side=model.resolution, candidates=count, by_category=False),
        {"model": model},
        MeasuredParts(margin=MARGIN, opposed=False, wanted=count),
        name="own-model",
        description="Your model as it is, on collages of your images",
        modality="image",
        sources=(given.source,),
        companions=("weights",) if weights else (),
        paths={"weights": weights} if weights else {},
        own_data=True,
    )


def inspected(given: GivenModel) -> tuple[StockNetwork, str | None]:
    """Build and inspect the given model. Return its spec, and where its weights are."""
    settings = Settings.parse(given.settings, "model")
    module = given.model if isinstance(given.model, nn.Module) else None
    name, code, weights = _located(given)
    title = Path(name).name if code else name
    folder = hub.model_folder(weights) if weights else None
    network = _built(name if module is None else module, folder, settings.classes, seed=0)
    if code and not weights:
        # A factory that loads its own weights returns the same ones under any seed.
        digest = weights_digest(network)
        if digest != weights_digest(_built(name, None, settings.classes, seed=1)):
            raise BenchmarkError(
                f"{title} returns a model with random weights. Give its checkpoint as --data weights=FILE."
            )
    stated = own_preprocessing(name, network, folder) | settings.model_dump(include=set(_IMAGENET), exclude_none=True)
    preprocessing = _IMAGENET | stated
    side = preprocessing["resolution"]
    channels = 1 if takes_one_channel(network, side) else 3
    inputs = probe_inputs(channels, side, side)[:2]
    with torch.no_grad():
        output = OwnCode(f"{title}, at a resolution of {side} px,").call(without_half_precision(network), inputs)
    classes = classes_of(title, output)
    adaptation, one_channel = examine(name, network, side, classes)
    wrapped = ready_to_explain(Classifier(network, classes, adaptation, one_channel=one_channel), side)
    findings = anatomy.findings(wrapped, side, settings.layer) | adaptation._asdict() | preprocessing
    assumed = [key for key in _IMAGENET if key not in stated]
    model = StockNetwork(
        name=name,
        code=code,
        title=title,
        weights="weights" if weights else None,
        identity=fingerprint_of(wrapped, probe_inputs(3, side, side)[:1]),
        classes=classes,
        asked_classes=settings.classes,
        one_channel=one_channel or None,
        takes_channels_last=takes_channels_last(wrapped, side),
        notes=_notes(preprocessing, assumed),
        given=module,
        **findings,
    )
    return model, weights


def _located(given: GivenModel) -> tuple[str, str | None, str | None]:
    """Return the model's name, the digest of its file's code, and where its weights are."""
    if isinstance(given.model, nn.Module):
        if given.weights:
            raise BenchmarkError("A module is tested with the weights that it has. Leave `weights` out of the data.")
        return type(given.model).__name__, None, None
    if not isinstance(given.model, str) or not OwnCode.is_named_by(given.model):
        raise BenchmarkError(
            "An image model is timm:NAME, torchvision:NAME, transformers:NAME or file.py:factory; or a torch.nn.Module."
        )
    family, _, member = given.model.partition(":")
    if family == "transformers":
        return given.model, None, given.weights or member
    if family == "timm":
        return given.model, None, given.weights or timm_hub_name(member)
    if family == "torchvision":
        if not given.weights:
            raise BenchmarkError(
                f"torchvision publishes its weights as pickles, which are not downloaded. Give {member}'s checkpoint "
                "as --data weights=FILE, or name timm's copy, such as timm:resnet18.tv_in1k."
            )
        return given.model, None, given.weights
    name, code = OwnCode(given.model).pin(Path())
    return name, code, given.weights


def _built(name: str | nn.Module, folder: Path | None, classes: int | None, seed: int) -> nn.Module:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return network_as_it_is(name, folder, classes)


def _notes(preprocessing: dict[str, Any], assumed: list[str]) -> tuple[str, ...]:
    mean = ", ".join(f"{value:g}" for value in preprocessing["mean"])
    std = ", ".join(f"{value:g}" for value in preprocessing["std"])
    read = f"It got RGB images of {preprocessing['resolution']} px, from 0 to 1, less ({mean}) and over ({std})."
    guess = f"It does not state its {' or '.join(assumed)}, so ImageNet's was taken. Set yours in brackets."
    return (read, guess) if assumed else (read,)
