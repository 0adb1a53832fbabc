"""The settings that a built-in gets on a task: those chosen for its budget, or else those of the paper's protocol."""

import json
from functools import cache
from importlib.resources import files
from math import log
from typing import Any

from .._base.errors import BenchmarkError
from .._contracts.task import Task
from .names import built_in_papers
from .reference import BUDGET, Reference

_OF_THE_PAPER: dict[str, dict[str, Any]] = {
    "smoothgrad": {"absolute": True},
    "gradcam": {"bicubic": True},
    "lime": {"black": True, "coins": True},
}
"""Where Zhou et al. differ from the defaults. For their other two, `gradient` and `shap`, they do not."""


def presets_for(reference: Reference, task: Task) -> dict[str, Any]:
    if not reference.built_in:
        return {}
    budget = reference.parameters.get(BUDGET)
    if budget is None:
        return _OF_THE_PAPER.get(reference.name, {}) if task.paper_settings else {}
    by_kind = _chosen().get(reference.name, {})
    chosen = by_kind.get(task.modality, {}) | by_kind.get(task.presets or task.modality, {})
    if not chosen:
        return {}
    # Of the budgets for which settings were chosen, take the nearest on a log scale.
    nearest_budget = min(chosen, key=lambda cap: abs(log(int(cap) / budget)))
    return chosen[nearest_budget]


@cache
def _chosen() -> dict[str, dict[str, dict[str, dict[str, Any]]]]:
    """Return the chosen settings, by method, kind of task and budget. `scripts/choose_settings.py` writes them."""
    return json.loads(files("attribution_methods").joinpath("settings.json").read_text(encoding="utf-8"))


def check_budget(reference: Reference) -> None:
    budget = reference.sized().parameters.get(BUDGET)
    if budget is None or not reference.built_in:
        return
    if type(budget) is not int or budget < 1:
        raise BenchmarkError(f"Method {reference.row_name()}: a budget is a positive whole number of forward passes.")
    size = replaced_by_a_budget(reference)
    if size in reference.parameters:
        raise BenchmarkError(f"Method {reference.row_name()}: a budget sets its {size}, so give one or the other.")


def replaced_by_a_budget(reference: Reference) -> str | None:
    """Return the name of the built-in's parameter that a budget sets, if it has one."""
    if not reference.built_in:
        return None
    return built_in_papers().get(reference.name, {}).get("sized_by")
