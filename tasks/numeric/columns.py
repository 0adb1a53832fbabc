"""Reading a table of numbers, and setting aside the columns that are not inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from attribution_benchmark import BenchmarkError

from ..reading.delimited import column, plain
from ..reading.files import InputFile
from ..reading.numbers import Table, read_table
from .sources import Roles

_ROW_NAMES = ("", "id", "index", "unnamed: 0")


@dataclass(frozen=True)
class Columns:
    table: Table
    inputs: Sequence[str]
    """The columns that are left."""
    labels: Sequence[str] | None
    groups: Sequence[str] | None
    notes: list[str]


def read_columns(
    file: InputFile, roles: Roles, expected: Collection[str] = (), as_text: Collection[str] = ()
) -> Columns:
    named = [name for name in (roles.label, roles.group, *roles.ignore) if name]
    table = read_table(file, [*expected, *named], {*as_text, *_ROW_NAMES, *map(plain, named)})
    present = list(table.columns)
    aside = {column(file, present, name) for name in named}
    inputs = [name for name in present if name not in aside and plain(name) not in _ROW_NAMES]
    notes = [f"Only its first {len(table.lines):,} rows are read."] if table.cut else []
    labels, groups = (
        _filled(table, column(file, present, name)) if name else None for name in (roles.label, roles.group)
    )
    return Columns(table, inputs, labels, groups, notes)


def _filled(table: Table, name: str) -> Sequence[str]:
    cells = table.columns[name]
    if "" in cells:
        raise BenchmarkError(f"{table.file}, line {table.lines[cells.index('')]}: {name!r} is empty.")
    return cells
