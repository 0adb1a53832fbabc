"""What the runner knows of a method. A built-in's is cached, so that a repeated command need not import it."""

import json
import numbers
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from .._base import registry
from .._base.files import digest, file_digest
from .._code.dependencies import dependencies, package_digest
from .._code.importing import digest_as_run
from .._contracts.method import Declaration, declaration_of
from .._contracts.modality import modality_named
from .._contracts.model import CAPABILITIES, with_implied
from .._store.disclosure import WITHHELD, secrets_in
from .._store.entries import Entry
from .._store.records import MethodInfo
from .binding import bind, load, load_module
from .reference import BUDGET, Reference


class Description(Entry):
    section = "index"
    info: MethodInfo
    modalities: tuple[str, ...] | None
    requires: tuple[str, ...]
    files: dict[str, str]
    """Its source files, with their digests."""
    settings: str = ""
    """The digest of its parameters, of which `info` withholds any secret."""
    secrets: tuple[str, ...] = Field(default=(), exclude=True, repr=False)
    """Those among its parameters, to be taken out of any error that it raises. They are never stored."""
    parallel: bool = False
    """Whether it may run in several processes at once."""
    black_box: bool = False
    """Whether it only calls the model, and takes no gradients."""

    def unsuited_to(self, modality: str, provides: frozenset[str]) -> str | None:
        """Return why the method cannot run on this modality with a model that `provides` these, or None if it can."""
        if self.modalities is not None and modality not in self.modalities:
            if not self.info.control:
                return f"it is for {' and '.join(self.modalities) or 'other'} tasks"
            if self.info.name not in modality_named(modality).controls:
                return f"it is not a control for {modality} tasks"
        provides = with_implied(provides)
        missing = [CAPABILITIES.get(need, need) for need in self.requires if need not in provides]
        return f"it needs a model with {' and '.join(missing)}" if missing else None


def description_key(reference: Reference) -> str:
    """Return the cache key of a built-in's description."""
    return digest(
        reference.name, reference.parameters, reference.offered_budget, package_digest(), __file__, sys.prefix
    )


def describe(reference: Reference) -> Description:
    if reference.maps:
        return _describe_maps(reference, reference.maps)
    before = set(sys.modules)
    target = load(reference)
    binding = bind(target, reference)
    declared = declaration_of(target) or Declaration()
    if BUDGET in binding.parameters:
        reference = reference.sized()

    files: set[Path] = set()
    libraries = {"numpy", "torch"}
    code = None
    if reference.given is None:
        loaded = []
        if not reference.built_in:
            loaded = [sys.modules[name] for name in set(sys.modules) - before]
        files, imported = dependencies(load_module(reference), loaded)
        libraries |= imported
    contents = {str(file): digest_as_run(file) for file in sorted(files)}
    if reference.built_in:
        code = digest("built-in", reference.name, declared.version)
    elif contents:
        named_contents = sorted((Path(file).name, content) for file, content in contents.items())
        entry = reference.file.name if reference.file else reference.module
        code = digest(named_contents, entry, reference.attribute)
    recorded = {name: _recordable(value) for name, value in binding.parameters.items()}
    info = MethodInfo(
        name=reference.name if reference.registered else declared.name or reference.name,
        arguments=reference.arguments(),
        control=reference.control,
        parameters=_as_stored(binding.parameters),
        version=declared.version,
        citation=declared.citation,
        code=code,
        libraries={name: registry.installed_version(name) for name in sorted(libraries)},
    )
    requires = (*declared.requires, *binding.requires)
    return Description(
        info=info,
        modalities=declared.modalities,
        requires=requires,
        files=contents,
        settings=digest(recorded),
        secrets=_secrets(binding.parameters),
        parallel=reference.built_in or declared.parallel,
        black_box=declared.black_box,
    )


def bare_description(reference: Reference, *, code: str | None = None, supplied: bool = False) -> Description:
    """Describe a method that declares nothing: supplied maps, or one that could not be loaded."""
    info = MethodInfo(
        name=reference.name,
        arguments=reference.arguments(),
        control=False,
        parameters=_as_stored(reference.parameters),
        version=None,
        citation=None,
        code=code,
        libraries={},
        supplied=supplied,
    )
    return Description(info=info, modalities=None, requires=(), files={}, secrets=_secrets(reference.parameters))


def _describe_maps(reference: Reference, folder: Path) -> Description:
    files = {file.relative_to(folder).as_posix(): file_digest(file) for file in folder.glob("*/*/maps.npz")}
    return bare_description(reference, code=digest(files), supplied=True)


def _as_stored(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: WITHHELD if secrets_in(name, value) else _recordable(value) for name, value in parameters.items()}


def _secrets(parameters: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(secrets_in("", dict(parameters)))


def _recordable(value: Any) -> Any:
    """Return a parameter's value as results record it.

    A default that JSON cannot hold is recorded by its type: the code's digest covers its value.
    """
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=_as_a_number))
    except (TypeError, ValueError):
        return f"<{type(value).__name__}>"


def _as_a_number(value: Any) -> int | float:
    """Convert one of NumPy's numbers, which JSON does not know."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{type(value).__name__} is not a number")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


@dataclass(frozen=True)
class CheckResult:
    """What `benchmark check` finds on one probe."""

    faults: Sequence[str]
    warnings: Sequence[str] = ()
    seconds: float | None = None
    """For each sample."""
