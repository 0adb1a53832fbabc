import numpy as np
import shap
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import benchmark

from ._common import quickly, require_positive


@benchmark.method(citation="Lundberg and Lee (2017)")
def expected_gradients(
    model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context, samples: int = 200
) -> NDArray[np.float64]:
    """The shap library's GradientExplainer, with held-out inputs as its background."""
    require_positive(samples=samples)
    # One output for each explainer: by default shap explains every class.
    explainers = {
        predicted: shap.GradientExplainer(
            _OneLogit(model, predicted, context.batch_size), context.background, batch_size=context.batch_size
        )
        for predicted in set(target.tolist())
    }
    # One input for each call: shap seeds once, and draws across the batch.
    values = [
        explainers[predicted].shap_values(single[None], nsamples=samples, rseed=seed)
        for single, predicted, seed in zip(inputs, target.tolist(), context.seeds, strict=True)
    ]
    return np.concatenate(values).squeeze(-1)  # the outputs' axis comes last


class _OneLogit(nn.Module):
    def __init__(self, model: nn.Module, predicted: int, batch_size: int) -> None:
        super().__init__()
        self.model, self.predicted, self.batch_size = model, predicted, batch_size

    def forward(self, inputs: Tensor) -> Tensor:
        # shap passes the whole background at once, with no gradient wanted, only to count the outputs.
        with torch.set_grad_enabled(inputs.requires_grad):
            logits = torch.cat([quickly(self.model)(batch) for batch in inputs.split(self.batch_size)])
        return logits[:, self.predicted, None]
