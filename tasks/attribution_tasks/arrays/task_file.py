"""Tasks on tables and series: the ready-made ones, and those from a user's TOML file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, Labelling, Spec, derive_seed
from attribution_benchmark.protocol import ManipulationTable, OwnCode, Task, TaskFile, Trial

from ..shared.task_files import TrialSetup, trials_in
from .data import ArrayData
from .models import ArrayRecipe
from .sources import Roles

ReadyMade = Mapping[str, Callable[[int], Sequence[Edit]]]
"""For each name, the two classes' edits, given a number that picks their columns or channel."""


class ModelTable(Spec):
    name: str | None = None
    hidden: int | None = None


def ready_made_trials(edits: ReadyMade, recipe: ArrayRecipe, seeds: Sequence[int]) -> tuple[Trial, ...]:
    trials = []
    for seed in seeds:
        for name, make in edits.items():
            data_seed = derive_seed(name, seed)
            labelling = Labelling.one_edit_a_class(*make(data_seed))
            data = ArrayData(seed=data_seed, form=recipe.form, labellings=(labelling,))
            trials.append(Trial(name=f"{name}-{seed}", manipulation=name, data=data, recipe=recipe))
    return tuple(trials)


def array_task(content: TaskFile, file: Path, modality: str, ready_made: ReadyMade, usual: ArrayRecipe) -> Task:
    content.refuse("text_column", "fit")
    source = content.source
    recipe = _recipe(content, file, usual)
    if content.votes:
        raise BenchmarkError("votes are for images and texts.")
    if source.classes and not source.label_column:
        raise BenchmarkError("source.classes needs source.label_column.")
    roles = Roles(label=source.label_column, group=source.group, ignore=tuple(source.ignore))
    size: dict[str, Any] = {"train_size": source.train_size} if source.train_size else {}

    def set_up(table: ManipulationTable, name: str, seed: int) -> TrialSetup:
        data_seed = derive_seed(name, seed)
        labelling = content.labelling(_edits(file, table, ready_made, data_seed), table.choice)
        data = ArrayData(
            seed=data_seed,
            form=usual.form,
            labellings=(labelling,),
            roles=roles,
            classes=source.natural_classes,
            **size,
        )
        return TrialSetup(data, recipe)

    return content.task(file, modality, trials_in(content, ready_made, set_up), {})


def _edits(file: Path, table: ManipulationTable, ready_made: ReadyMade, number: int) -> Sequence[Edit]:
    if table.edits:
        return [edit_table.edit(file) for edit_table in table.edits]
    if table.name not in ready_made or table.model_extra:
        raise BenchmarkError(
            f"{table.name}: list its `edits`, one per class, or name one of {', '.join(ready_made)} alone."
        )
    return ready_made[table.name](number)


def _recipe(content: TaskFile, file: Path, usual: ArrayRecipe) -> ArrayRecipe:
    model = ModelTable.parse(content.model, "model")
    settings = dict(usual)
    settings |= content.training.model_dump(exclude_none=True)
    settings |= model.model_dump(include={"hidden"}, exclude_none=True)
    if model.name:
        if not OwnCode.is_named_by(model.name):
            raise BenchmarkError("model.name is file.py:factory. Leave it out for the built-in model.")
        settings["factory"], settings["code"] = OwnCode(model.name).pin(file.parent)
    return ArrayRecipe.parse(settings)
