"""The scores of a trial's inputs. They are held and stored as columns, and can be read as rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, RootModel

from .._base.spec import Spec

T = TypeVar("T")
Column: TypeAlias = Annotated[Annotated[list[T], Field(fail_fast=True)] | T, Field(union_mode="left_to_right")]
"""As it is stored: a value for each sample, or one value for all of them."""


class SampleScore(Spec):
    index: int
    label: int
    predicted: int
    edited: bool
    degenerate: bool
    unit: str | None = None
    """Its unit of evidence, where that is not its trial's."""
    metrics: dict[str, float]
    chance: dict[str, float]


@dataclass(frozen=True, slots=True, eq=False)
class MetricColumns:
    """Some metrics' values on some samples."""

    names: tuple[str, ...]
    values: NDArray[np.float64]
    """(metrics, samples). A value is NaN where its metric does not apply."""

    @classmethod
    def parse(cls, stored: Mapping[str, Any], count: int) -> Self:
        columns = {}
        for name, column in stored.items():
            if type(column) is list:
                columns[name] = column
            elif column is not None:
                columns[name] = [column] * count
        if any(len(column) != count for column in columns.values()):
            raise ValueError("each metric must have a value for each sample")
        values = np.array(list(columns.values()), dtype=float).reshape(len(columns), count)
        return cls(_shared(tuple(columns)), values)

    def as_stored(self) -> dict[str, Any]:
        stored = {}
        for name, column in zip(self.names, self.values.tolist(), strict=True):
            stored[name] = _shortened([None if math.isnan(value) else value for value in column])
        return stored

    def select(self, names: tuple[str, ...]) -> NDArray[np.float64]:
        """Return a row for each of `names`. It is NaN for a metric that these samples lack."""
        if names == self.names:
            return self.values
        positions, is_missing = _positions(self.names, names)
        if not self.names:
            return np.full((len(names), self.values.shape[1]), np.nan)
        selected = self.values.take(positions, axis=0)
        if is_missing:
            selected[is_missing] = np.nan
        return selected

    def of_sample(self, position: int) -> dict[str, float]:
        values = zip(self.names, self.values[:, position].tolist(), strict=True)
        return {name: value for name, value in values if not math.isnan(value)}

    def with_copies(self, sources: Mapping[str, str]) -> Self:
        """Return the columns with each key of `sources` as a copy of the metric that it maps to."""
        columns = dict(zip(self.names, self.values, strict=True))
        columns |= {name: columns[source] for name, source in sources.items() if source in columns}
        values = np.array(list(columns.values())).reshape(len(columns), self.values.shape[1])
        return type(self)(_shared(tuple(columns)), values)


@lru_cache(maxsize=1024)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return an equal tuple that is already in memory. A leaderboard has thousands of trials with the same metrics."""
    return names


@lru_cache(maxsize=1024)
def _positions(names: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[NDArray[np.intp], list[int]]:
    """Return where each wanted name is among `names`, and the positions in `wanted` of those that are not."""
    positions = {name: position for position, name in enumerate(names)}
    missing = [position for position, name in enumerate(wanted) if name not in positions]
    return np.array([positions.get(name, 0) for name in wanted], dtype=np.intp), missing


class _StoredColumns(Spec):
    index: Annotated[list[int], Field(fail_fast=True)]
    label: Column[int]
    predicted: Column[int]
    edited: Column[bool]
    degenerate: Column[bool]
    unit: Column[str | None] = None
    metrics: dict[str, Column[float | None]]
    chance: dict[str, Column[float | None]]


_StoredRows = RootModel[Annotated[list[SampleScore], Field(fail_fast=True)]]


@dataclass(frozen=True, slots=True, eq=False)
class SampleTable(Sequence[SampleScore]):
    """A trial's samples. Its lists have an entry for each."""

    indices: list[int]
    labels: list[int]
    predicted: list[int]
    edited: list[bool]
    degenerate: list[bool]
    units: list[str | None]
    metrics: MetricColumns
    chance: MetricColumns

    @classmethod
    def of(cls, samples: Iterable[SampleScore]) -> Self:
        rows = list(samples)
        return cls(
            indices=[row.index for row in rows],
            labels=[row.label for row in rows],
            predicted=[row.predicted for row in rows],
            edited=[row.edited for row in rows],
            degenerate=[row.degenerate for row in rows],
            units=[row.unit for row in rows],
            metrics=_as_columns([row.metrics for row in rows]),
            chance=_as_columns([row.chance for row in rows]),
        )

    @classmethod
    def parse(cls, stored: Any) -> Self:
        """Make one from stored columns, or from rows."""
        if isinstance(stored, cls):
            return stored
        if not isinstance(stored, dict):
            return cls.of(_StoredRows.model_validate(stored).root)
        if not isinstance(stored.get("index"), list) or not stored["index"]:
            raise ValueError("the column index must list the samples")
        columns = _StoredColumns.model_validate(stored)
        count = len(columns.index)
        return cls(
            indices=columns.index,
            labels=_in_full(columns.label, count),
            predicted=_in_full(columns.predicted, count),
            edited=_in_full(columns.edited, count),
            degenerate=_in_full(columns.degenerate, count),
            units=_in_full(columns.unit, count),
            metrics=MetricColumns.parse(columns.metrics, count),
            chance=MetricColumns.parse(columns.chance, count),
        )

    def as_stored(self) -> dict[str, Any]:
        """Return the columns as JSON, which is a fifth of the size of rows: leaderboards keep these files in git."""
        return {
            "index": self.indices,  # always a list, since it gives the number of samples
            "label": _shortened(self.labels),
            "predicted": _shortened(self.predicted),
            "edited": _shortened(self.edited),
            "degenerate": _shortened(self.degenerate),
            "unit": _shortened(self.units),
            "metrics": self.metrics.as_stored(),
            "chance": self.chance.as_stored(),
        }

    def with_copies(self, sources: Mapping[str, str]) -> Self:
        """Return the table with each key of `sources` as a copy of the metric that it maps to."""
        return replace(self, metrics=self.metrics.with_copies(sources), chance=self.chance.with_copies(sources))

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[SampleScore]:
        return map(self._row, range(len(self)))

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return tuple(map(self._row, range(len(self))[position]))
        return self._row(position)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SampleTable) and self.as_stored() == other.as_stored()

    def _row(self, position: int) -> SampleScore:
        return SampleScore(
            index=self.indices[position],
            label=self.labels[position],
            predicted=self.predicted[position],
            edited=self.edited[position],
            degenerate=self.degenerate[position],
            unit=self.units[position],
            metrics=self.metrics.of_sample(position),
            chance=self.chance.of_sample(position),
        )


def _as_columns(rows: Sequence[Mapping[str, float]]) -> MetricColumns:
    names = dict.fromkeys(name for row in rows for name in row)
    return MetricColumns.parse({name: [row.get(name) for row in rows] for name in names}, len(rows))


def _in_full(column: Any, count: int) -> list[Any]:
    if not isinstance(column, list):
        return [column] * count
    if len(column) != count:
        raise ValueError("each column must have a value for each sample")
    return column


def _shortened(column: list[Any]) -> Any:
    """Return a constant column as its one value."""
    is_constant = bool(column) and column.count(column[0]) == len(column)
    return column[0] if is_constant else column
