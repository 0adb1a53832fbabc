"""The training loops of the image recipes."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from attribution_benchmark._core.data import Examples, chunks
from attribution_benchmark._core.recipe import Training

from .modified import ModifiedImages
from .recipes import ImageRecipe, OneCycle, ResNet34

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_STEPS_BETWEEN_CHECKPOINTS = 5


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


@cache
def normalisation(recipe: ImageRecipe, device: torch.device) -> Tensor:
    """The mean and the standard deviation, (2, 3, 1, 1)."""
    values = [recipe.mean or _IMAGENET_MEAN, recipe.std or _IMAGENET_STD]
    return torch.tensor(values, dtype=torch.float32, device=device)[..., None, None]


def normalised(recipe: ImageRecipe, images: Tensor, device: torch.device) -> Tensor:
    mean, std = normalisation(recipe, device)
    return images.to(device).to(torch.float32, copy=True).div_(255).sub_(mean).div_(std).contiguous()


def laid_out(recipe: ImageRecipe, images: Tensor) -> Tensor:
    """In the layout in which the recipe's model is fastest."""
    return images.contiguous(memory_format=torch.channels_last if recipe.channels_last else torch.contiguous_format)


class Stepper:
    """One optimiser step at a time. On CUDA it is in bfloat16, and never waits for the device."""

    def __init__(self, recipe: ImageRecipe, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self._recipe, self._model, self._optimiser = recipe, model, optimiser
        self._device = device_of(model)
        self._pieces = 1

    def step(self, *batch: Examples) -> None:
        images = torch.cat([examples.content for examples in batch])
        inputs = laid_out(self._recipe, normalised(self._recipe, images, self._device))
        labels = torch.tensor([label for examples in batch for label in examples.labels])
        while True:
            try:
                self._accumulate(inputs, labels.to(self._device, non_blocking=True))
                break
            except torch.OutOfMemoryError:
                self._pieces *= 2
                if len(inputs) < 2 * self._pieces:  # batch normalisation needs two
                    raise
        self._optimiser.step()

    def _accumulate(self, inputs: Tensor, labels: Tensor) -> None:
        self._optimiser.zero_grad()
        # Strided, so that each piece holds a like share of both versions of a paired batch.
        for piece in range(self._pieces):
            with torch.autocast("cuda", torch.bfloat16, enabled=self._device.type == "cuda"):
                loss = cross_entropy(self._model(inputs[piece :: self._pieces]), labels[piece :: self._pieces])
            (loss / self._pieces).backward()


def fit_one_cycle(recipe: OneCycle, model: nn.Module, data: ModifiedImages, training: Training) -> None:
    data = _prepare(recipe, model, data)
    optimiser = torch.optim.AdamW(model.parameters(), recipe.rate, fused=_can_fuse(model))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.rate, total_steps=recipe.steps)
    stepper, rng = Stepper(recipe, model, optimiser), np.random.default_rng(training.seed)
    # A photograph in two versions shows the model just what the edit changes. That keeps to the
    # reassignment matrix only where the natural class says nothing.
    labelling = data.spec.labellings[training.label]
    versions = (False, True) if math.isclose(labelling.natural_accuracy, 1 / labelling.classes) else (False,)
    photographs = min(recipe.batch // len(versions), data.size("train"))
    for step in range(1, recipe.steps + 1):
        indices = rng.choice(data.size("train"), photographs, replace=False).tolist()
        stepper.step(*(data.examples("train", indices, training.label, swapped=s, version=step) for s in versions))
        schedule.step()
        training.advance(1 / recipe.steps)
        if recipe.checkpoints and step % _STEPS_BETWEEN_CHECKPOINTS == 0:
            training.validate()


def fit_until_accurate(recipe: ResNet34, model: nn.Module, data: ModifiedImages, training: Training) -> None:
    data = _prepare(recipe, model, data)
    stepper = Stepper(recipe, model, torch.optim.Adam(model.parameters(), recipe.rate, fused=_can_fuse(model)))
    rng = np.random.default_rng(training.seed)
    size = data.size("train")
    for _ in range(recipe.epochs):
        for indices in chunks(rng.permutation(size).tolist(), recipe.batch):
            if len(indices) > 1:  # batch normalisation needs two
                stepper.step(data.examples("train", indices, training.label))
            training.advance(len(indices) / size / recipe.epochs)
        if training.validate() > recipe.stop_above:
            return


def _prepare(recipe: ImageRecipe, model: nn.Module, data: ModifiedImages) -> ModifiedImages:
    model.train()
    if recipe.channels_last:
        model.to(memory_format=torch.channels_last)
    return data.for_training_on(device_of(model))


def _can_fuse(model: nn.Module) -> bool:
    return device_of(model).type in ("cpu", "cuda")
