"""What of a result may leave the machine: in a report, which people send to each other, or on a leaderboard."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from .._base import registry
from .._base.files import digest
from .disclosure import WITHHELD, is_a_stand_in, private_texts, scrubbed, stand_in_for
from .records import Certificates, MethodInfo, Result

Record = TypeVar("Record", Result, Certificates)
_PUBLISHED: dict[str, Any] = {
    "format": True,
    "format_version": True,
    "scoring_version": True,
    "environment": True,
    "status": True,
    "metrics": True,
    "summary": True,
    "method": {"name", "arguments", "control", "parameters", "version", "citation", "code", "libraries", "supplied"},
    "task": {
        "name",
        "version",
        "modality",
        "model",
        "headline",
        "ranked",
        "complete",
        "plots",
        "own_data",
        "metrics",
        "failures",
        "remarks",
        "across_models",
        "pretrained",
    },
    "source": {"name", "digest", "description", "stand_in", "revisions"},
    "trials": {
        "__all__": {
            "name",
            "manipulation",
            "pair",
            "unit",
            "factors",
            "spec",
            "weights",
            "certificate",
            "counted",
            "scores",
        }
    },
}
"""A field that is not listed here is never published."""


def for_a_report(record: Record) -> Record:
    """Return a copy without secrets or absolute paths.

    It still says which data and model it is about, since its reader needs that.
    """
    model = scrubbed(record.task.model)
    remarks = tuple(scrubbed(remark) for remark in record.task.remarks)
    changes: dict[str, Any] = {
        "task": record.task.model_copy(update={"model": model, "remarks": remarks}),
        "source": record.source.model_copy(update={"description": scrubbed(record.source.description)}),
    }
    if isinstance(record, Result):
        changes["method"] = public_method(record.method)
        if record.options:
            changes["options"] = tuple(tuple(map(scrubbed, option)) for option in record.options)
        changes["reason"] = _public_reason(record.reason, record.method) if record.reason else record.reason
    return record.model_copy(update=changes)


def for_a_leaderboard(result: Result) -> Result:
    """Return a copy that may be published.

    Of a user's own data or task it keeps only digests, by which the results of one board are matched.
    """
    shown = for_a_report(result)
    if is_private(result):
        description = f"private data ({result.source.digest[:8]})"
        source = shown.source.model_copy(update={"description": description, "revisions": {}})
        trials = tuple(trial.model_copy(update={"spec": _digest_of(trial.spec)}) for trial in shown.trials)
        if _is_public(result):
            source = shown.source
        shown = shown.model_copy(update={"source": source, "trials": trials})
    return Result.model_validate(shown.model_dump(include=_PUBLISHED))


def is_private(result: Result) -> bool:
    """Whether it is on a user's own data or task, and not on a task that anyone can install."""
    return result.task.own_data or result.task.name not in registry.entries("task")


def _is_public(result: Result) -> bool:
    """Return whether the result's source is built in, and has no companions (whose descriptions follow a ";")."""
    name = result.source.name
    return (
        name in registry.entries("source")
        and bool(registry.load("source", name).built_in)
        and ";" not in result.source.description
    )


def _digest_of(spec: Mapping[str, Any]) -> Mapping[str, Any]:
    return spec if spec.keys() == {"digest"} else {"digest": digest(spec)}


def public_method(method: MethodInfo) -> MethodInfo:
    """Return a copy with each private parameter withheld. In the row's name, a digest stands for it."""
    private = _private_parameters(method)
    parameters = {name: WITHHELD if name in private else value for name, value in method.parameters.items()}
    arguments = dict(method.arguments)
    for name, text in method.arguments.items():
        if name in private and not is_a_stand_in(text):
            arguments[name] = stand_in_for(text)
    changes: dict[str, Any] = {"parameters": parameters, "arguments": arguments}
    if method.citation:
        changes["citation"] = scrubbed(method.citation)
    if method.named_by_path:
        file_name = PureWindowsPath(method.name).name  # which takes either kind of slash
        changes |= {"name": file_name + stand_in_for(method.name), "named_by_path": False}
    return method.model_copy(update=changes)


def _private_parameters(method: MethodInfo) -> dict[str, list[str]]:
    """Return the parameters that may not be published, each with the texts that make it so."""
    is_built_in = registry.is_built_in(method.name)
    private = {}
    # Earlier releases recorded only the arguments of a method that could not be imported.
    for name, value in (method.arguments | method.parameters).items():
        texts = private_texts(name, value, typed=is_built_in or name in method.arguments)
        if texts:
            private[name] = texts
    return private


def _public_reason(reason: str, method: MethodInfo) -> str:
    """Return a failure's message without the private values that it may quote."""
    quoted = []
    for name, texts in _private_parameters(method).items():
        # A default such as "sum" is withheld too, but in a message it is only a word.
        quoted += [text for text in texts if private_texts(name, text, typed=True)]
    return scrubbed(reason, quoted)
