"""The command that `evaluate` suggests when it ends."""

from collections.abc import Sequence

from .._core.records import Result
from .._reporting.names import paper_of
from .._running.published import published_methods
from .._scoring.summary import headline_of


def next_command(results: Sequence[Result], methods: Sequence[str], data: Sequence[str]) -> list[str]:
    """Find a fault; or else look at the maps beside the best published method's, where they fall furthest short."""
    scored = [result for result in results if result.summary and not result.method.control]
    if len(methods) != 1 or methods[0] == "all":
        return ["benchmark", "report"]
    if any(result.status == "failed" and not result.method.control for result in results):
        return ["benchmark", "check", methods[0]]
    if not (ranked := [result for result in scored if _rival(result)]):
        return ["benchmark", "report"]
    weakest = max(ranked, key=_gap)
    needed = [f"--data={each}" for each in data if each.partition("=")[0] == weakest.source.name]
    rival = str(_rival(weakest))
    return ["benchmark", "compare", "--task", weakest.task.name, "--method", methods[0], "--method", rival, *needed]


def _rival(result: Result) -> str | None:
    """The best published method that is built in, and so can run here."""
    others = {
        label: each.headline.mean
        for label, each in published_methods(result).items()
        if label != result.method.label and paper_of(label)
    }
    return max(others, key=others.__getitem__, default=None)


def _gap(result: Result) -> float:
    return published_methods(result)[str(_rival(result))].headline.mean - headline_of(result).mean
