"""What of a result may leave the machine: in a report, which people send to each other, or on a leaderboard."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from .._base import registry
from .._base.files import digest
from .records import Certificates, MethodInfo, Result

Record = TypeVar("Record", Result, Certificates)
WITHHELD = "<withheld>"
_SECRET_NAME = re.compile(
    r"(^|[\W_])(api_?key|key|token|secret|pass(word|wd|phrase)|credentials?|auth)($|[\W_])", re.IGNORECASE
)
_SHORTEST_SECRET = 8
_ROOT = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
_PATH = re.compile(rf"""(?<=['"]){_ROOT}[^'"\n]+(?=['"])|(?<![\w./\\]){_ROOT}(?!/)[^\s'",;()\[\]]+""")
_PLAIN_WORDS = re.compile(r"[\w +-]{0,40}")
_PUBLISHED: dict[str, Any] = {
    "format": True,
    "format_version": True,
    "scoring_version": True,
    "environment": True,
    "status": True,
    "metrics": True,
    "summary": True,
    "method": {"label", "control", "parameters", "version", "citation", "code", "libraries", "supplied"},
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


def is_secret(name: str, value: Any) -> bool:
    """Return whether a value is text under a name such as `api_key`, or contains such an environment variable's."""
    if not isinstance(value, str) or not value:
        return False
    if _SECRET_NAME.search(name):
        return True
    return without_secrets(value) != value


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, WITHHELD)
    return text


def scrubbed(text: str) -> str:
    """Return the text with no secret, and with each absolute path cut down to its last name."""
    for folder in (Path.cwd(), Path.home()):  # these may hold spaces, at which the pattern stops
        if " " in str(folder):
            text = text.replace(f"{folder}{os.sep}", "/")
    return _PATH.sub(lambda path: PureWindowsPath(path[0]).name, without_secrets(text))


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
        changes["method"] = _public_method(record.method)
        changes["reason"] = scrubbed(record.reason) if record.reason else record.reason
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


def _public_method(method: MethodInfo) -> MethodInfo:
    """Return a copy with the parameters that may be private withheld.

    Numbers stay. Text stays only if it is plain words that the user typed, and so chose to show.
    """
    label = method.label
    built_in = registry.is_built_in(label.partition("[")[0])
    parameters = {}
    for name, value in method.parameters.items():
        # What the user typed is in the label's brackets, as name=value.
        typed = re.search(rf"(?<=[\[,]){re.escape(name)}={re.escape(str(value))}(?=[,\]])", label)
        if not _texts_in(value) or ((typed or built_in) and _is_plain(name, value)):
            parameters[name] = value
            continue
        parameters[name] = WITHHELD
        if typed and value != WITHHELD:  # rows that differ only here must keep different names
            label = label.replace(typed[0], f"{name}=#{digest(value)[:4]}")
    citation = scrubbed(method.citation) if method.citation else method.citation
    return method.model_copy(update={"label": scrubbed(label), "parameters": parameters, "citation": citation})


def _is_plain(name: str, value: Any) -> bool:
    """Return whether each text in the value is plain words, and is neither a secret nor a path that exists."""
    for text in _texts_in(value):
        if not _PLAIN_WORDS.fullmatch(text) or is_secret(name, text):
            return False
        if text and Path(text).exists():
            return False
    return True


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        texts = []
        for item in value:
            texts.extend(_texts_in(item))
        return texts
    return [value] if isinstance(value, str) else []
