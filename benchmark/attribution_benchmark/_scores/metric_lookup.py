"""Finding metrics: standard ones, registered ones, a user's own, and those that a result describes."""

import inspect
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .._base import registry
from .._base.errors import BenchmarkError
from .._code.importing import forget_files
from .._code.own import OwnCode
from .._contracts.metric import AcrossModels, Metric, MetricInfo, info_of, metric
from .._contracts.modality import modality_named
from .._contracts.task import Task
from .._store.records import Result
from .standard_metrics import STANDARD

# The other columns of the data frames and of the CSV files.
_RESERVED = frozenset(
    {"method", "task", "trial", "manipulation", "counted", "index", "label", "predicted", "edited", "degenerate"}
    | {"control", "status", "reason", "trials", "certified", "samples", "interval_over", "board"}
    | {"unit", "out_of", "is_leader", "beats_controls", "passes", "fit_passes", "division", "divisions", "unranked"}
)
_SUFFIXES = ("_chance", "_low", "_high", "_present", "_absent", "_difference")


@cache
def standard_infos() -> dict[str, MetricInfo]:
    return {metric.name: info_of(metric) for metric in STANDARD}


def described(others: Iterable[MetricInfo] = ()) -> dict[str, MetricInfo]:
    """The standard metrics, and then the `others`, which cannot redefine them."""
    standard = standard_infos()
    own = [each for info in others for each in (info, *_readings_of(info))]
    return standard | {info.name: info for info in own if info.name not in standard}


def _readings_of(info: MetricInfo) -> list[MetricInfo]:
    return [MetricInfo(name=info.key(reading), range=info.range) for reading in info.readings]


def metrics_of(*results: Result) -> dict[str, MetricInfo]:
    """In the order of a table's columns: a task's own metrics come first."""
    known = described(info for result in results for info in result.metrics)
    first = [name for result in results for name in result.task.metrics if name in known]
    return {name: known[name] for name in (*first, *known)}


def task_metrics(task: Task) -> tuple[str, ...]:
    """The names of its own metrics, of those that its modality adds, and of a headline across models."""
    provides = frozenset.intersection(*(trial.recipe.provides for trial in task.trials))
    across = [task.headline] if across_models(task.headline) else []
    return tuple(dict.fromkeys([*task.metrics, *modality_named(task.modality).metrics(provides), *across]))


def across_models(name: str) -> AcrossModels | None:
    found = registry.load("metric", name) if name in registry.entries("metric") else None
    return found if isinstance(found, AcrossModels) else None


def input_metrics(names: Iterable[str]) -> list[Metric]:
    """Those of the registered metrics that are measured on each input."""
    return [registered_metric(name) for name in names if not across_models(name)]


def registered_info(name: str) -> MetricInfo:
    return info_of(across_models(name) or registered_metric(name))


def registered_metric(name: str) -> Metric:
    found = _as_metric(registry.load("metric", name), name)
    if found.name != name:
        raise BenchmarkError(f"The metric {found.name} is registered as {name}. The two names must be the same.")
    return found


def users_metrics(given: Sequence[Any]) -> list[Metric]:
    """Each is a function, a Metric, a registered name, or `file.py:object`. A standard name adds nothing."""
    forget_files()  # what a file reads as it is imported may have changed
    standard = standard_infos()
    wanted = [each for each in given if not (isinstance(each, str) and (each in standard or across_models(each)))]
    found: dict[str, Metric] = {}
    for each in map(_find, wanted):
        taken = {*standard, *_RESERVED, *found}
        if each.name in taken or "@" in each.name or any(each.name == f"{n}{end}" for n in taken for end in _SUFFIXES):
            raise BenchmarkError(f"The metric's name {each.name!r} is taken. Rename the function.")
        found[each.name] = each
    return list(found.values())


def _find(given: Any) -> Metric:
    if not isinstance(given, str | Path):
        return _as_metric(given, None)
    if OwnCode.is_named_by(text := str(given)):
        if text.endswith(".py"):
            raise BenchmarkError(f"Metric {text}: name its function, as {text}:function.")
        try:
            return _as_metric(OwnCode(OwnCode(text).pin(Path())[0]).load(), None)
        except BenchmarkError as error:
            raise BenchmarkError(f"Metric {text}: {error}") from error
    if text not in registry.entries("metric"):
        valid = [*(name for name, info in standard_infos().items() if info.title), *registry.entries("metric")]
        raise BenchmarkError(f"{BenchmarkError.unknown('metric', text, valid)} Your own is file.py:function.")
    return registered_metric(text)


def _as_metric(found: Any, name: str | None) -> Metric:
    if isinstance(found, Metric):
        return found
    try:
        signature = inspect.signature(found)
        signature.bind(None, None, **({"details": None} if "details" in signature.parameters else {}))
    except (TypeError, ValueError):
        raise BenchmarkError(f"A metric is a function of (heat, region), and {found!r} is not.") from None
    return metric(name)(found)
