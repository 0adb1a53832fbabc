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
    """Without its parameters, in brackets or as tables print them, and as a reader would take it."""
    seen = "".join(each for each in unicodedata.normalize("NFKC", row_name) if unicodedata.category(each) != "Cf")
    return " ".join(re.split(r"\[|\((?=\w+=)", seen)[0].split()).casefold()


@cache
def built_in_papers() -> dict[str, dict[str, Any]]:
    """For each built-in, what can be known without importing it, such as the `title` that tables print."""
    return tomllib.loads(files("attribution_methods").joinpath("papers.toml").read_text(encoding="utf-8"))


def reserved_names() -> dict[str, str]:
    """The names that only an installed method or control, or a table's last row, may have; by their base name.

    The titles under which tables show the built-ins are among them.
    """
    names = [*registry.entries("method"), *registry.entries("control"), "chance"]
    reserved: dict[str, str] = {}
    for name in names:
        if base_name(name) in reserved:
            raise BenchmarkError(f"Two installed methods or controls are called {name!r}. Rename or uninstall one.")
        reserved[base_name(name)] = name
    return {base_name(paper["title"]): name for name, paper in built_in_papers().items()} | reserved
