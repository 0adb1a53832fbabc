"""The text manipulations of Zhou et al.: the articles of a review, or of one half of it, become one word."""

from collections.abc import Sequence

from attribution_benchmark.manipulations.text import EditedText, TextManipulation

ARTICLES = frozenset({"a", "an", "the"})


def _has_article(words: Sequence[str]) -> bool:
    return not ARTICLES.isdisjoint(map(str.lower, words))


class Article(TextManipulation):
    """Every article becomes one word."""

    word: str

    def span(self, length: int) -> range:
        return range(length)

    def suits(self, words: Sequence[str]) -> bool:
        middle = len(words) // 2
        return _has_article(words[:middle]) and _has_article(words[middle:])

    def apply(self, words: Sequence[str], draw: None) -> EditedText:
        edited = list(words)
        region = [False] * len(words)
        for position in self.span(len(words)):
            if words[position].lower() in ARTICLES:
                edited[position] = self.word
                region[position] = True
        return EditedText(edited, region)


class FirstHalf(Article):
    """The first half's articles become one word. They carry the label in CN, and are random in NC."""

    def span(self, length: int) -> range:
        return range(length // 2)


class SecondHalf(Article):
    """The second half's articles become one word. They carry the label in NC, and are random in CN."""

    def span(self, length: int) -> range:
        return range(length // 2, length)
