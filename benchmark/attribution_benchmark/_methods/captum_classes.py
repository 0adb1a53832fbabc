"""Calling a Captum class as a method."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import interpolate

from .._base.errors import MethodError
from .._contracts.method import Context

SUPPLIED = frozenset({"target", "baselines", "internal_batch_size", "perturbations_per_eval"})
# These draw their baselines from a distribution.
_TAKE_BACKGROUND = frozenset({"DeepLiftShap", "GradientShap", "LayerDeepLiftShap", "LayerGradientShap"})
# These run on any model, but silently pass over the non-linearities that they do not know.
_HOOK_RELUS = frozenset({"DeepLift", "ModifiedReluGradientAttribution", "GuidedGradCam"})


def requirements(captum_class: type) -> tuple[str, ...]:
    needs = []
    if _takes_layer(captum_class):
        needs.append("layer")
    if _lineage(captum_class) & _HOOK_RELUS:
        needs.append("relu-only")
    return tuple(needs)


def explain_with_captum(
    captum_class: Any, making: Mapping[str, Any], attributing: Mapping[str, Any]
) -> Callable[..., Tensor]:
    if "FeaturePermutation" in _lineage(captum_class):
        raise MethodError("its map for an input is made from the others in its batch, and is all zero without them")
    accepted = inspect.signature(captum_class.attribute).parameters

    def explain(model: nn.Module, inputs: Tensor, target: Tensor, context: Context) -> Tensor:
        layer = {"layer": context.layer} if _takes_layer(captum_class) else {}
        takes_background = _lineage(captum_class) & _TAKE_BACKGROUND
        supplied = {
            "target": target,
            "baselines": context.background if takes_background else context.baseline,
            "internal_batch_size": max(context.batch_size, len(inputs)),
            "perturbations_per_eval": max(context.batch_size // len(inputs), 1),
        }
        options = {name: value for name, value in supplied.items() if name in accepted}
        explainer = captum_class(model, **layer, **making)
        maps = explainer.attribute(inputs.requires_grad_(), **options, **attributing)
        if layer and maps.shape != inputs.shape:
            # A layer's attributions have the layer's channels and resolution.
            return interpolate(maps.sum(1, keepdim=True), inputs.shape[2:], mode="bilinear")
        return maps

    return explain


def _takes_layer(captum_class: type) -> bool:
    return "layer" in inspect.signature(captum_class).parameters


def _lineage(captum_class: type) -> set[str]:
    return {ancestor.__name__ for ancestor in captum_class.__mro__}
