"""Score feature attribution methods against planted ground truth."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._api import evaluate
    from ._core.context import Context
    from ._core.errors import BenchmarkError
    from ._core.method import method
    from ._reporting.evaluation import Evaluation

__all__ = ["BenchmarkError", "Context", "Evaluation", "evaluate", "method"]

# Python started in a clone imports this folder, not the installed one. There, the families lie beside it.
if not Path(__file__).with_name("tasks").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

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
