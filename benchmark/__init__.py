"""Score feature attribution methods against planted ground truth."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import _attribution_benchmark_alias  # noqa: F401 (plugins may say `import benchmark`)

if TYPE_CHECKING:
    from ._api.evaluation import evaluate, load_run
    from ._api.trial import Batch, LoadedTrial, load_trial
    from ._core.context import Context
    from ._core.errors import BenchmarkError
    from ._core.method import method
    from ._core.metric import metric
    from ._reporting.evaluation import Evaluation

__all__ = [
    "Batch",
    "BenchmarkError",
    "Context",
    "Evaluation",
    "LoadedTrial",
    "evaluate",
    "load_run",
    "load_trial",
    "method",
    "metric",
]

if __name__ == "benchmark":  # Python was started in a clone, and found this folder by its own name
    sys.modules[__name__] = import_module("attribution_benchmark")

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "Batch": "._api.trial",
    "BenchmarkError": "._core.errors",
    "Context": "._core.context",
    "Evaluation": "._reporting.evaluation",
    "LoadedTrial": "._api.trial",
    "evaluate": "._api.evaluation",
    "load_run": "._api.evaluation",
    "load_trial": "._api.trial",
    "method": "._core.method",
    "metric": "._core.metric",
}


def __getattr__(name: str) -> Any:
    if name in ("data", "metrics", "models", "protocol", "testing"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
