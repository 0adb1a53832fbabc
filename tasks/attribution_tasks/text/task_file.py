"""Text tasks from a user's TOML file."""

from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Labelling, LocatedSource, Spec, derive_seed
from attribution_benchmark.manipulations.text import TextManipulation
from attribution_benchmark.protocol import ManipulationTable, OwnCode, Task, TaskFile, Trial

from ..shared import hub
from ..shared.task_files import TrialSetup, trials_in
from ..votes.catalogue import SCORING, marks_in, recipe_in, votes_trials
from . import votes
from .attention import Attention, HeadedAttention
from .catalogue import ARTICLE_WORDS, OFFLINE, SHORTCUT_WORDS, SMALL, word_edits
from .data import TextData, TextVotes, words_of_marks
from .models.transformer import is_cased, is_decoder
from .own import first_texts, in_their_script
from .own_network import OwnNetwork
from .sources.base import Columns
from .training import TextRecipe
from .transformer import FineTuned

_DEFAULT_WORDS = {
    **dict.fromkeys(("article", "cn", "nc"), ARTICLE_WORDS),
    **dict.fromkeys(("shortcut-word", "shortcut-order"), SHORTCUT_WORDS),
}
"""The manipulations that can be named alone, each with the words that tell two classes apart."""
_DEFAULT_LABELS = {"beer": "overall", "reviews": "length"}
"""The label column of each source that has one of its own."""


class WordsTable(Spec):
    words: list[str] | None = Field(default=None, min_length=2, max_length=100)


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
        """Adapt the task to a source. --text-column overrides the file's column, as --data does its path."""
        trials = self.trials
        if text_column is not None:
            trials = tuple(_reading(trial, text_column) for trial in trials)
        if self.plants_our_words and not source.reader.built_in:
            assert isinstance(trials[0].data, TextData | TextVotes)
            trials = in_their_script(trials, first_texts(source, trials[0].data.columns))
        return self.model_copy(update={"trials": trials})


def _reading(trial: Trial, text_column: str) -> Trial:
    assert isinstance(trial.data, TextData | TextVotes)
    columns = trial.data.columns.model_copy(update={"text": text_column})
    data = trial.data.model_copy(update={"columns": columns})
    return trial.model_copy(update={"data": data})


def text_task(content: TaskFile, file: Path) -> Task:
    model = ModelTable.parse(content.model, "model")
    source = content.source
    content.refuse("fit", "ignore")
    if source.classes and not (source.label_column or default_label(source.name)):
        raise BenchmarkError("The classes are values of a column, so name it as the label_column.")
    if content.votes:
        task = _votes_task(content, model, file)
    else:
        task = _edits_task(content, model, file)
    names_words = any(table.edits or table.model_extra for table in content.manipulations)
    return _FromFile(plants_our_words=not names_words, **dict(task))


def default_label(source: str) -> str | None:
    return _DEFAULT_LABELS.get(source)


def _edits_task(content: TaskFile, model: ModelTable, file: Path) -> Task:
    recipe, companions = _recipe(content, model, file)
    source = content.source
    cased = _cased(content, model, file)

    def set_up(table: ManipulationTable, name: str, seed: int) -> TrialSetup:
        labellings, learned = _labellings(content, table, file)
        label = source.label_column
        if label is None and (source.classes or labellings[learned].uses_natural_classes):
            label = default_label(source.name)
        data = TextData(
            seed=derive_seed("text", seed),
            labellings=labellings,
            max_words=model.max_words,
            train_size=source.train_size or SMALL["train_size"],
            validation_size=SMALL["validation_size"],
            columns=Columns(text=source.text_column, label=label, group=source.group, cased=cased),
            classes=source.natural_classes,
        )
        return TrialSetup(data, recipe, learned)

    return content.task(file, "text", trials_in(content, ["shortcut-word"], set_up), companions)


def _votes_task(content: TaskFile, model: ModelTable, file: Path) -> Task:
    source = content.source
    marks = marks_in(content, file) or votes.MARKS
    words_of_marks(marks)  # refuses marks that are not eight different words
    # The file's training settings are for the votes recipe, and not for the network inside it.
    without_training = content.model_copy(update={"training": type(content.training)()})
    network, companions = _recipe(without_training, model, file)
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
    """Return True if the texts keep their capitals, and otherwise None.

    They keep them if the file says so, or if the model's tokenizer tells them apart.
    """
    if model.cased is not None or not model.name.startswith("transformers:"):
        return model.cased or None
    return is_cased(_folder(content, model, file)) or None


def _folder(content: TaskFile, model: ModelTable, file: Path) -> Path:
    return hub.model_folder(content.beside(file, model.name.removeprefix("transformers:")))


def _labellings(content: TaskFile, table: ManipulationTable, file: Path) -> tuple[tuple[Labelling, ...], int]:
    """Return the labellings of one manipulation, and the position of the one that the model learns."""
    if table.edits is not None:
        edits = [member.edit(file) for member in table.edits]
        for edit in edits:
            TextManipulation.load(edit)
        return (content.labelling(edits, table.choice),), 0

    name = table.name.lower()
    if name not in _DEFAULT_WORDS:
        raise BenchmarkError(
            f"{table.name}: name one of {', '.join(_DEFAULT_WORDS)}. Or give a list of manipulations, one for each "
            "class, which a task file calls `edits`."
        )
    words = WordsTable.parse(table.model_extra, name).words or _DEFAULT_WORDS[name]
    if len(set(words)) < len(words):
        raise BenchmarkError(f"{name}: its words must differ, or they cannot tell the classes apart.")
    labelling = content.labelling(word_edits(name, words), table.choice)
    # In the other half of the text, the articles follow a random label that no model learns.
    if name == "cn":
        return (labelling, Labelling.one_edit_a_class(*word_edits("nc", words))), 0
    if name == "nc":
        return (Labelling.one_edit_a_class(*word_edits("cn", words)), labelling), 1
    return (labelling,), 0


def _recipe(content: TaskFile, model: ModelTable, file: Path) -> tuple[TextRecipe, dict[str, str | None]]:
    settings: dict[str, Any] = content.training.model_dump(exclude_none=True)
    settings["bar"] = content.bar if content.bar > 0.9 else None
    if model.name.startswith("transformers:"):
        decoder = is_decoder(_folder(content, model, file)) or None
        recipe = FineTuned.parse(settings | {"pretrained": model.pretrained, "decoder": decoder}, "training")
        return recipe, {"encoder": model.name.removeprefix("transformers:")}

    defaults = OFFLINE.model_dump(exclude={"kind"})
    defaults["hidden"] = model.hidden
    companions: dict[str, str | None] = {}
    if model.vectors:
        defaults["random_vectors"] = None
        companions["vectors"] = model.vectors
    settings = defaults | settings
    if model.name == "attention":
        return Attention.parse(settings, "training"), companions
    if not OwnCode.is_named_by(model.name):
        raise BenchmarkError("model.name is attention, transformers:NAME or file.py:factory.")
    name, code = OwnCode(model.name).pin(file.parent)
    return OwnNetwork.parse(settings | {"name": name, "code": code}, "training"), companions
