"""What the text recipes share: their settings, their word vectors and their training loop."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from attribution_benchmark.models import Cost, Recipe, Training, chunks

from ..shared.training import Stopping, refresh_statistics, train_epochs
from .data import ModifiedTexts, TextData
from .interface import TextModel, TokenModel
from .models.classifier import TextClassifier
from .sources.vectors import frozen_vectors

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Computes a loss from embeddings, their mask and the labels."""
_GRADIENT_NORM = 5


PAPER_ACCURACY = 0.97


class TextRecipe(TextModel, Recipe):
    epochs: int = 50
    batch: int
    rate: float
    weight_decay: float
    stop_above: float = PAPER_ACCURACY
    bar: float | None = None
    """The accuracy that the certificate requires, if it is not 90%."""

    def fit(self, model: Any, data: ModifiedTexts, training: Training) -> None:
        self.train_with(model.loss, model, data, training)

    def train_with(
        self,
        loss: Loss,
        model: TextClassifier,
        data: ModifiedTexts,
        training: Training,
        shortfall: Callable[[], str | None] = lambda: None,
        state: Sequence[object] = (),
    ) -> None:
        """Run Adam until an epoch ends with a validation accuracy above `stop_above`, and with no `shortfall`."""
        examples = data.examples("train", range(data.size("train")), training.labelling)
        encoded = [model.encode(words).ids for words in examples.content]
        optimiser = torch.optim.Adam(model.parameters(), self.rate, weight_decay=self.weight_decay, fused=True)
        rng = np.random.default_rng(training.seed)

        def run(indices: Sequence[int]) -> Tensor:
            inputs, mask = model.padded([encoded[index] for index in indices])
            labels = torch.tensor([examples.labels[index] for index in indices], device=mask.device)
            return loss(inputs, mask, labels)

        def one_epoch() -> None:
            for indices in chunks(rng.permutation(len(encoded)).tolist(), self.batch):
                optimiser.zero_grad()
                run(indices).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_NORM)
                optimiser.step()
                training.advance(len(indices) / len(encoded) / self.epochs)
            refresh_statistics(model, len(encoded), self.batch, run)

        stopping = Stopping(self.epochs, self.stop_above, self.bar or 0.9, data.size("validation"))
        train_epochs(model, training, stopping, one_epoch, (optimiser, rng, *state), shortfall)

    def caveats(self, accuracy: float, measurements: Mapping[str, float]) -> tuple[str, ...]:
        if accuracy < PAPER_ACCURACY:
            return (f"its accuracy of {accuracy:.1%} is below the paper's 97%",)
        return ()


class WordRecipe(TextRecipe):
    recurrent_layers: ClassVar[int] = 1
    usual_steps: ClassVar[int] = 200
    """For the estimate of cost alone: stopping decides."""

    hidden: int = 200
    random_vectors: int | None = None
    """If set, words get frozen random vectors of this width, and the source `vectors` is not needed."""
    plain_vectors: bool | None = None
    """As in the paper's code, the vectors are not multiplied by the root of their width."""
    xavier: bool | None = None
    """As in the paper's code, matrices start as Xavier's, and biases at zero."""

    def cost(self, data: TextData) -> Cost:
        width = self.random_vectors or 128
        seconds = 6e-10 * self.recurrent_layers * data.max_words * (self.hidden + 20) * (self.hidden + width)
        training_passes = min(self.usual_steps * self.batch, self.epochs * data.train_size)
        return Cost(seconds, training_passes, width / 40)

    def embeddings(self, data: ModifiedTexts) -> tuple[Sequence[str], Tensor]:
        source = None if self.random_vectors else data.source.companion("vectors")
        vectors = frozen_vectors(source, data.vocabulary, self.random_vectors, rescaled=not self.plain_vectors)
        return data.vocabulary, vectors

    def initialised(self, model: nn.Module) -> nn.Module:
        if self.xavier:
            for parameter in model.parameters():
                if parameter.ndim > 1:
                    nn.init.xavier_uniform_(parameter)
                else:
                    nn.init.zeros_(parameter)
        return model


class TokenRecipe(TokenModel, TextRecipe):
    epochs: int = 5
    batch: int = 32
    weight_decay: float = 0
