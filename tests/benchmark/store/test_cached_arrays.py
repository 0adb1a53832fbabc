"""Decoded data in the cache: made once, made again if anything changes, and never a user's own."""

from unittest.mock import Mock

import numpy as np
import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._base.progress import Progress
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_benchmark.data import cached_array
from support import PROBES, command


def test_an_array_is_made_again_only_if_it_is_damaged_or_depends_on_something_else(home):
    make = Mock(return_value=np.arange(1000))
    for depends_on, calls in [(1, 1), (1, 1), (2, 2), (2, 2)]:
        assert cached_array("numbers", depends_on, make).tolist() == list(range(1000)) and make.call_count == calls
    (file,) = home.glob("index/*.npz")
    content = file.read_bytes()
    for calls, damaged in enumerate([content[:4000] + b"!" + content[4001:], content[:100], b""], 3):
        file.write_bytes(damaged)
        assert cached_array("numbers", 2, make).tolist() == list(range(1000)) and make.call_count == calls
    command("cache", "clear")
    assert not file.exists()


@pytest.mark.parametrize(
    ("probe", "reader"), [("image", "image.sources.loading.decode"), ("text", "text.pool.words_of")]
)
def test_demo_data_come_from_the_cache_as_they_were(home, monkeypatch, probe, reader):
    def contents():
        source = Locator({}, Store()).source_for(PROBES[probe])
        data = PROBES[probe].trials[0].data.build(source, Progress())  # with a new Progress, nothing in memory serves
        return [np.asarray(content).tolist() for content in data.examples("test", range(8), 0).content]

    first = contents()
    monkeypatch.setattr(f"attribution_tasks.{reader}", Mock(side_effect=AssertionError))
    assert contents() == first


def test_the_cache_keeps_no_copy_of_a_users_images(home, photographs):
    assert len(benchmark.build_dataset("images", path=photographs, progress=False)["train"])
    assert not list(home.rglob("*.npz"))
