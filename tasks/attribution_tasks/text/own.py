"""The task on a user's own texts."""

from itertools import chain, islice, product
from typing import Self

from attribution_benchmark.data import Edit, LocatedSource
from attribution_benchmark.protocol import Task, Trial
from attribution_manipulations.articles import Article

from ..reading.files import Reading
from .catalogue import OFFLINE, SMALL, trial
from .data import TextData, TextVotes
from .sources.base import Columns
from .votes import WORDS
from .words import words_of, words_to_plant

_ARTICLE_SHARE = 0.5
_TEXTS_LOOKED_AT = 2000


def first_texts(source: LocatedSource, columns: Columns) -> list[tuple[str, ...]]:
    texts = source.reader.texts(source.path, columns, Reading.of(source))
    return [words_of(text.text, SMALL["max_words"]) for text in islice(texts, _TEXTS_LOOKED_AT)]


def in_their_script(trials: tuple[Trial, ...], texts: list[tuple[str, ...]]) -> tuple[Trial, ...]:
    """Return the same trials, with the built-in English words replaced by words that suit the texts."""
    replacements = dict(zip(chain.from_iterable(WORDS), words_to_plant(texts), strict=True))

    def translated(edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
        new_edits = []
        for edit in edits:
            words = edit.parameters.get("words")
            if isinstance(words, list) and all(word in replacements for word in words):
                edit = Edit(name=edit.name, parameters={"words": [replacements[str(word)] for word in words]})
            new_edits.append(edit)
        return tuple(new_edits)

    def changes(data: object) -> dict[str, object]:
        if isinstance(data, TextVotes):
            return {"marks": tuple(translated(variants) for variants in data.marks)}
        assert isinstance(data, TextData)
        labellings = []
        for labelling in data.labellings:
            labellings.append(labelling.model_copy(update={"edits": translated(labelling.edits)}))
        return {"labellings": tuple(labellings)}

    new_trials = []
    for original in trials:
        data = original.data.model_copy(update=changes(original.data))
        new_trials.append(original.model_copy(update={"data": data}))
    return tuple(new_trials)


def _have_articles(texts: list[tuple[str, ...]]) -> bool:
    """Return whether most texts have an article in each half, "the" among them: "a" is a word in many languages."""
    article = Article(word="the")
    with_articles = sum("the" in words and article.suits(words) for words in texts)
    return with_articles > _ARTICLE_SHARE * len(texts)


def _trials(datasets: tuple[str, ...], columns: Columns) -> tuple[Trial, ...]:
    size = SMALL | {"columns": columns}
    return tuple(trial(dataset, seed, OFFLINE, size) for seed, dataset in product((1, 2, 3), datasets))


class OwnTexts(Task):
    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        columns = Columns(text=text_column)
        texts = first_texts(source, columns)
        datasets = ("article", "word") if _have_articles(texts) else ("word",)
        trials = _trials(datasets, columns)
        return self.model_copy(update={"trials": in_their_script(trials, texts)})


TEXTS = OwnTexts(
    name="texts",
    version=1,
    description="A shortcut word, and articles if they are English, in your own texts",
    modality="text",
    sources=("texts",),
    trials=_trials(("word",), Columns()),
    samples=16,
    own_data=True,
)
