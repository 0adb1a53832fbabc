"""Models and datasets from the hub: pinned, recorded, and explained when there is no network. The hub is a mock."""

import shutil
from types import SimpleNamespace

import datasets
import huggingface_hub
import pytest

from attribution_benchmark import BenchmarkError
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_tasks.text.sources.pretrained import DEFAULT_REVISION
from support import command, sentences, write

FIRST, SECOND = "a" * 40, "b" * 40


def test_our_model_is_pinned_and_a_users_may_be(monkeypatch, encoder, tmp_path, home):
    def download(name, *, revision, **more):
        folder = tmp_path / f"models--{name.replace('/', '--')}/snapshots/{revision or FIRST}"
        return shutil.copytree(encoder, folder, dirs_exist_ok=True)

    def revisions(**data):
        task = load_task("beer-transformer@1").model_copy(update={"sources": ("reviews",)})
        return Locator(data, Store()).source_for(task).info.revisions

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert revisions() == {"encoder": DEFAULT_REVISION} and revisions(encoder=encoder) == {}
    assert revisions(encoder="owner/model") == {"encoder": FIRST}
    assert revisions(encoder=f"owner/model@{SECOND}") == {"encoder": SECOND}


def test_a_dataset_follows_the_hub_unless_it_is_pinned_and_is_kept_for_when_there_is_none(monkeypatch, home):
    head, texts = [FIRST], {FIRST: sentences(300), SECOND: sentences(301)}

    def located(name):
        return Locator({"texts": name}, Store()).source_for(load_task("texts")).info

    def load(name, config, *, revision):
        return datasets.DatasetDict(train=datasets.Dataset.from_dict({"text": texts[revision]}))

    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda name, **more: SimpleNamespace(sha=head[0]))
    monkeypatch.setattr(datasets, "load_dataset", load)
    first = located("hf:owner/set")
    head[0] = SECOND
    second = located("hf:owner/set")
    assert (first.revisions, second.revisions) == (
        {"texts": FIRST},
        {"texts": SECOND},
    ) and first.digest != second.digest
    assert located(f"hf:owner/set@{FIRST}").revisions == first.revisions
    head.clear()
    assert located("hf:owner/set") == second
    with pytest.raises(BenchmarkError, match="could not be loaded"):
        located("hf:owner/other")
    command("cache", "clear", "data")
    assert not list((home / "data").iterdir())


def test_with_no_network_the_message_says_how_to_supply_the_model(monkeypatch):
    def offline(name, **more):
        raise OSError("Cannot find the files.")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    reviews = write("beer.txt", "0.1 0.1 0.1 0.1 0.1\ta beer")
    assert (
        "--data vectors=FOLDER" in command("train", "--task", "beer-votes", "--data", f"beer={reviews}", expect=2).err
    )
