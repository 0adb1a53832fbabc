"""What the image recipes share: an optimiser step, and the one-cycle schedule of the small models."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import ClassVar

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from attribution_benchmark.data import Examples
from attribution_benchmark.models import Recipe, Training

from ..shared.training import refresh_statistics, suits_bfloat16
from .data import ModifiedImages
from .interface import ImageModel
from .models.encoding import Encoding, device_of

_STEPS_BETWEEN_CHECKPOINTS = 5


class ImageRecipe(ImageModel, Recipe):
    trains_in_bfloat16: ClassVar[bool] = True
    """Whether training uses bfloat16, on a device that suits it."""


class OneCycle(ImageRecipe):
    """AdamW for one cycle, on labels and edits drawn afresh at every step."""

    steps: int = 300
    batch: int = 32
    rate: float = 3e-3
    fresh_statistics: bool | None = None
    """Whether batch-norm statistics are taken afresh for each checkpoint, and at the end."""

    @property
    def refreshes_statistics(self) -> bool:
        return bool(self.fresh_statistics)

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        encoding = self.encoding()
        data = prepare_for_training(encoding, model, data)
        optimiser = torch.optim.AdamW(model.parameters(), self.rate, fused=can_fuse(model))
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.rate, total_steps=self.steps)
        stepper = Stepper(encoding, model, optimiser)
        rng = np.random.default_rng(training.seed)

        # A photograph in two versions shows the model just what the manipulation changes. That keeps to the
        # reassignment matrix only where the original class says nothing.
        labelling = data.labellings[training.labelling]
        labels_are_random = math.isclose(labelling.natural_accuracy, 1 / labelling.classes)
        versions = (False, True) if labels_are_random else (False,)
        photographs = min(self.batch // len(versions), data.size("train"))

        for done in training.resumable(self.steps, optimiser, schedule, rng):
            step = done + 1
            indices = rng.choice(data.size("train"), photographs, replace=False).tolist()
            stepper.step(data.training_batch(indices, training.labelling, versions, step))
            schedule.step()
            training.advance(1 / self.steps)
            validating = bool(self.checkpoints) and step % _STEPS_BETWEEN_CHECKPOINTS == 0
            if self.refreshes_statistics and (validating or step == self.steps):
                refresh_batch_norm(model, data, training, encoding, self.batch)
            if validating:
                training.validate()


class Stepper:
    """One optimiser step at a time, which never waits for the device.

    It is in bfloat16 on a recent GPU, and for a `large` model also on a CPU that has the instructions.
    """

    def __init__(
        self, encoding: Encoding, model: nn.Module, optimiser: torch.optim.Optimizer, *, large: bool = False
    ) -> None:
        self._encoding = encoding
        self._model = model
        self._optimiser = optimiser
        self._device = device_of(model)
        self._autocast = suits_bfloat16(self._device, large=large)

    def step(self, batch: Examples) -> None:
        inputs = self._encoding.laid_out(self._encoding.normalised(batch.content, self._device))
        labels = torch.tensor(batch.labels).to(self._device, non_blocking=True)
        self._optimiser.zero_grad()
        precision = torch.autocast(self._device.type, torch.bfloat16) if self._autocast else nullcontext()
        with precision:
            loss = cross_entropy(self._model(inputs), labels)
        loss.backward()
        self._optimiser.step()


def refresh_batch_norm(
    model: nn.Module, data: ModifiedImages, training: Training, encoding: Encoding, batch: int
) -> None:
    def run(indices: Sequence[int]) -> None:
        images = data.examples("train", indices, training.labelling).content
        model(encoding.laid_out(encoding.normalised(images, device_of(model))))

    refresh_statistics(model, data.size("train"), batch, run)


def prepare_for_training(encoding: Encoding, model: nn.Module, data: ModifiedImages) -> ModifiedImages:
    model.train()
    if encoding.channels_last:
        model.to(memory_format=torch.channels_last)
    return data.for_training_on(device_of(model))


def can_fuse(model: nn.Module) -> bool:
    return device_of(model).type in ("cpu", "cuda")
