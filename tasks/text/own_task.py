"""The task on a user's own texts."""

from itertools import islice, product
from typing import Self

from attribution_benchmark._core import registry
from attribution_benchmark._core.source import LocatedSource
from attribution_benchmark._core.task import Task, Trial

from .definitions import OFFLINE, SMALL, trial
from .sources.base import Columns

_ARTICLE_SHARE = 0.5
_TEXTS_LOOKED_AT = 2000


def has_articles(source: LocatedSource, columns: Columns, max_words: int) -> bool:
    """Whether most texts have an article in each half, "the" among them: "a" is a word in many languages."""
    from .words import words_of

    texts = registry.load("source", source.info.name).texts(source.path, columns)
    sample = [words_of(text.text, max_words) for text in islice(texts, _TEXTS_LOOKED_AT)]
    article = registry.load("manipulation", "article")(word="the")
    return sum("the" in words and article.suits(words) for words in sample) > _ARTICLE_SHARE * len(sample)


def _trials(datasets: tuple[str, ...], columns: Columns) -> tuple[Trial, ...]:
    size = SMALL | {"columns": columns}
    return tuple(trial(dataset, seed, OFFLINE, size) for seed, dataset in product((1, 2, 3), datasets))


class OwnTexts(Task):
    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        columns = Columns(text=text_column)
        datasets = ("article", "word") if has_articles(source, columns, SMALL["max_words"]) else ("word",)
        return self.model_copy(update={"trials": _trials(datasets, columns)})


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
