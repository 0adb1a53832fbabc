"""Modified rows and series, made on demand: reassign each label, then make the edit that carries it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import (
    Edit,
    Examples,
    LabelledData,
    Labelling,
    LocatedSource,
    ModifiedData,
    Progress,
    Split,
    deal,
    derive_seed,
    generator_for,
    natural_classes,
)
from attribution_benchmark.manipulations.arrays import ArrayManipulation, SeriesManipulation, TableManipulation

from ..reading.files import Reading
from .sources import MOST_CATEGORIES, Arrays, Roles

_FEWEST: dict[Split, int] = {"train": 48, "validation": 6, "test": 24}
_HELD_OUT = 1000
_VALIDATION = 200


@dataclass(frozen=True, slots=True)
class _Item:
    row: int
    group: str | None
    split: None = None


@dataclass(frozen=True)
class Pool:
    values: Mapping[Split, NDArray[np.float32]]
    classes: Mapping[Split, Sequence[int]]
    names: Sequence[str]


@lru_cache(maxsize=2)
def load_pool(
    source: LocatedSource,
    roles: Roles,
    wanted: tuple[tuple[str, ...], ...] | None,
    count: int,
    most: int,
    progress: Progress,
) -> Pool:
    """Read the inputs, drop duplicates, deal them into splits, and standardise them by the training split."""
    with progress.bar(f"Reading {source.info.name}", None):
        reading = Reading.of(source)
        arrays: Arrays = source.reader.arrays(source.path, roles, reading)
    labels = arrays.labels or [""] * len(arrays.values)
    classes = natural_classes(set(labels), wanted, count)
    distinct = _distinct_rows(arrays.values)
    items = []
    for row in distinct:
        if labels[row] in classes:
            group = arrays.groups[row] if arrays.groups else None
            items.append(_Item(row, group))
    rows = {}
    for split, dealt in deal(items, _HELD_OUT, _VALIDATION).items():
        rows[split] = [item.row for item in dealt]
    counts = {
        "Duplicates left out": len(labels) - len(distinct),
        "Inputs left out that are of none of the classes": len(distinct) - len(items),
        "Inputs left out past source.train_size": max(len(rows["train"]) - most, 0),
    }
    rows["train"] = rows["train"][:most]
    reading.counts.update(counts)
    if not source.reader.built_in:
        progress.note_once("\n  ".join([f"{source.path.name}: {arrays.notes[0]}", *arrays.notes[1:], *reading.notes()]))
    for split, fewest in _FEWEST.items():
        if len(rows[split]) < fewest:
            raise BenchmarkError(
                f"{source.path} has too few distinct inputs: {len(rows[split])} for the {split} split, which needs "
                f"{fewest}. Give at least 100 in all, and 3,000 if you can."
            )
    training = arrays.values[rows["train"]].reshape(-1, len(arrays.names))
    mean = training.mean(0, dtype=np.float64)
    deviation = training.std(0, dtype=np.float64)
    scale = np.where(deviation > 1e-12 * np.abs(mean), deviation, 1)  # a constant feature is only centred
    values = {}
    split_classes = {}
    for split, members in rows.items():
        values[split] = ((arrays.values[members] - mean) / scale).astype(np.float32)
        split_classes[split] = [classes[labels[row]] for row in members]
    return Pool(values, split_classes, arrays.names)


def _distinct_rows(values: NDArray[Any]) -> list[int]:
    """Return the row in which each distinct input first occurs, in ascending order."""
    first_rows: dict[bytes, int] = {}
    for row, content in enumerate(values):
        first_rows.setdefault(content.tobytes(), row)
    return list(first_rows.values())


def _in_measurements(edit: Edit, rows: NDArray[Any]) -> Edit:
    """Return the edit with its column numbers resolved.

    A number past the last column wraps round among the columns of many values, since one of few may be a label.
    """
    if edit.name not in ("level", "agreement"):
        return edit
    width = rows.shape[-1]
    measured = [column for column in range(width) if len(np.unique(rows[..., column])) > MOST_CATEGORIES]

    def placed(wanted: Any) -> Any:
        if isinstance(wanted, list):
            return [placed(column) for column in wanted]
        if isinstance(wanted, int) and wanted >= width and len(measured) > 1:
            return measured[wanted % len(measured)]
        return wanted

    columns = {key: placed(value) for key, value in edit.parameters.items() if key in ("column", "columns")}
    return edit.model_copy(update={"parameters": edit.parameters | columns})


class ModifiedArrays:
    def __init__(self, pool: Pool, matrices: Labelling, kind: type[ArrayManipulation], seed: int) -> None:
        self._pool = pool
        self._matrices = matrices
        self._seed = seed
        self._manipulations = [kind.load(_in_measurements(edit, pool.values["train"])) for edit in matrices.edits]
        self.shape = pool.values["train"].shape[1:]

    def classes(self, labelling: int) -> int:
        return self._matrices.classes

    def size(self, split: Split) -> int:
        return len(self._pool.values[split])

    def examples(
        self, split: Split, indices: Sequence[int], labelling: int, *, swapped: bool = False, version: int = 0
    ) -> Examples:
        """Return modified inputs. Version 0 is the dataset. Any other draws labels and edits afresh, to train on."""
        seed = derive_seed(self._seed, split, version)
        content = []
        labels = []
        regions = []
        for index in indices:
            rng = generator_for(seed, index)
            shift = self._matrices.shift_for(index) if swapped else 0
            assignment = self._matrices.assign(self._pool.classes[split][index], rng, shift=shift)
            values, region = self._edit(self._pool.values[split][index], assignment.edit, rng)
            content.append(values)
            labels.append(assignment.label)
            regions.append(region)
        names = None if version else [self._feature_names(values) for values in content]
        return Examples(
            content=np.stack(content), labels=labels, edited=[True] * len(labels), regions=regions, names=names
        )

    def _edit(self, natural: NDArray[Any], chosen: int, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the chosen edit's values and the joint region. Every edit is tried, on the same random numbers."""
        state = rng.bit_generator.state
        versions = []
        for manipulation in self._manipulations:
            rng.bit_generator.state = state
            versions.append(manipulation.apply(natural.copy(), rng, self._pool.names))
        values, region = versions[chosen]
        if (values != natural)[~region].any() or not np.isfinite(values).all():
            name = self._matrices.edits[chosen].name
            raise BenchmarkError(
                f"Manipulation {name} changed values outside its region, or made some that are not finite."
            )
        return values.astype(np.float32), np.logical_or.reduce([mask for _, mask in versions])

    def _feature_names(self, values: NDArray[Any]) -> Sequence[str]:
        """Return a row's columns with their values, or a series' channels."""
        if values.ndim > 1:
            return self._pool.names
        return [f"{name}={value:.2f}" for name, value in zip(self._pool.names, values.tolist(), strict=True)]


Form = Literal["table", "series"]


class ArrayData(LabelledData):
    kind: Literal["arrays"] = "arrays"
    revision: Literal[1] = 1
    form: Form
    roles: Roles = Roles()
    classes: tuple[tuple[str, ...], ...] | None = None
    """For each natural class, its values in the label column."""
    train_size: int = 4000

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        (matrices,) = self.labellings
        pool = load_pool(source, self.roles, self.classes, matrices.classes, self.train_size, progress)
        kind = TableManipulation if self.form == "table" else SeriesManipulation
        return ModifiedArrays(pool, matrices, kind, self.seed)
