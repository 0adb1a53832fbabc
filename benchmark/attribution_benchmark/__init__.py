"""Score feature attribution methods against a known ground truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._api.datasets.build import build_dataset
    from ._api.datasets.dataset import Dataset
    from ._api.evaluation import evaluate, load_run
    from ._api.trial import Batch, LoadedTrial, load_trial
    from ._base.errors import BenchmarkError
    from ._contracts.method import Context, method
    from ._contracts.metric import metric
    from ._scores.given_maps import score
    from ._views.evaluation import Evaluation

__all__ = [
    "Batch",
    "BenchmarkError",
    "Context",
    "Dataset",
    "Evaluation",
    "LoadedTrial",
    "build_dataset",
    "evaluate",
    "load_run",
    "load_trial",
    "method",
    "metric",
    "score",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "Batch": "._api.trial",
    "BenchmarkError": "._base.errors",
    "Context": "._contracts.method",
    "Dataset": "._api.datasets.dataset",
    "Evaluation": "._views.evaluation",
    "LoadedTrial": "._api.trial",
    "build_dataset": "._api.datasets.build",
    "evaluate": "._api.evaluation",
    "load_run": "._api.evaluation",
    "load_trial": "._api.trial",
    "method": "._contracts.method",
    "metric": "._contracts.metric",
    "score": "._scores.given_maps",
}


def __getattr__(name: str) -> Any:
    if name in ("data", "metrics", "models", "protocol", "testing", "truth"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
