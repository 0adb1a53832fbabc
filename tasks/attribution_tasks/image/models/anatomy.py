"""Finding out, by test, which methods are right on a user's network, and where they should look."""

from collections import Counter
from math import isqrt
from typing import Any

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.models import copy_model

from ...shared.networks import blocks_of
from .layouts import Layout, Tokens, as_map
from .patch_attention import with_attentions
from .tokens import tokens_of

_LEAST_SHIFT = 0.01
"""As a share of the side: how far a layer's response must move when a change moves to the image's other half."""


def specimen(model: nn.Module) -> nn.Module:
    """A copy to test. Weights that start at zero, as a new head's often do, would hide every path through them."""
    model, generator = copy_model(model).eval(), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        if not parameter.any():
            parameter.data.normal_(std=0.02, generator=generator)
    return model


def findings(model: nn.Module, side: int, wanted_layer: str | None) -> dict[str, Any]:
    """The fields of an `InspectedNetwork` that say how a wrapped network is built."""
    built, chosen = specimen(model), wanted_layer and f"network.{wanted_layer}"
    if chosen and chosen not in dict(built.named_modules()):
        raise BenchmarkError(f"model.layer: the model has no module {wanted_layer}.")
    extra = tokens_of(built, _noise(3, side))
    layer, layout = spatial_layer(built, side, chosen, extra) or (None, None)
    found = {"layer": layer, "layout": layout, "tokens": extra}
    return found | {"patches": patches(built, side, extra), "relu_only": is_relu_only(built, side)}


def _noise(count: int, side: int) -> Tensor:
    return torch.randn(count, 3, side, side, generator=torch.Generator().manual_seed(0))


def _outputs(model: nn.Module, inputs: Tensor) -> tuple[Tensor, list[tuple[str, nn.Module, Any]]]:
    """The logits, and each module's name and output, in the order in which they finish."""
    finished: list[tuple[str, nn.Module, Any]] = []
    names = {module: name for name, module in model.named_modules()}
    hooks = [
        each.register_forward_hook(lambda m, given, output: finished.append((names[m], m, output))) for each in names
    ]
    logits = model(inputs)
    for hook in hooks:
        hook.remove()
    return logits, finished


@torch.enable_grad()
def spatial_layer(model: nn.Module, side: int, chosen: str | None, extra: Tokens) -> tuple[str, Layout] | None:
    """The last layer, or else the `chosen` one, that has a place for each part of the image and feeds the logits.

    In a vision transformer that reads its class token, the patches of the last block feed nothing. The search
    then ends at the normalisation before the last attention.
    """
    plain, other = _noise(2, side)
    inputs, half = plain.repeat(5, 1, 1, 1), side // 2
    inputs[1, :, :half], inputs[2, :, -half:] = other[:, :half], other[:, -half:]
    inputs[3, :, :, :half], inputs[4, :, :, -half:] = other[:, :, :half], other[:, :, -half:]
    logits, finished = _outputs(model, inputs.requires_grad_())
    uses = Counter(name for name, _, _ in finished)
    convolved = {output.shape[-1] for _, module, output in finished if isinstance(module, nn.Conv2d)}
    late = [each for each in finished if each[0] == chosen] if chosen else finished[len(finished) // 3 :]
    for name, module, output in reversed(late):
        if uses[name] > 1 or not isinstance(output, Tensor) or not output.requires_grad:
            continue
        # Between its normalisations, a transformer's tokens may be keys or values, or stand in windows.
        if output.ndim == 3 and not (chosen or "norm" in type(module).__name__.lower()):
            continue
        for layout in (layouts := _possible_layouts(output, len(inputs), extra)):
            # Each place in a deep convolution's coarse map sees the whole image, so only its shape can tell.
            if (layouts == [None] and output.shape[-1] in convolved) or _follows_the_image(
                as_map(layout, extra.after, output.detach())
            ):
                (gradient,) = torch.autograd.grad(logits[:, 0].sum(), output, retain_graph=True, allow_unused=True)
                if gradient is not None and as_map(layout, extra.after, gradient).any():
                    return name, layout
    return None


def _possible_layouts(output: Tensor, batch: int, extra: Tokens) -> list[Layout]:
    size = output.shape[1:] if output.ndim and len(output) == batch else ()
    fits: dict[Layout, bool] = {
        None: len(size) == 3 and size[1] == size[2] > 1,
        "channels-last": len(size) == 3 and size[0] == size[1] > 1,
        "tokens": len(size) == 2 and size[0] >= 4 and size[0] - isqrt(size[0]) ** 2 in (0, extra.before + extra.after),
    }
    return [layout for layout, possible in fits.items() if possible]


def _follows_the_image(maps: Tensor) -> bool:
    """The maps are of an image, and then of it changed at the top, the bottom, the left and the right."""
    change = (maps[1:] - maps[:1]).double().abs().sum(1)
    change /= change.sum((1, 2), keepdim=True)
    places = torch.linspace(0, 1, maps.shape[-1], dtype=torch.float64)
    top, bottom, left, right = torch.stack([change.sum(2) @ places, change.sum(1) @ places], dim=1)
    down, across = bottom - top, right - left
    return bool(down[0] > abs(down[1]) + _LEAST_SHIFT and across[1] > abs(across[0]) + _LEAST_SHIFT)


@torch.no_grad()
def patches(model: nn.Module, side: int, extra: Tokens) -> tuple[int, int, int] | None:
    """If each block attends over the whole image: the blocks, the patches along a side, and the other tokens."""
    inputs = _noise(2, side)
    expected, finished = _outputs(model, inputs)
    logits, weights = with_attentions(model, inputs)
    shapes = {(len(each), *each.shape[2:]) for each in weights}
    maps = [output for _, module, output in finished if isinstance(module, nn.Conv2d)]
    if len(shapes) != 1 or not blocks_of(model, len(weights)) or not torch.allclose(logits, expected, atol=1e-3):
        return None
    ((batch, queries, keys),) = shapes
    across, others = maps[-1].shape[-1] if maps else isqrt(keys), extra.before + extra.after
    whole = batch == len(inputs) and queries == keys == across**2 + others
    return (len(weights), across, others) if whole else None


@torch.no_grad()
def is_relu_only(model: nn.Module, side: int) -> bool:
    """Take out the ReLU and max-pooling modules. Any other non-linearity, even a function call, then shows."""
    model, inputs = copy_model(model).double(), _noise(2, side).double()
    try:
        _, finished = _outputs(model, inputs)
    except RuntimeError:  # it converts to single precision itself, in which this test cannot tell
        return False
    uses = Counter(each for _, each, _ in finished if isinstance(each, nn.ReLU | nn.MaxPool2d))
    for module in uses:
        module.register_forward_hook(
            (lambda module, given, output: given[0])
            if isinstance(module, nn.ReLU)
            else lambda module, given, output: nn.functional.interpolate(given[0], output.shape[2:])
        )
    first, second, middle = model(torch.cat([inputs, inputs.mean(0, keepdim=True)]))
    affine = ((first + second) / 2 - middle).abs().max() < 1e-7 * (first - second).abs().max()
    return max(uses.values(), default=1) == 1 and bool(affine)
