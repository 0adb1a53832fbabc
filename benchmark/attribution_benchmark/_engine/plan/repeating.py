"""The options that would make a job again. They hold no path to data, and no secret."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._methods.reference import with_parameters
from ..._store.disclosure import WITHHELD, secrets_in

Option = tuple[str, ...]


def model_option(model: Any, settings: Mapping[str, Any]) -> Option:
    """Return `--model` with all its settings in brackets. A model that was given as an object gets a placeholder."""
    name = "MODEL.py:BUILD"
    if isinstance(model, str | Path):
        name, in_brackets = with_parameters(str(model).strip(), "Model")
        settings = {**settings, **in_brackets}
    written = [f"{key}={_literal(key, value)}" for key, value in settings.items()]
    return "--model", f"{name}[{','.join(written)}]" if written else name


def _literal(key: str, value: Any) -> str:
    """Write a value so that `with_parameters` reads it back."""
    if secrets_in(key, value):
        return WITHHELD
    if isinstance(value, Path):
        value = str(value)
    if isinstance(value, str) and value.isidentifier() and with_parameters(f"m[k={value}]", "Model")[1]["k"] == value:
        return value
    return repr(value)


def plain_options(values: Mapping[str, Any]) -> list[Option]:
    """Return an option for each value that is not None, by its name in Python."""
    options: list[Option] = []
    for name, value in values.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            options.append((f"--{flag}" if value else f"--no-{flag}",))
        elif value is not None:
            options.append((f"--{flag}", str(value)))
    return options
