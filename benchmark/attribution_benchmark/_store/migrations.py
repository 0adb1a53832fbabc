"""Bringing stored records of formats 1 and 2 up to format 3, as they are read. Nothing in them is dropped.

Those formats took some metrics for granted. Format 3 describes every metric that is not a standard one.
"""

from typing import Any

_CORRELATION = {
    "name": "correlation",
    "title": "Correlation",
    "legend": "Correlation: Spearman's, over models, of Attr% on N with the accuracy lost by intervention.",
    "range": (-1, 1),
}
_OF_RATIONALES = [
    {"name": name, "title": title, "range": (0, 1), "for_selections": True}
    for name, title in [
        ("selected", "Selected"),
        ("best_precision", "Precision at best"),
        ("best_recall", "Recall at best"),
        ("any_hit", "Hold a region word"),
    ]
]


def upgraded_task(stored: Any) -> Any:
    """Upgrade the `task` of a result, or of a task's certificates.

    What is damaged passes as it is, for validation to refuse.
    """
    if not (_at(stored, "format_version") in (1, 2) and isinstance(_at(stored, "task"), dict)):
        return stored
    across_models = _at(stored, "task", "headline") == _CORRELATION["name"]
    task = stored["task"] | {"across_models": across_models}
    return stored | {"format_version": 3, "task": task}


def upgraded_result(stored: Any) -> Any:
    result = upgraded_task(stored)
    if result is stored:
        return stored
    names = result["task"].get("metrics", [])
    described = result.get("metrics", [])
    trials = result.get("trials", [])
    if not all(isinstance(value, list) for value in (names, described, trials)):
        return result
    added: list[dict[str, Any]] = []
    if any(_has_rationales(trial) for trial in trials):
        added.extend(_OF_RATIONALES)
    if result["task"]["across_models"]:
        added.append(_CORRELATION)
    added_names = [metric["name"] for metric in added]
    return result | {
        "task": result["task"] | {"metrics": [*names, *added_names]},
        # The task's own metrics come before the user's.
        "metrics": [*described[: len(names)], *added, *described[len(names) :]],
    }


def _has_rationales(trial: Any) -> bool:
    selected = _at(trial, "scores", "samples", "metrics", "selected")
    return _at(trial, "spec", "recipe", "kind") == "rationale" or selected is not None


def _at(value: Any, *keys: str) -> Any:
    """Return the value under these keys of nested dictionaries, or None if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def upgraded_provenance(stored: Any) -> Any:
    """Upgrade a provenance entry of release 0.5.0, which recorded what users' code read in training.

    Of that, only files can still be checked.
    """
    if not isinstance(stored, dict) or "reads" not in stored:
        return stored
    upgraded = {name: value for name, value in stored.items() if name not in ("reads", "code_state")}
    reads = stored["reads"]
    if reads and not reads["doubt"] and reads["states"].keys() <= {"file"}:
        upgraded["files_read"] = reads["states"].get("file", {})
    return upgraded
