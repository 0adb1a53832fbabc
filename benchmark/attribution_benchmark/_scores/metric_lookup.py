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
    | {"units", "against"}
)
_SUFFIXES = ("_chance", "_low", "_high", "_present", "_absent", "_difference")


@cache
def standard_infos() -> dict[str, MetricInfo]:
    return {metric.name: info_of(metric) for metric in STANDARD}


def described(others: Iterable[MetricInfo] = ()) -> dict[str, MetricInfo]:
    """Return the standard metrics by name, and then the `others`, which cannot redefine them."""
    standard = standard_infos()
    infos = []
    for info in others:
        infos.append(info)
        infos.extend(_readings_of(info))
    return standard | {info.name: info for info in infos if info.name not in standard}


def _readings_of(info: MetricInfo) -> list[MetricInfo]:
    return [MetricInfo(name=info.key(reading), range=info.range) for reading in info.readings]


def metrics_of(*results: Result) -> dict[str, MetricInfo]:
    """Return the results' metrics in the order of a table's columns: a task's own metrics come first."""
    infos: list[MetricInfo] = []
    task_names: list[str] = []
    for result in results:
        for info in result.metrics:
            infos.append(_in_todays_words(info) if info.name in result.task.metrics else info)
        task_names.extend(result.task.metrics)
    known = described(infos)
    first = [name for name in task_names if name in known]
    return {name: known[name] for name in (*first, *known)}


@cache
def _in_todays_words(stored: MetricInfo) -> MetricInfo:
    """Give a task's metric the title and legend that it has in this release, which may have reworded them."""
    if stored.name not in registry.entries("metric"):
        return stored
    installed = registered_info(stored.name)
    return stored.model_copy(update={"title": installed.title, "legend": installed.legend})


def task_metrics(task: Task) -> tuple[str, ...]:
    """Return the names of a task's own metrics, of those that its modality adds, and of a headline across models."""
    provides = frozenset.intersection(*(trial.recipe.provides for trial in task.trials))
    across = [task.headline] if across_models(task.headline) else []
    from_modality = modality_named(task.modality).metrics(provides)
    return tuple(dict.fromkeys([*task.metrics, *from_modality, *across]))


def across_models(name: str) -> AcrossModels | None:
    if name not in registry.entries("metric"):
        return None
    loaded = registry.load("metric", name)
    return loaded if isinstance(loaded, AcrossModels) else None


def input_metrics(names: Iterable[str]) -> list[Metric]:
    """Return those of the named, registered metrics that are measured on each input."""
    return [registered_metric(name) for name in names if not across_models(name)]


def registered_info(name: str) -> MetricInfo:
    return info_of(across_models(name) or registered_metric(name))


def registered_metric(name: str) -> Metric:
    loaded = _as_metric(registry.load("metric", name), name)
    if loaded.name != name:
        raise BenchmarkError(f"The metric {loaded.name} is registered as {name}. The two names must be the same.")
    return loaded


def users_metrics(given: Sequence[Any]) -> list[Metric]:
    """Load the metrics that a user gives.

    Each is a function, a Metric, a registered name, or `file.py:object`. A standard name adds nothing.
    """
    forget_files()  # what a file reads as it is imported may have changed
    standard = standard_infos()
    wanted = []
    for reference in given:
        adds_nothing = isinstance(reference, str) and (reference in standard or across_models(reference))
        if not adds_nothing:
            wanted.append(reference)
    metrics: dict[str, Metric] = {}
    for reference in wanted:
        loaded = _find(reference)
        if _is_taken(loaded.name, {*standard, *_RESERVED, *metrics}):
            raise BenchmarkError(f"The metric's name {loaded.name!r} is taken. Rename the function.")
        metrics[loaded.name] = loaded
    return list(metrics.values())


def _is_taken(name: str, columns: set[str]) -> bool:
    """Return whether a name could clash with one of the `columns`, or with a column that is derived from one."""
    if name in columns or "@" in name:
        return True
    return any(name.endswith(suffix) and name.removesuffix(suffix) in columns for suffix in _SUFFIXES)


def _find(given: Any) -> Metric:
    if not isinstance(given, str | Path):
        return _as_metric(given, None)
    text = str(given)
    if OwnCode.is_named_by(text):
        if text.endswith(".py"):
            raise BenchmarkError(f"Metric {text}: name its function, as {text}:function.")
        try:
            pinned = OwnCode(text).pin(Path())[0]
            return _as_metric(OwnCode(pinned).load(), None)
        except BenchmarkError as error:
            raise BenchmarkError(f"Metric {text}: {error}") from error
    if text not in registry.entries("metric"):
        titled = [name for name, info in standard_infos().items() if info.title]
        valid = [*titled, *registry.entries("metric")]
        raise BenchmarkError(f"{BenchmarkError.unknown('metric', text, valid)} Your own is file.py:function.")
    return registered_metric(text)


def _as_metric(candidate: Any, name: str | None) -> Metric:
    if isinstance(candidate, Metric):
        return candidate
    try:
        signature = inspect.signature(candidate)
        keywords = {"details": None} if "details" in signature.parameters else {}
        signature.bind(None, None, **keywords)
    except (TypeError, ValueError):
        raise BenchmarkError(f"A metric is a function of (heat, region), and {candidate!r} is not.") from None
    return metric(name)(candidate)
