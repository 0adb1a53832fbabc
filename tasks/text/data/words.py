"""Cutting text into words."""

import unicodedata
from itertools import islice

import regex

# Like the treebank tokens of Lei et al.'s reviews. Scripts written without spaces go by the character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTERS = rf"[\w--{_UNSPACED}]+"
_WORD = regex.compile(
    rf"(?V1){_LETTERS}?(?=n't\b)|n't\b|'(?:s|d|m|ll|re|ve)\b|{_LETTERS}(?:[\-./]{_LETTERS})*|\.\.\.|[^\s\p{{C}}]"
)


def words_of(text: str, limit: int) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return tuple(match[0] for match in islice(_WORD.finditer(plain), limit))
