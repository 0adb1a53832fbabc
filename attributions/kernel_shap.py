from typing import Any

import numpy as np
import shap
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import attribution_benchmark as benchmark

from ._common import one_at_a_time, quickly, require_positive


@benchmark.method(citation="Lundberg and Lee (2017)")
def kernel_shap(
    model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context, samples: int = 200
) -> Tensor:
    """The shap library's KernelExplainer, as superpixels, tokens or features are replaced by the baseline.

    It draws `samples` coalitions beyond two for each part, which the regression needs to be determined.
    """
    require_positive(samples=samples)
    maps = []
    for (single, predicted), seed in zip(one_at_a_time(inputs, target, context), context.seeds, strict=True):
        np.random.seed(seed)
        maps.append(_shapley_map(model, single, predicted, context, samples))
    return torch.cat(maps)


def _shapley_map(model: nn.Module, single: Tensor, predicted: int, context: benchmark.Context, samples: int) -> Tensor:
    parts = context.modality.parts(single, context)
    count = int(parts.max()) + 1

    @torch.no_grad()
    def logit(coalitions: NDArray[Any]) -> NDArray[Any]:
        batches = torch.from_numpy(coalitions > 0).to(single.device).split(context.batch_size)
        logits = [quickly(model)(torch.where(kept[:, parts[0]], single, context.baseline[:1])) for kept in batches]
        return torch.cat(logits)[:, predicted].double().cpu().numpy()

    explainer = shap.KernelExplainer(logit, np.zeros((1, count)))
    # By default shap keeps only the ten largest values.
    values = explainer.shap_values(np.ones(count), nsamples=samples + 2 * count, l1_reg=False, silent=True)
    return torch.from_numpy(values).to(parts.device)[parts]
