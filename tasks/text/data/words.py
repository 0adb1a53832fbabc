"""Cutting text into words, and putting it together again."""

import unicodedata
from collections.abc import Sequence
from itertools import islice, pairwise

import regex

# Like the treebank tokens of Lei et al.'s reviews. Scripts written without spaces go by the character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTERS = rf"[\w--{_UNSPACED}]+"
_WORD = regex.compile(
    rf"(?V1){_LETTERS}?(?=[nN]'[tT]\b)|[nN]'[tT]\b|'(?i:s|d|m|ll|re|ve)\b|{_LETTERS}(?:[\-./]{_LETTERS})*|\.\.\."
    rf"|[{_UNSPACED}]\p{{M}}*|[^\s\p{{C}}]"
)
_JOINS = regex.compile(rf"[{_UNSPACED}\u3000-\u303f\u30fc\uff00-\uffef]")


def words_of(text: str, limit: int, *, cased: bool = False) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return tuple(match[0] for match in islice(_WORD.finditer(plain if cased else plain.lower()), limit))


def spaced(words: Sequence[str]) -> list[str]:
    """Each word with the space before it, if it is written with one."""
    pairs = pairwise(words)
    return [
        *words[:1],
        *(word if _JOINS.match(before) and _JOINS.match(word) else f" {word}" for before, word in pairs),
    ]
