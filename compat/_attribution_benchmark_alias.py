"""Makes `benchmark`, and every path under it, another name for `attribution_benchmark`.

Both names give the very same modules. The lime package installs an empty top-level `benchmark` too, which
would hide benchmark.py, so a .pth file imports this when Python starts. It therefore imports next to nothing.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_ALIAS, _NAME = "benchmark", "attribution_benchmark"


class _AliasImporter:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, _, rest = name.partition(".")
        if top != _ALIAS or rest == "__main__":
            return None
        if not rest:
            return ModuleSpec(name, self, is_package=True) if _finds_limes_package() else None  # type: ignore[arg-type]
        if getattr(sys.modules.get(_ALIAS), "__name__", None) != _NAME:  # a user's own package of that name
            return None
        from importlib.util import find_spec

        return ModuleSpec(name, self) if find_spec(f"{_NAME}.{rest}") else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NAME + module.__name__.removeprefix(_ALIAS))


def _finds_limes_package() -> bool:
    found = PathFinder.find_spec(_ALIAS)
    folders = (found and found.submodule_search_locations) or ()
    return any(os.path.isfile(os.path.join(folder, "text_perf.py")) for folder in folders)  # noqa: PTH113, PTH118


sys.meta_path.insert(0, _AliasImporter())
