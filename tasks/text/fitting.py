"""The training loop of the text recipes."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from attribution_benchmark._core.data import chunks
from attribution_benchmark._core.recipe import Training

from .classifier import TextClassifier
from .modified import ModifiedTexts
from .recipes import TextRecipe

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Of embeddings, their mask and the labels."""
_GRADIENT_NORM = 5


def fit(
    recipe: TextRecipe,
    model: TextClassifier,
    data: ModifiedTexts,
    training: Training,
    loss: Loss | None = None,
    also_done: Callable[[], bool] = lambda: True,
) -> None:
    """Adam, until an epoch ends with validation accuracy above the recipe's mark."""
    loss = loss or (lambda inputs, mask, labels: cross_entropy(model(inputs, mask), labels))
    examples = data.examples("train", range(data.size("train")), training.label)
    encoded = [model.encode(words).ids for words in examples.content]
    optimiser = torch.optim.Adam(model.parameters(), recipe.rate, weight_decay=recipe.weight_decay, fused=True)
    rng = np.random.default_rng(training.seed)
    for _ in range(recipe.epochs):
        model.train()
        for indices in chunks(rng.permutation(len(encoded)).tolist(), recipe.batch):
            inputs, mask = model.padded([encoded[index] for index in indices])
            optimiser.zero_grad()
            loss(
                inputs, mask, torch.tensor([examples.labels[index] for index in indices], device=mask.device)
            ).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_NORM)
            optimiser.step()
            training.advance(len(indices) / len(encoded) / recipe.epochs)
        model.eval()
        if training.validate() > recipe.stop_above and also_done():
            return
