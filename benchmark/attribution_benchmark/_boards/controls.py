"""The controls that a board must have. "Beats controls" is against the best of them, so none may be missing."""

from collections.abc import Sequence

from .._base import registry
from .._contracts.method import control_declaration
from .._contracts.modality import modality_named
from .._contracts.model import with_implied
from .._contracts.task import inapplicable_on
from .._engine.plan.jobs import provided_by
from .._store.records import Result, TaskInfo
from .agreement import disagreement


def missing_controls(standard: Result, members: Sequence[Result]) -> list[str]:
    """Return the names of the controls that are not among a board's members, or do not agree with its standard."""
    # Before 0.5.0 no cost was measured and there were fewer controls. Such a board ranks nothing, and stays readable.
    if not any(trial.scores and trial.scores.cost for trial in standard.trials) and standard.method.control:
        return []
    present = set()
    for result in members:
        if result.method.control and result.summary and disagreement(result, standard) is None:
            present.add(result.method.label)
    return [name for name in _expected_on(standard.task) if name not in present]


def _expected_on(claimed: TaskInfo) -> list[str]:
    """Return the built-in controls that every run of a task scores. Another package's may not be everyone's."""
    task = claimed.registered()
    provides = with_implied(provided_by(task.trials)) if task else frozenset()
    inapplicable = inapplicable_on(task) if task else {}
    listed = modality_named(claimed.modality).controls if claimed.modality in registry.entries("modality") else ()
    expected = []
    for name in sorted(registry.entries("control")):
        if not registry.is_built_in(name) or name in inapplicable:
            continue
        declared = control_declaration(name)
        if (declared.modalities is None or name in listed) and provides.issuperset(declared.requires):
            expected.append(name)
    return expected


def lacking(names: Sequence[str]) -> str:
    """Say which controls are missing, in words that follow a board's name."""
    noun = "controls" if len(names) > 1 else "control"
    return f"lacks the {noun} {', '.join(names)}; submit the folder of a run that finished, which has them all"
