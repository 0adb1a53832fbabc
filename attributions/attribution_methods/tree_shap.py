import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

import attribution_benchmark as benchmark
from attribution_benchmark.models import NotApplicable


@benchmark.method(version=1, modalities="tabular", requires="trees", citation="Lundberg et al. (2020)")
class TreeShap:
    """Tree models: exact Shapley values, from the shap library's TreeExplainer with its defaults."""

    def fit(self, model: nn.Module, context: benchmark.Context) -> None:
        import shap

        if context.native is None:
            raise NotApplicable("it needs a model with decision trees")
        try:
            self._explainer = shap.TreeExplainer(context.native)
        except ValueError as error:
            raise NotApplicable(f"shap cannot read the trees of this {type(context.native).__name__}") from error

    def explain(self, model: nn.Module, inputs: Tensor, target: Tensor) -> NDArray[Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "LightGBM binary classifier")  # of a change long past
            values = np.asarray(self._explainer.shap_values(inputs.cpu().numpy()))
        classes = target.cpu().numpy()
        if values.ndim == 2:  # one margin, which favours the second class
            return values * (2 * classes[:, None] - 1)
        return values[np.arange(len(classes)), :, classes]
