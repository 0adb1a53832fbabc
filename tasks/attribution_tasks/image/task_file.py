"""Image tasks from a user's TOML file."""

import random
import re
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, Spec, derive_seed
from attribution_benchmark.manipulations.image import ImageManipulation
from attribution_benchmark.models import Model
from attribution_benchmark.protocol import EditTable, ManipulationTable, OwnCode, Task, TaskFile

from ..shared import hub
from ..shared.task_files import TrialSetup, trials_in
from ..votes.catalogue import SCORING, marks_in, recipe_in, votes_trials
from ..votes.rules import HEADS
from . import votes
from .catalogue import ARTIFACTS, BLANK, SMALL_SIDE, small_edit
from .data import ImageData, ImageVotes
from .models import anatomy
from .models.own import Classifier, examine, network_named, timm_hub_name
from .own import OwnImages
from .own_model import OwnModel
from .resnet34 import ResNet34
from .small_resnet import HeadedResNet, SmallResNet
from .training import ImageRecipe

_STEPS = 400


class ModelTable(Spec):
    name: str = "small-resnet"
    checkpoint: str | None = None
    pretrained: bool = True
    resolution: int = Field(default=SMALL_SIDE, ge=16, le=1024)
    mean: tuple[float, float, float] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    layer: str | None = None


def image_task(content: TaskFile, file: Path) -> Task:
    model = ModelTable.parse(content.model, "model")
    source = content.source
    content.refuse("ignore")
    try:
        re.compile(source.group or "")
    except re.error as error:
        raise BenchmarkError(f"source.group is not a regular expression: {error}.") from error
    weights = _starting_weights(model)
    if content.votes:
        return _votes_task(content, model, file, weights)
    recipes: dict[int, ImageRecipe] = {}

    def set_up(table: ManipulationTable, name: str, seed: int) -> TrialSetup:
        data_seed = derive_seed(name, seed)
        edit_tables = table.edits or [EditTable(name="blank"), table]
        edits = [_edit(file, edit_table, data_seed) for edit_table in edit_tables]
        labelling = content.labelling(edits, table.choice)
        padded = source.fit == "pad"
        data = ImageData(
            seed=data_seed,
            side=model.resolution,
            margin=0 if padded else model.resolution // 16,
            pad=True if padded else None,
            label_column=source.label_column,
            labellings=(labelling,),
            classes=source.natural_classes,
            group=source.group,
            train_size=source.train_size,
        )
        classes = labelling.classes
        if classes not in recipes:  # a user's network is built and inspected for this
            weights_path = content.beside(file, weights) if weights else weights
            recipes[classes] = _recipe(content, model, file, weights_path, classes)
        return TrialSetup(data, recipes[classes])

    trials = trials_in(content, ARTIFACTS, set_up)
    task = content.task(file, "image", trials, {"weights": weights} if weights else {})
    return _own(task, trials[-1].recipe)


def _starting_weights(model: ModelTable) -> str | None:
    family, _, member = model.name.partition(":")
    if family == "timm" and model.pretrained and not model.checkpoint:
        return timm_hub_name(member)
    return member if family == "transformers" else model.checkpoint


def _own(task: Task, recipe: Model) -> Task:
    sees_no_colour = isinstance(recipe, OwnModel) and bool(recipe.one_channel)
    return OwnImages(**dict(task), sees_no_colour=sees_no_colour)


def _votes_task(content: TaskFile, model: ModelTable, file: Path, weights: str | None) -> Task:
    marks = marks_in(content, file) or votes.MARKS
    for variants in marks:
        for edit in variants:
            ImageManipulation.load(edit)  # raises if the edit is invalid
    default_training = type(content.training)()
    untrained = content.model_copy(update={"training": default_training})
    weights_path = content.beside(file, weights) if weights else weights
    network = _recipe(untrained, model, file, weights_path, 2 * len(HEADS))
    rate = network.rate if isinstance(network, OwnModel | ResNet34) else votes.RECIPE.rate
    if isinstance(network, SmallResNet):
        network = HeadedResNet(mean=network.mean, std=network.std)
    size: dict[str, Any] = {"side": model.resolution, "margin": model.resolution // 16, "box": votes.BOX}
    if content.source.fit == "pad":
        size |= {"pad": True, "margin": 0}
    data = partial(ImageVotes, marks=marks, group=content.source.group, train_size=content.source.train_size, **size)
    recipe = recipe_in(content, network, votes.RECIPE.steps, rate)
    trials = votes_trials(data, recipe, content.seeds, content.samples, content.bar)
    task = content.task(file, "image", trials, {"weights": weights} if weights else {}, **SCORING)
    return _own(task, network)


def _edit(file: Path, table: EditTable, seed: int) -> Edit:
    """Return the manipulation that a table of the task file describes.

    The five artifacts start from the settings of `photos`, with a new place for each seed.
    """
    defaults = small_edit(table.name, random.Random(seed)) if table.name in ARTIFACTS else BLANK
    parameters = dict(defaults.parameters)
    given: dict[str, Any] = table.model_extra or {}
    # If the table gives either end of a range, both default ends are dropped.
    for ends in ({"top", "bottom"}, {"left", "right"}):
        if ends & given.keys():
            parameters = {key: value for key, value in parameters.items() if key not in ends}
    edit = table.edit(file, parameters)
    ImageManipulation.load(edit)  # raises if the edit is invalid
    return edit


def _recipe(content: TaskFile, model: ModelTable, file: Path, weights: str | None, classes: int) -> ImageRecipe:
    settings = content.training.model_dump(exclude_none=True) | {"mean": model.mean, "std": model.std}
    if model.name in ("small-resnet", "resnet34"):
        if weights or model.layer:
            raise BenchmarkError(f"{model.name} takes no checkpoint or layer. Use torchvision:resnet34, say.")
        if model.name == "resnet34":
            bar = content.bar if content.bar > 0.9 else None
            return ResNet34.parse(settings | {"bar": bar}, "training")
        return SmallResNet.parse({"steps": _STEPS} | settings, "training")
    if not OwnCode.is_named_by(model.name):
        raise BenchmarkError(
            "model.name is small-resnet, resnet34, torchvision:NAME, timm:NAME, transformers:NAME or file.py:factory."
        )
    name = model.name
    code = None
    if not name.startswith(("torchvision:", "timm:", "transformers:")):
        name, code = OwnCode(name).pin(file.parent)
    folder = hub.model_folder(weights) if weights else None
    network = network_named(name, classes, folder, pretrained=model.pretrained)
    adaptation, one_channel = examine(name, network, model.resolution, classes)
    wrapped = Classifier(network, classes, adaptation, one_channel=one_channel)
    findings = anatomy.findings(wrapped, model.resolution, model.layer) | adaptation._asdict()
    findings |= {"name": name, "code": code, "has_weights": bool(weights), "one_channel": one_channel or None}
    # A larger step undoes a transformer's pretraining.
    fine_tuning_rate = 3e-5 if findings["layout"] == "tokens" else 5e-4
    defaults = {
        "steps": _STEPS,
        "rate": fine_tuning_rate if weights and model.pretrained else 2e-3,
        "pretrained": model.pretrained,
    }
    return OwnModel.parse(defaults | settings | findings, "training")
