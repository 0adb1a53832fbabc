"""Dealing natural data into splits, before any label is reassigned or any manipulation is applied."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Protocol, TypeVar

from .._base.errors import BenchmarkError
from .examples import Split

SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "dev": "validation",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


class Item(Protocol):
    @property
    def split(self) -> Split | None:
        """Where the source itself puts it."""

    @property
    def group(self) -> str | None:
        """A patient, say. A group is never divided between splits."""


_Item = TypeVar("_Item", bound=Item)


def natural_classes(present: Collection[str], wanted: Sequence[Sequence[str]] | None, count: int) -> dict[str, int]:
    """Give each category of a source, such as a species, its class. If none are `wanted`, all do, dealt in turn."""
    if wanted is None:
        return {category: position % count for position, category in enumerate(sorted(present))}
    classes: dict[str, int] = {}
    for label, names in enumerate(wanted):
        if not names:
            raise BenchmarkError(f"Class {label} is empty. Give it at least one name.")
        for name in names:
            if name not in present:
                raise BenchmarkError.unknown("class", name, sorted(present)[:50])
            if classes.setdefault(name, label) != label:
                raise BenchmarkError(f"Classes {classes[name]} and {label} both hold {name!r}. Leave it out of one.")
    return classes


def deal(items: Sequence[_Item], test: int, validation: int) -> dict[Split, list[_Item]]:
    """Shuffle items into the three splits, before any label is reassigned.

    An item's `split` is where its source puts it, or None. Splits that the source lacks are carved out, with
    at most `test` and `validation` items. Items that share a `group`, such as a patient, stay together.
    """
    shuffled = list(items)
    random.Random(0).shuffle(shuffled)
    splits: dict[Split, list[_Item]] = {"train": [], "validation": [], "test": []}
    homes: dict[str, Split] = {}
    for item in shuffled:
        split = item.split or "train"
        splits[split].append(item)
        if item.group is not None:
            home = homes.setdefault(item.group, split)
            if home != split:
                raise BenchmarkError(f"The group {item.group!r} is in both the {home} and the {split} split.")
    if not splits["test"]:
        # A missing validation split is carved out of the test split below, so leave room for it.
        wanted = test if splits["validation"] else test + validation
        size = min(wanted, len(splits["train"]) * 2 // 5)
        splits["test"], splits["train"] = _carve(splits["train"], size)
    if not splits["validation"]:
        size = min(validation, len(splits["test"]) * validation // (test + validation))
        splits["validation"], splits["test"] = _carve(splits["test"], size)
    return splits


def _carve(items: list[_Item], size: int) -> tuple[list[_Item], list[_Item]]:
    """Take whole groups until there are `size` items. Return those items, and the rest."""
    groups: dict[object, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        group = position if item.group is None else item.group
        groups[group].append(position)
    taken: set[int] = set()
    for members in groups.values():
        if len(taken) >= size:
            break
        taken.update(members)
    carved = [items[position] for position in sorted(taken)]
    rest = [item for position, item in enumerate(items) if position not in taken]
    return carved, rest
