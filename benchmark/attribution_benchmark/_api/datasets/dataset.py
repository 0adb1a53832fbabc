"""A semi-natural dataset, as torch Datasets, as a Hugging Face DatasetDict and as files."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, get_args

import cloudpickle
import torch.utils.data

from ..._base import registry
from ..._base.errors import BenchmarkError
from ..._contracts.dataset import DatasetBuilder, DatasetRow, DatasetSettings, RelabelledData
from ..._contracts.examples import Split, chunks
from ..._engine.plan.jobs import Job
from .saving import description_files, writing_into

if TYPE_CHECKING:
    import datasets

_BATCH = 32
_OWN_TERMS = "These data are derived from your own, and are under the same terms."


@dataclass(frozen=True, eq=False, repr=False)
class DatasetSplit(torch.utils.data.Dataset[dict[str, Any]]):
    """One split. The manipulation is applied when an item is read, and gives the same item every time."""

    builder: DatasetBuilder
    data: RelabelledData
    name: Split
    labelling: int

    def __len__(self) -> int:
        return self.data.size(self.name)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[SupportsIndex]) -> list[dict[str, Any]]:
        """Make a whole batch at once, which a DataLoader prefers."""
        # Indexing a range resolves a negative index, and raises IndexError for one that is out of bounds.
        positions = range(len(self))
        rows = self.rows([positions[operator.index(index)] for index in indices])
        return [_item(row, *self.builder.for_torch(row)) for row in rows]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for indices in self.batches():
            yield from self.__getitems__(indices)

    def __repr__(self) -> str:
        return f"<The {self.name} split: {len(self):,} inputs>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A DataLoader may pickle this for each worker, and plain pickle refuses a user's module or lambda.
        return _unpickled, (cloudpickle.dumps((self.builder, self.data, self.name, self.labelling)),)

    def batches(self) -> list[Sequence[int]]:
        return chunks(range(len(self)), _BATCH)

    def rows(self, indices: Sequence[int]) -> list[DatasetRow]:
        examples = self.data.examples(self.name, indices, self.labelling)
        original_labels = self.data.original_labels(self.name)
        rows = []
        for position, index in enumerate(indices):
            content = examples.content[position]
            region = examples.regions[position]
            rows.append(DatasetRow(content, region, examples.labels[position], int(original_labels[index])))
        return rows

    def all_rows(self) -> Iterator[DatasetRow]:
        for indices in self.batches():
            yield from self.rows(indices)


def _unpickled(content: bytes) -> DatasetSplit:
    return DatasetSplit(*cloudpickle.loads(content))


def _item(row: DatasetRow, content: Any, region: Any) -> dict[str, Any]:
    return {"input": content, "label": row.label, "original_label": row.original_label, "region": region}


class Dataset(Mapping[str, DatasetSplit]):
    """The splits "train", "validation" and "test", each a torch Dataset. `benchmark.build_dataset` makes one.

    An item is a dictionary of "input", "label", "original_label" and "region", which is the effective region.
    An image is a float32 tensor (3, H, W) from 0 to 1, with a boolean tensor (H, W) as its region. A text is a list of
    words, with a list of booleans. A row of Circles or Windmill is a float32 tensor, with a boolean for each feature.
    """

    def __init__(self, builder: DatasetBuilder, settings: DatasetSettings, job: Job, data: RelabelledData) -> None:
        self._builder = builder
        self._settings = settings
        self._data = data
        self._source = job.source
        self._modality = job.task.modality
        self._trial = job.trials[0]
        self._splits = {name: DatasetSplit(builder, data, name, self._trial.labelling) for name in get_args(Split)}

    @property
    def accuracy_bound(self) -> float:
        """The paper's p*: the highest expected test accuracy of a model that does not use the effective region."""
        bound = self._trial.data.natural_accuracy(self._trial.labelling)
        assert bound is not None
        return bound

    @property
    def num_classes(self) -> int:
        """The number of classes. Labels count from 0."""
        return self._data.classes(self._trial.labelling)

    @property
    def terms(self) -> str:
        """Whose data these are, and how they may be used."""
        return registry.load("source", self._source.info.name).terms or _OWN_TERMS

    def to_huggingface(self) -> datasets.DatasetDict:
        """Return the splits as a `datasets.DatasetDict`, in memory. Images and masks have the feature `Image`."""
        import datasets

        content, region = self._builder.huggingface_features()
        label = datasets.ClassLabel(num_classes=self.num_classes)
        features = datasets.Features({"input": content, "label": label, "original_label": label, "region": region})
        converted = datasets.DatasetDict()
        for name, split in self._splits.items():
            pieces = []
            for indices in split.batches():
                items = [_item(row, *self._builder.for_huggingface(row)) for row in split.rows(indices)]
                pieces.append(datasets.Dataset.from_list(items, features))
            info = datasets.DatasetInfo(description=self._summary(), license=self.terms, features=features)
            converted[name] = datasets.concatenate_datasets(pieces, info, datasets.NamedSplit(name))
        return converted

    def save(self, folder: str | Path) -> Path:
        """Write ordinary files into a new or empty folder, with a README that states the terms of use."""
        folder = Path(folder).expanduser()
        rows = {name: split.all_rows() for name, split in self._splits.items()}
        with writing_into(folder) as unfinished:
            self._builder.write(unfinished, rows, self.num_classes)
            descriptions = description_files(self._record(), self._summary(), self._builder.layout)
            for name, text in descriptions.items():
                (unfinished / name).write_text(text, encoding="utf-8")
        return folder

    def __getitem__(self, name: str) -> DatasetSplit:
        if name not in self._splits:
            raise _UnknownSplit(f"A dataset has the splits {', '.join(self._splits)}, and none called {name!r}.")
        return self._splits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._splits)

    def __len__(self) -> int:
        return len(self._splits)

    def __repr__(self) -> str:
        return f"<Dataset: {self._summary()}>"

    def _summary(self) -> str:
        sizes = ", ".join(f"{len(split):,} {name}" for name, split in self._splits.items())
        return (
            f"{self._settings.source} with {self._trial.manipulation}; {sizes}; "
            f"{self.num_classes} classes; p* = {self.accuracy_bound:.4g}"
        )

    def _record(self) -> dict[str, Any]:
        """Return what dataset.json holds."""
        return {
            "format": "dataset",
            "format_version": 1,
            "source": self._source.info.model_dump(include={"name", "description", "digest"}),
            "settings": _without_paths(self._settings.model_dump(mode="json", exclude_none=True)),
            "num_classes": self.num_classes,
            "accuracy_bound": self.accuracy_bound,
            "sizes": {name: len(split) for name, split in self._splits.items()},
            "terms": self.terms,
        }


class _UnknownSplit(BenchmarkError, KeyError):
    """A dataset has no split of that name. It is also a KeyError, which a Mapping's `in` and `get` need."""


def _without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Keep only the file's name of a user's manipulation, since people share a saved dataset."""
    if "manipulation" in settings:
        manipulation = settings["manipulation"]
        for table in (manipulation, *manipulation.get("edits", ())):
            table["name"] = Path(table["name"]).name
    return settings
