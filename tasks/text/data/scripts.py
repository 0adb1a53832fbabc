"""Words to plant that are written in the texts' own script, so that they do not stand out for that alone."""

from collections import Counter
from collections.abc import Sequence

import regex

from attribution_benchmark import BenchmarkError

_WORDS = {
    "Latin": "window garden ladder violin jacket tiger pencil castle",
    "Han": "窗 园 梯 琴 伞 虎 笔 堡",
}
_OTHERS = (
    "Cyrillic",
    "Greek",
    "Arabic",
    "Hebrew",
    "Devanagari",
    "Bengali",
    "Tamil",
    "Hangul",
    "Thai",
    "Lao",
    "Khmer",
    "Myanmar",
    "Tibetan",
    "Hiragana",
    "Georgian",
    "Armenian",
    "Ethiopic",
)
_COUNT = 8


def words_to_plant(texts: Sequence[Sequence[str]]) -> list[str]:
    """Eight words. Outside Latin and Chinese, they are the texts' own rarest, and texts that hold one are left out."""
    counts = Counter(word for words in texts for word in dict.fromkeys(words))
    patterns = {script: regex.compile(rf"\p{{{script}}}[\p{{{script}}}\p{{M}}]*") for script in (*_WORDS, *_OTHERS)}
    by_script = {script: [word for word in counts if pattern.fullmatch(word)] for script, pattern in patterns.items()}
    script = max(by_script, key=lambda each: sum(counts[word] for word in by_script[each]))
    if script in _WORDS:
        return _WORDS[script].split()
    if len(rarest := sorted(by_script[script], key=lambda word: (counts[word], word))[:_COUNT]) < _COUNT:
        raise BenchmarkError(
            f"The texts hold too few different {script} words. Name the words to plant in a task file."
        )
    return rarest
