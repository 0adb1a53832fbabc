"""The task on a user's own texts."""

from itertools import islice, product
from typing import Self

from attribution_benchmark.data import LocatedSource
from attribution_benchmark.protocol import Task, Trial

from ..sources.base import Columns
from .reviews import OFFLINE, SMALL, trial

_ARTICLE_SHARE = 0.5
_TEXTS_LOOKED_AT = 2000


def has_articles(source: LocatedSource, columns: Columns, max_words: int) -> bool:
    """Whether most texts have an article in each half, "the" among them: "a" is a word in many languages."""
    from attribution_benchmark.manipulations.article import Article

    from ..data.words import words_of

    texts = source.reader.texts(source.path, columns)
    sample = [words_of(text.text, max_words) for text in islice(texts, _TEXTS_LOOKED_AT)]
    article = Article(word="the")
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
