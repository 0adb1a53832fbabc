"""The training loops of the image recipes."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from attribution_benchmark.data import Examples
from attribution_benchmark.models import Training, chunks

from ..shared.training import Stopping, refresh_statistics, suits_bfloat16, train_epochs
from .data import ModifiedImages
from .models.built_in import Encoding

_STEPS_BETWEEN_CHECKPOINTS = 5


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


class Stepper:
    """One optimiser step at a time, which never waits for the device.

    It is in bfloat16 on a recent GPU, and for a `large` model also on a CPU that has the instructions.
    """

    def __init__(
        self, encoding: Encoding, model: nn.Module, optimiser: torch.optim.Optimizer, *, large: bool = False
    ) -> None:
        self._encoding, self._model, self._optimiser = encoding, model, optimiser
        self._device = device_of(model)
        self._autocast = suits_bfloat16(self._device, large=large)

    def step(self, batch: Examples) -> None:
        inputs = self._encoding.laid_out(self._encoding.normalised(batch.content, self._device))
        labels = torch.tensor(batch.labels).to(self._device, non_blocking=True)
        self._optimiser.zero_grad()
        with torch.autocast(self._device.type, torch.bfloat16) if self._autocast else nullcontext():
            loss = cross_entropy(self._model(inputs), labels)
        loss.backward()
        self._optimiser.step()


def fit_one_cycle(
    model: nn.Module,
    data: ModifiedImages,
    training: Training,
    encoding: Encoding,
    *,
    steps: int,
    batch: int,
    rate: float,
    checkpoints: bool,
    fresh_statistics: bool,
) -> None:
    data = _prepare(encoding, model, data)
    optimiser = torch.optim.AdamW(model.parameters(), rate, fused=_can_fuse(model))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    stepper, rng = Stepper(encoding, model, optimiser), np.random.default_rng(training.seed)
    # A photograph in two versions shows the model just what the edit changes. That keeps to the
    # reassignment matrix only where the natural class says nothing.
    matrices = data.labellings[training.labelling]
    versions = (False, True) if math.isclose(matrices.natural_accuracy, 1 / matrices.classes) else (False,)
    photographs = min(batch // len(versions), data.size("train"))
    for done in training.resumable(steps, optimiser, schedule, rng):
        step = done + 1
        indices = rng.choice(data.size("train"), photographs, replace=False).tolist()
        stepper.step(data.training_batch(indices, training.labelling, versions, step))
        schedule.step()
        training.advance(1 / steps)
        validating = checkpoints and step % _STEPS_BETWEEN_CHECKPOINTS == 0
        if fresh_statistics and (validating or step == steps):
            _refresh_statistics(model, data, training, encoding, batch)
        if validating:
            training.validate()


def fit_until_accurate(
    model: nn.Module,
    data: ModifiedImages,
    training: Training,
    encoding: Encoding,
    *,
    stopping: Stopping,
    batch: int,
    rate: float,
) -> None:
    data = _prepare(encoding, model, data)
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=_can_fuse(model))
    stepper, rng = Stepper(encoding, model, optimiser, large=True), np.random.default_rng(training.seed)
    size = data.size("train")

    def one_epoch() -> None:
        for indices in chunks(rng.permutation(size).tolist(), batch):
            if len(indices) > 1:  # batch normalisation needs two
                stepper.step(data.training_batch(indices, training.labelling, (False,), 0))
            training.advance(len(indices) / size / stopping.epochs)
        _refresh_statistics(model, data, training, encoding, batch)

    def validate() -> float:
        plateau.step(accuracy := training.validate())
        return accuracy

    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "max", factor=0.1, patience=30)
    train_epochs(model, replace(training, validate=validate), stopping, one_epoch, (optimiser, plateau, rng))


def _refresh_statistics(
    model: nn.Module, data: ModifiedImages, training: Training, encoding: Encoding, batch: int
) -> None:
    def run(indices: Sequence[int]) -> None:
        images = data.examples("train", indices, training.labelling).content
        model(encoding.laid_out(encoding.normalised(images, device_of(model))))

    refresh_statistics(model, data.size("train"), batch, run)


def _prepare(encoding: Encoding, model: nn.Module, data: ModifiedImages) -> ModifiedImages:
    model.train()
    if encoding.channels_last:
        model.to(memory_format=torch.channels_last)
    return data.for_training_on(device_of(model))


def _can_fuse(model: nn.Module) -> bool:
    return device_of(model).type in ("cpu", "cuda")
