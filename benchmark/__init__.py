"""Score feature attribution methods against planted ground truth."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import _attribution_benchmark_alias  # noqa: F401 (plugins may say `import benchmark`)

if TYPE_CHECKING:
    from ._api import evaluate
    from ._core.context import Context
    from ._core.errors import BenchmarkError
    from ._core.method import method
    from ._reporting.evaluation import Evaluation

__all__ = ["BenchmarkError", "Context", "Evaluation", "evaluate", "method"]

if __name__ == "benchmark":  # Python was started in a clone, and found this folder by its own name
    sys.modules[__name__] = import_module("attribution_benchmark")

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "BenchmarkError": "._core.errors",
    "Context": "._core.context",
    "Evaluation": "._reporting.evaluation",
    "evaluate": "._api",
    "method": "._core.method",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
