"""The task on a user's own texts."""

from itertools import islice, product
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
    """The same trials, with the built-in English words replaced by words that suit the texts."""
    suited = dict(zip((word for pair in WORDS for word in pair), words_to_plant(texts), strict=True))

    def translated(edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
        return tuple(
            Edit(name=each.name, parameters={"words": [suited[str(word)] for word in words]})
            if isinstance(words := each.parameters.get("words"), list) and all(word in suited for word in words)
            else each
            for each in edits
        )

    def changes(data: object) -> dict[str, object]:
        if isinstance(data, TextVotes):
            return {"marks": tuple(map(translated, data.marks))}
        assert isinstance(data, TextData)
        return {
            "labellings": tuple(each.model_copy(update={"edits": translated(each.edits)}) for each in data.labellings)
        }

    return tuple(each.model_copy(update={"data": each.data.model_copy(update=changes(each.data))}) for each in trials)


def _have_articles(texts: list[tuple[str, ...]]) -> bool:
    """Whether most texts have an article in each half, "the" among them: "a" is a word in many languages."""
    article = Article(word="the")
    return sum("the" in words and article.suits(words) for words in texts) > _ARTICLE_SHARE * len(texts)


def _trials(datasets: tuple[str, ...], columns: Columns) -> tuple[Trial, ...]:
    size = SMALL | {"columns": columns}
    return tuple(trial(dataset, seed, OFFLINE, size) for seed, dataset in product((1, 2, 3), datasets))


class OwnTexts(Task):
    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        texts = first_texts(source, columns := Columns(text=text_column))
        trials = _trials(("article", "word") if _have_articles(texts) else ("word",), columns)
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
