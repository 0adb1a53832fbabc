from typing import Any

import sklearn  # noqa: F401 (Captum fits the surrogate with it, so results record its version)
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import Lime
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import one_at_a_time, quickly, require_positive


@benchmark.method(citation="Ribeiro, Singh and Guestrin (2016)")
def lime(
    model: nn.Module,
    inputs: Tensor,
    target: Tensor,
    *,
    context: benchmark.Context,
    samples: int = 200,
    kernel_width: float = 0.25,
    ridge: float = 1.0,
) -> Tensor:
    """A local linear model of the class's probability, as superpixels or words are switched off."""
    require_positive(samples=samples, kernel_width=kernel_width)

    def similarity(original: Tensor, perturbed: Tensor, kept: Tensor, **_: Any) -> Tensor:
        cosine_distance = 1 - kept.float().mean().sqrt()
        return torch.exp(-0.5 * (cosine_distance / kernel_width) ** 2)

    explainer = Lime(lambda batch: quickly(model)(batch).softmax(1), SkLearnRidge(alpha=ridge), similarity)
    fill = context.modality.switched_off(context)
    maps = []
    for single, predicted in one_at_a_time(inputs, target, context):
        parts = context.modality.parts(single, context)
        weights = explainer.attribute(
            single,
            baselines=fill,
            target=predicted,
            feature_mask=parts,
            n_samples=samples,
            perturbations_per_eval=context.batch_size,
            return_input_shape=False,
        )
        maps.append(weights.flatten().to(parts.device)[parts])
    return torch.cat(maps)
