"""What the runner knows of a method. It is cached, so that a repeated command imports no method."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from .._core.digests import digest, file_digest
from .._core.method import Declaration, declaration_of
from .._core.records import MethodInfo
from .._core.registry import installed_version
from .._core.store import Entry
from .binding import bind
from .code import dependencies
from .loading import load, load_module
from .reference import Reference


class Description(Entry):
    section = "index"
    info: MethodInfo
    modalities: tuple[str, ...]
    requires: tuple[str, ...]
    files: dict[str, str]

    def is_current(self) -> bool:
        return all(
            Path(file).is_file() and file_digest(Path(file)) == content for file, content in self.files.items()
        ) and all(installed_version(name) == version for name, version in self.info.libraries.items())

    def unsuited_to(self, modality: str, provides: frozenset[str]) -> str | None:
        if modality not in self.modalities:
            return f"it is for {' and '.join(self.modalities)} tasks"
        missing = [_NEEDS.get(need, need) for need in self.requires if need not in provides]
        return f"it needs a model with {' and '.join(missing)}" if missing else None


_NEEDS = {
    "layer": "a convolutional feature layer",
    "relu-only": "no non-linearity but ReLU modules, each used once",
    "rationale": "a rationale",
}


def description_key(reference: Reference) -> str:
    # What an import finds depends on the environment, and for a user's module on the working folder.
    places = [] if reference.built_in else [*sys.path, str(reference.folder)]
    target = [reference.name, str(reference.file), reference.module, reference.attribute]
    return digest(target, reference.parameters, places, __file__, sys.prefix)


def describe(reference: Reference) -> Description:
    before = set(sys.modules)
    target = load(reference)
    binding = bind(target, reference)
    declared = declaration_of(target) or Declaration()

    files: set[Path] = set()
    libraries = {"numpy", "torch"}
    code = None
    if reference.given is None:
        loaded = [] if reference.built_in else [sys.modules[name] for name in set(sys.modules) - before]
        files, imported = dependencies(load_module(reference), loaded)
        libraries |= imported
        # A parameter may name a file, such as an explainer's weights.
        named = [value for value in binding.parameters.values() if isinstance(value, str)]
        files |= {Path(value).resolve() for value in named if os.path.isfile(value)}  # noqa: PTH113 (never raises)
    contents = {str(file): file_digest(file) for file in sorted(files)}
    if contents:
        named_contents = sorted((Path(file).name, content) for file, content in contents.items())
        entry = reference.file.name if reference.file else reference.module
        code = digest(named_contents, entry, reference.attribute)
    info = MethodInfo(
        label=reference.label(declared.name),
        control=reference.control,
        parameters={name: _recordable(value) for name, value in binding.parameters.items()},
        version=declared.version,
        citation=declared.citation,
        code=code,
        libraries={name: installed_version(name) for name in sorted(libraries)},
    )
    requires = (*declared.requires, *binding.requires)
    return Description(info=info, modalities=declared.modalities, requires=requires, files=contents)


def _recordable(value: Any) -> Any:
    """A default that JSON cannot hold is recorded by its type: the code's digest covers its value."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        return f"<{type(value).__name__}>"
