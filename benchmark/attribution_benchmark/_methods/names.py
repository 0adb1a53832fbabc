"""Which names of methods count as the same, and which are taken."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

from .._base import registry
from .._base.errors import BenchmarkError


def base_name(row_name: str) -> str:
    """Return a row's name without its parameters, normalised so that names that read the same are equal.

    The parameters may be in brackets, or in parentheses as tables print them.
    """
    normalised = unicodedata.normalize("NFKC", row_name)
    # Category Cf holds the invisible formatting characters, such as the zero-width space.
    visible = "".join(character for character in normalised if unicodedata.category(character) != "Cf")
    name = re.split(r"\[|\((?=\w+=)", visible)[0]
    return " ".join(name.split()).casefold()


@cache
def built_in_papers() -> dict[str, dict[str, Any]]:
    """Return, for each built-in, what can be known without importing it, such as the `title` that tables print."""
    return tomllib.loads(files("attribution_methods").joinpath("papers.toml").read_text(encoding="utf-8"))


def reserved_names() -> dict[str, str]:
    """Return the names that only an installed method or control, or a table's last row, may have, by base name.

    The titles under which tables show the built-ins are among them.
    """
    names = [*registry.entries("method"), *registry.entries("control"), "chance"]
    reserved: dict[str, str] = {}
    for name in names:
        if base_name(name) in reserved:
            raise BenchmarkError(f"Two installed methods or controls are called {name!r}. Rename or uninstall one.")
        reserved[base_name(name)] = name
    titles = {base_name(paper["title"]): name for name, paper in built_in_papers().items()}
    return titles | reserved
