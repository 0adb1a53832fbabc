"""The training loops of the image recipes."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from benchmark._core.data import Examples, chunks
from benchmark._core.recipe import Training

from .modified import ModifiedImages
from .recipes import ResNet34, SmallResNet

_IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_STEPS_BETWEEN_CHECKPOINTS = 5


def normalisation(model: nn.Module) -> tuple[Tensor, Tensor]:
    mean, std = torch.tensor(_IMAGENET, dtype=torch.float32, device=next(model.parameters()).device)
    return mean[:, None, None], std[:, None, None]


def normalised(images: Tensor, model: nn.Module) -> Tensor:
    mean, std = normalisation(model)
    return ((images.to(mean.device).float() / 255 - mean) / std).contiguous()


def fit_one_cycle(recipe: SmallResNet, model: nn.Module, data: ModifiedImages, training: Training) -> None:
    _prepare(model)
    optimiser = torch.optim.AdamW(model.parameters(), recipe.rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.rate, total_steps=recipe.steps)
    rng = np.random.default_rng(training.seed)
    # A photograph in two versions shows the model just what the edit changes. That keeps to the
    # reassignment matrix only where the natural class says nothing.
    labelling = data.spec.labellings[training.label]
    paired = math.isclose(labelling.natural_accuracy, 1 / labelling.classes)
    versions = (False, True) if paired else (False,)
    for step in range(1, recipe.steps + 1):
        indices = rng.choice(data.size("train"), recipe.batch // len(versions), replace=False).tolist()
        batch = [data.examples("train", indices, training.label, swapped=s, version=step) for s in versions]
        _step(model, optimiser, *batch)
        schedule.step()
        training.advance(1 / recipe.steps)
        if recipe.checkpoints and step % _STEPS_BETWEEN_CHECKPOINTS == 0:
            training.validate()


def fit_until_accurate(recipe: ResNet34, model: nn.Module, data: ModifiedImages, training: Training) -> None:
    _prepare(model)
    optimiser = torch.optim.Adam(model.parameters(), recipe.rate, fused=True)
    rng = np.random.default_rng(training.seed)
    size = data.size("train")
    for _ in range(recipe.epochs):
        for indices in chunks(rng.permutation(size).tolist(), recipe.batch):
            if len(indices) > 1:  # batch normalisation needs two
                _step(model, optimiser, data.examples("train", indices, training.label))
            training.advance(len(indices) / size / recipe.epochs)
        if training.validate() > recipe.stop_above:
            return


def _prepare(model: nn.Module) -> None:
    model.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _step(model: nn.Module, optimiser: torch.optim.Optimizer, *batch: Examples) -> None:
    inputs = normalised(torch.cat([examples.content for examples in batch]), model)
    labels = torch.tensor([label for examples in batch for label in examples.labels], device=inputs.device)
    optimiser.zero_grad()
    cross_entropy(model(inputs.contiguous(memory_format=torch.channels_last)), labels).backward()
    optimiser.step()
