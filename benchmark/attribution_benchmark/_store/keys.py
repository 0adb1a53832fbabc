"""Store keys, each written out from the fields that decide its entry.

A key covers code by its digest. What users' code reads as it runs is in no key: the entry records it.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._base.files import digest
from .._base.spec import Spec
from .._code.classes import class_digest, class_files, module_values, outside_classes
from .._code.dependencies import package_digest
from .._code.own import OwnCode, files_of, registered_code
from .._code.watching import count_as_users
from .._contracts.manipulation import Edit, outside_name
from .._contracts.source import LocatedSource
from .._contracts.task import Trial, stored_spec, training_spec, truth_of


def model_key(trial: Trial, source: LocatedSource) -> str:
    """No version is in it, since a model outlives an upgrade and is certified again.

    The built-in specs' code is covered by their `kind` and `revision`. Other code is covered by its digest.
    """
    settings = digest("model", training_spec(trial), source.info.name, source.info.digest)
    outside = [*outside_code(trial.data, trial.recipe), *_reader_code(source)]
    return digest(settings, outside) if outside else settings


def trial_key(trial: Trial, source: LocatedSource, weights: str, device: str, state: str) -> str:
    """Of one model on its data, here and now. The names that only tables read are not in it.

    `state` is the trial's `code_state` at the start of the run.
    """
    specs = trial.data, trial.recipe, truth_of(trial)
    return digest(
        package_digest(),
        [(type(spec).__name__, spec.as_json()) for spec in specs],
        [*outside_code(*specs), state],
        [trial.labelling, trial.bar, trial.pair is not None],
        [(each.info.name, each.info.digest, each.content) for each in (source, *source.companions)],
        [*_reader_code(source)],
        weights,
        device,
    )


def truth_key(trial_keys: Sequence[str]) -> str:
    """Of the evidence for one model, or for twins."""
    return digest("truth", trial_keys)


def shipped_key(twins: Sequence[Trial], model_keys: Sequence[str], weights: Sequence[str]) -> str:
    """Of the evidence that ships with reference models. The spot check covers the code, the device and the copy."""
    models = [
        (key, own, trial.labelling, trial.bar, stored_spec(trial).get("truth"))
        for trial, key, own in zip(twins, model_keys, weights, strict=True)
    ]
    return digest("shipped truth", models, [*outside_code(*map(truth_of, twins))])


def outside_code(*specs: Spec) -> Iterator[str]:
    """Digests of the code behind some specs, where it is neither ours nor already in their fields."""
    for spec in _with_nested(specs):
        yield from map(class_digest, outside_classes(type(spec)))
        if isinstance(spec, Edit) and spec.code is None and (name := outside_name(spec.name)):
            yield OwnCode(name).pin(Path())[1]


def code_state(trial: Trial) -> str:
    """Where the trial's own code lies, since it may read what lies beside it; and the values that its modules hold."""
    files = {file for kind in own_classes(trial) for file in class_files(kind)}
    return digest(module_values(files), [OwnCode(name).pin(Path())[0] for name in _own_edits(trial)])


def users_files(trial: Trial) -> set[Path]:
    """The source files of the trial's classes and manipulations that are not ours."""
    files = {file for name in _own_edits(trial) for file in files_of(name)}
    for kind in own_classes(trial):
        count_as_users(kind.__module__)
        files |= class_files(kind)
    return files


def is_known_by_its_spec(trial: Trial, source: LocatedSource) -> bool:
    """Whether it has manipulations of a user's, and its stored spec holds the digests of all its code."""
    return bool(_own_edits(trial)) and not any([*outside_code(trial.data, trial.recipe), *_reader_code(source)])


def own_classes(trial: Trial) -> list[type]:
    specs = _with_nested((trial.data, trial.recipe, truth_of(trial)))
    return [kind for spec in specs for kind in outside_classes(type(spec))]


def _own_edits(trial: Trial) -> list[str]:
    names = (outside_name(spec.name) for spec in _with_nested([trial.data]) if isinstance(spec, Edit))
    return sorted(set(filter(None, names)))


def _reader_code(source: LocatedSource) -> Iterator[str]:
    for each in (source, *source.companions):
        yield from registered_code("source", each.info.name)


def _with_nested(fields: Any) -> Iterator[Spec]:
    """Each spec among some fields' values, and then those among its own."""
    for value in fields:
        if isinstance(value, Spec):
            yield value
            yield from _with_nested(vars(value).values())
        elif isinstance(value, dict | tuple | list):
            yield from _with_nested(value.values() if isinstance(value, dict) else value)
