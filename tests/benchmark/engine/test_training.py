"""Long training: when it stops, what it keeps, and how it resumes."""

import pytest
import torch
from torch import nn

from attribution_benchmark._base import registry
from attribution_benchmark._contracts.task import evidence_units
from attribution_benchmark._engine.plan.jobs import with_models
from attribution_benchmark._engine.train.training import train
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_benchmark.models import Training
from attribution_tasks.image.resnet34 import ResNet34
from attribution_tasks.image.small_resnet import small_resnet
from attribution_tasks.shared.probes import probe_of
from attribution_tasks.shared.training import Stopping, refresh_statistics, train_epochs
from attribution_tasks.text.rationale import Rationale
from support import PROBES, SILENT, command, write


class SmallByEpochs(ResNet34):
    def build(self, data, labelling):
        return small_resnet(2)


class KilledError(Exception):
    pass


def cut_down(name, recipe=None, **training):
    return probe_of(registry.load("task", name), 64, recipe, **training)


LOOPS = {
    "epochs": cut_down("photos", SmallByEpochs(epochs=3, batch=32, checkpoints=(0.3,))),
    "one cycle": PROBES["image"],
    "votes": cut_down("reviews-votes", steps=10),
    "rationale": probe_of(
        PROBES["text"], 200, Rationale(gates="rl", target=0.1, hidden=4, random_vectors=4, epochs=3, warm_up_until=9)
    ),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_training_resumes_after_a_kill_and_ends_with_the_same_weights(loop, tmp_path, monkeypatch):
    for module in ("training_state", "training"):
        monkeypatch.setattr(f"attribution_benchmark._engine.train.{module}.PATIENCE_SECONDS", 0)
    task, store = LOOPS[loop], Store(tmp_path)
    source = Locator({}, Store()).source_for(task)
    data = task.trials[0].data.build(source, SILENT)

    def run(key, killed_at=2):
        steps, lines = [], []

        def advance(share):
            steps.append(share)
            if sum(steps) > killed_at:
                raise KilledError

        found = train(
            task.trials[0], source, data, torch.device("cpu"), store=store, key=key, advance=advance, note=lines.append
        )
        return (found.weights, found.checkpoints), len(steps), [line.partition(",")[0] for line in lines]

    whole, all_steps, all_lines = run("a" * 64)
    with pytest.raises(KilledError):
        run("b" * 64, killed_at=0.7)
    resumed, steps, lines = run("b" * 64)
    assert resumed == whole and steps < all_steps
    assert (all_lines, lines) == (
        (["epoch 1", "epoch 2", "epoch 3"], ["epoch 3"]) if loop in ("epochs", "rationale") else ([], [])
    )


def test_a_damaged_state_is_not_resumed(tmp_path):
    (store := Store(tmp_path)).write_unfinished("a" * 64, b"state")
    assert store.read_unfinished("a" * 64) == b"state"
    (file,) = tmp_path.glob("models/*")
    file.write_bytes(file.read_bytes()[:-1])
    assert store.read_unfinished("a" * 64) is None


@pytest.mark.parametrize(
    ("right", "bar", "enough"), [(195, 0.95, False), (197, 0.95, True), (195, 0.9, True), (194, 0.9, False)]
)
def test_stopping_leaves_room_for_sampling_error(right, bar, enough):
    assert Stopping(50, 0.97, bar, 200).is_enough(right / 200) == enough


def test_training_that_never_stops_keeps_its_best_epoch():
    model, accuracies = nn.Linear(1, 1), iter([0.6, 0.96, 0.5])
    nn.init.zeros_(model.bias)
    training = Training(labelling=0, seed=0, advance=print, validate=lambda: next(accuracies))
    train_epochs(model, training, Stopping(3, 0.97, 0.95, 200), lambda: model.bias.data.add_(1), ())
    assert model.bias.item() == 2


def test_fresh_statistics_are_the_datas_without_dropout_and_spare_a_frozen_layer():
    live, frozen = nn.BatchNorm1d(1, momentum=0.01), nn.BatchNorm1d(1)
    model, inputs = (
        nn.Sequential(nn.Dropout(), live, frozen),
        5 + 2 * torch.randn(512, 1, generator=torch.manual_seed(0)),
    )
    frozen.eval().running_mean.fill_(7)
    refresh_statistics(model, 512, 128, lambda indices: model(inputs[list(indices)]))
    assert (live.running_mean.item(), live.running_var.item()) == pytest.approx(
        (inputs.mean().item(), inputs.var().item()), rel=0.02
    )
    assert live.momentum == 0.01 and frozen.running_mean.item() == 7


@pytest.mark.parametrize("name", ["photos", "photos-twins", "photos-votes", "reviews"])
def test_more_seeds_are_independent_units_in_every_stratum(name):
    task = registry.load("task", name)
    trials, fewer = (with_models(task, count).trials for count in (9, 7))
    units = evidence_units(trials)
    strata = {trial.manipulation for trial in trials}
    assert {len({units[trial.name] for trial in trials if trial.manipulation == each}) for each in strata} == {9}
    assert len(units) == len(trials) and trials[: len(fewer)] == fewer and fewer[: len(task.trials)] == task.trials


@pytest.mark.slow
def test_a_run_with_more_seeds_is_not_the_tasks_own():
    task = write("t.toml", 'format_version = 1\nseeds = [1]\nsource.name = "reviews"\nsource.train_size = 600')
    asked = ["evaluate", "--task", task, "--method", "gradient", "--method", "attention", "--seeds"]
    row = command(*asked, 2, "--json").rows["gradient"]
    assert row["trials"] == 2 and 1 <= row["rank"][0] <= row["rank"][1] <= 2
    assert "Not run at the task's full size" in command(*asked, 2).out
    assert "--trials runs fewer" in command(*asked, 0, expect=2).err
