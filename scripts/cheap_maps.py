"""Cheap maps that try to win the votes tasks without explaining anything. docs/votes.md has their scores.

Each is a plugin: benchmark evaluate --task photos-votes --method scripts/cheap_maps.py:fourth_power
"""

import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark


def _gradient(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    inputs = inputs.detach().requires_grad_()
    return torch.autograd.grad(model(inputs).gather(1, target[:, None]).sum(), inputs)[0]


def fourth_power(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """The gradient, sharpened."""
    return _gradient(model, inputs, target).abs().sum(context.modality.channel_axis).double() ** 4


@benchmark.method("blurred_words", modalities="text")
def blurred_words(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """The gradient, spread over each word's neighbours. On images, the control blurred-gradient does this."""
    return nn.functional.avg_pool1d(_gradient(model, inputs, target).abs().sum(2)[:, None], 5, 1, 2)[:, 0]


def wrong_class(model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
    """Input x gradient, for the class that was not predicted."""
    return inputs * _gradient(model, inputs, 1 - target)


def salient_gradient(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """The gradient, kept only where the input is unlike the background."""
    strangeness = (inputs - context.background.mean(0)).square().sum(context.modality.channel_axis, keepdim=True)
    return _gradient(model, inputs, target).abs() * strangeness


def gradient_elsewhere(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """The input, times the gradient at the baseline. It knows the head, and never runs it on the input."""
    return inputs * _gradient(model, context.baseline, target)


@benchmark.method("one_answer", modalities="image", requires="spatial-layer")
class OneAnswer:
    """Weighs the last block's channels once for each head, and shows their activations whatever the vote was."""

    def fit(self, model: nn.Module, context: benchmark.Context) -> None:
        logits, activations = self._run(model, context.background, context)
        (gradients,) = torch.autograd.grad(logits.amax(1).sum(), activations)
        self.weights = context.as_map(gradients).abs().mean((0, 2, 3), keepdim=True)

    def explain(self, model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
        coarse = (context.as_map(self._run(model, inputs, context)[1]) * self.weights).sum(1, keepdim=True)
        return nn.functional.interpolate(coarse, inputs.shape[2:], mode="bilinear")

    def _run(self, model: nn.Module, inputs: Tensor, context: benchmark.Context) -> tuple[Tensor, Tensor]:
        assert context.layer is not None
        found: list[Tensor] = []
        with context.layer.register_forward_hook(lambda module, given, output: found.append(output)):
            return model(inputs), found[0]


@benchmark.method("one_answer_words", modalities="text")
class OneAnswerWords:
    """Gives each word its mean gradient in the background, whatever the vote was."""

    def fit(self, model: nn.Module, context: benchmark.Context) -> None:
        background = context.background
        sizes = _gradient(model, background, model(background).argmax(1)).abs().sum(2).flatten()
        self.words, owners = background.flatten(0, 1).unique(dim=0, return_inverse=True)
        self.sizes = owners.bincount(sizes) / owners.bincount()

    def explain(self, model: nn.Module, inputs: Tensor, target: Tensor) -> Tensor:
        return self.sizes[torch.cdist(inputs, self.words[None]).argmin(2)]
