"""Text tasks from a user's TOML file."""

from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, LocatedSource, Spec, derive_seed
from attribution_benchmark.manipulations.text import TextManipulation
from attribution_benchmark.protocol import ManipulationTable, OwnCode, Task, TaskFile, Trial

from ..shared import hub
from ..votes.catalogue import SCORING, marks_in, recipe_in, votes_trials
from . import votes
from .catalogue import LABELLINGS, OFFLINE, SMALL
from .own import first_texts, in_their_script
from .sources.base import Columns
from .specs import Attention, FineTuned, HeadedAttention, OwnNetwork, TextData, TextRecipe, TextVotes

_READY_MADE = {"article": "article", "shortcut-word": "word", "shortcut-order": "order"}


class ModelTable(Spec):
    name: str = "attention"
    pretrained: bool = True
    vectors: str | None = None
    hidden: int = Field(default=OFFLINE.hidden, ge=1, le=2048)
    cased: bool | None = None
    max_words: int = Field(default=SMALL["max_words"], ge=4, le=10_000)


class _FromFile(Task):
    plants_our_words: bool
    """Whether the file leaves the planted words to us."""

    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        """--text-column overrides the file's column, as --data does its path."""
        trials = self.trials if text_column is None else tuple(_reading(trial, text_column) for trial in self.trials)
        if self.plants_our_words and not source.reader.built_in:
            assert isinstance(trials[0].data, TextData | TextVotes)
            trials = in_their_script(trials, first_texts(source, trials[0].data.columns))
        return self.model_copy(update={"trials": trials})


def _reading(trial: Trial, text_column: str) -> Trial:
    assert isinstance(trial.data, TextData | TextVotes)
    columns = trial.data.columns.model_copy(update={"text": text_column})
    return trial.model_copy(update={"data": trial.data.model_copy(update={"columns": columns})})


def text_task(content: TaskFile, file: Path) -> Task:
    model, source = ModelTable.parse(content.model, "model"), content.source
    content.refuse("fit", "ignore")
    if source.classes and not source.label_column:
        raise BenchmarkError("source.classes needs source.label_column.")
    task = (_votes_task if content.votes else _edits_task)(content, model, file)
    return _FromFile(plants_our_words=not any(table.edits for table in content.manipulations), **dict(task))


def _edits_task(content: TaskFile, model: ModelTable, file: Path) -> Task:
    recipe, companions = _recipe(content, model, file)
    source, cased = content.source, _cased(content, model, file)
    columns = Columns(text=source.text_column, label=source.label_column, group=source.group, cased=cased)
    trials = []
    for seed in content.seeds:
        for table in content.manipulations or [ManipulationTable(name="shortcut-word")]:
            data = TextData(
                seed=derive_seed("text", seed),
                labellings=(content.labelling(_edits(file, table), table.choice),),
                max_words=model.max_words,
                train_size=source.train_size or SMALL["train_size"],
                validation_size=SMALL["validation_size"],
                columns=columns,
                classes=source.natural_classes,
            )
            name = Path(table.name).name
            trials.append(Trial(name=f"{name}-{seed}", manipulation=name, data=data, recipe=recipe, bar=content.bar))
    return content.task(file, "text", trials, companions)


def _votes_task(content: TaskFile, model: ModelTable, file: Path) -> Task:
    from .data import words_of_marks

    source, marks = content.source, marks_in(content, file) or votes.MARKS
    words_of_marks(marks)
    network, companions = _recipe(content.model_copy(update={"training": type(content.training)()}), model, file)
    rate = network.rate if isinstance(network, FineTuned) else votes.RATE
    if isinstance(network, Attention):
        network = HeadedAttention(hidden=network.hidden, random_vectors=network.random_vectors)
    columns = Columns(text=source.text_column, group=source.group, cased=_cased(content, model, file))
    size = source.train_size or SMALL["train_size"]
    data = partial(TextVotes, marks=marks, max_words=model.max_words, train_size=size, columns=columns)
    recipe = recipe_in(content, network, votes.STEPS, rate)
    trials = votes_trials(data, recipe, content.seeds, content.samples, content.bar)
    return content.task(file, "text", trials, companions, **SCORING)


def _cased(content: TaskFile, model: ModelTable, file: Path) -> bool | None:
    """Texts keep their capitals if the file says so, or if the model's tokenizer tells them apart."""
    if model.cased is not None or not model.name.startswith("transformers:"):
        return model.cased or None
    from .models.transformer import is_cased

    return is_cased(_folder(content, model, file)) or None


def _folder(content: TaskFile, model: ModelTable, file: Path) -> Path:
    return hub.model_folder(content.beside(file, model.name.removeprefix("transformers:")))


def _edits(file: Path, table: ManipulationTable) -> list[Edit]:
    if table.edits is None:
        if table.name not in _READY_MADE or table.model_extra:
            raise BenchmarkError(
                f"{table.name}: list its `edits`, one a class, or name one of {', '.join(_READY_MADE)} alone."
            )
        return list(LABELLINGS[_READY_MADE[table.name]][0].edits)
    edits = [each.edit(file) for each in table.edits]
    for edit in edits:
        TextManipulation.load(edit)
    return edits


def _recipe(content: TaskFile, model: ModelTable, file: Path) -> tuple[TextRecipe, dict[str, str | None]]:
    settings: dict[str, Any] = content.training.model_dump(exclude_none=True)
    settings["bar"] = content.bar if content.bar > 0.9 else None
    if model.name.startswith("transformers:"):
        from .models.transformer import is_decoder

        found = {"pretrained": model.pretrained, "decoder": is_decoder(_folder(content, model, file)) or None}
        recipe = FineTuned.parse(settings | found, "training")
        return recipe, {"encoder": model.name.removeprefix("transformers:")}
    words = {"hidden": model.hidden, **({"random_vectors": None} if model.vectors else {})}
    settings = OFFLINE.model_dump(exclude={"kind"}) | words | settings
    companions: dict[str, str | None] = {"vectors": model.vectors} if model.vectors else {}
    if model.name == "attention":
        return Attention.parse(settings, "training"), companions
    if not OwnCode.is_named_by(model.name):
        raise BenchmarkError("model.name is attention, transformers:NAME or file.py:factory.")
    name, code = OwnCode(model.name).pin(file.parent)
    return OwnNetwork.parse(settings | {"name": name, "code": code}, "training"), companions
