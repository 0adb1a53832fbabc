import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from attribution_manipulations.articles import Article, FirstHalf, SecondHalf
from attribution_manipulations.shortcuts import ShortcutOrder

texts = st.lists(st.sampled_from(["a", "an", "the", "then", "ale", "."]), max_size=20)


@given(texts)
def test_the_halves_share_out_the_articles_and_nothing_else_changes(words):
    whole, first, second = (kind(word="the").apply(words, None) for kind in (Article, FirstHalf, SecondHalf))
    assert whole.words == ["the" if word in ("a", "an") else word for word in words]
    assert [a + b for a, b in zip(first.region, second.region, strict=True)] == whole.region
    assert not any(first.region[len(words) // 2 :]) and not any(second.region[: len(words) // 2])
    assert Article(word="a").suits(words) == (any(first.region) and any(second.region))


@given(texts, st.integers(0, 999))
def test_a_shortcut_only_inserts_and_keeps_its_order(words, seed):
    shortcut = ShortcutOrder(words=("x", "y"))
    edited = shortcut.apply(words, shortcut.draw(np.random.default_rng(seed), len(words)))
    assert [word for word, inside in zip(*edited, strict=True) if inside] == ["x", "y"]
    assert [word for word, inside in zip(*edited, strict=True) if not inside] == words
    assert not shortcut.suits([*words, "y"])
