"""The models and certificates that ship in the package."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._base.files import digest
from attribution_benchmark._boards.agreement import _same_certificate
from attribution_benchmark._contracts.source import LocatedSource, SourceInfo
from attribution_benchmark._contracts.task import twin_groups
from attribution_benchmark._engine.certify.evidence import establish, trial_model
from attribution_benchmark._engine.plan.jobs import is_pretrained
from attribution_benchmark._engine.train.training import compacted, expanded, load_whole
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import ShippedTruth, TrainedModel
from attribution_benchmark._store.keys import model_key, shipped_key
from attribution_benchmark._store.locate import Locator
from attribution_tasks.shipped import REFERENCE_MODELS
from support import SILENT, command

PRETRAINED_FILES = {
    "resnet18": "dbef4482f2d89003b5adfd00f1d951913d9144c287573c64ace7a54c66f7922e",
    "resnet50": "5d62e2e6ae62c9ca85182bb6a10254cc1cd343e50771d5f2ac396278b49808bf",
    "vit-small": "e7bfe66e625e4a762705bb014d25733b59bcf777d0a6b16fa255be042cd1df44",
    "vit-base": "3b6377ed67336773bf039f555a03253581a1136babe8a00bb047902c34438d30",
    "distilbert-sst2": "d4b61a474d05c82acf6acdb6815fdf6fa98bad04e9f1e3f451af037ae5cf801e",
    "bert-sentiment": "29d2c952dff163a43b194a3519cfaa990e81a62054bcc8629fbb38792b39ae3f",
}
"""The digests of the pretrained models' files, which a test cannot download."""


def source_of(task):
    """Standard data are named by their description, so no copy is needed."""
    names = (task.sources[0], *task.companions)
    if task.standard_data:
        parts = [digest("standard", registry.load("source", name).standard.describe(None)) for name in names]
    elif is_pretrained(task):
        demo_data = source_of(registry.load("task", task.sources[0]))
        parts = [demo_data.info.digest, *(PRETRAINED_FILES[name] for name in task.companions)]
    else:
        return Locator({}, Store()).source_for(task)
    info = SourceInfo(
        name=names[0], digest=digest(parts) if task.companions else parts[0], description="", stand_in=False
    )
    return LocatedSource(info=info, path="", content="")


def shipped_for(name, position=0):
    task = registry.load("task", name)
    twins, source = twin_groups(task)[position], source_of(task)
    keys = [model_key(trial, source) for trial in twins]
    weights = [Store().read(TrainedModel, key).weights for key in keys]
    key = shipped_key(twins, keys, weights)
    return twins, source, weights, key, Store().read(ShippedTruth, key)


def test_just_the_main_suites_models_and_certificates_are_shipped(home):
    suites = [registry.load("suite", name) for name in ("quick", "causal", "standard")]
    expected = set()
    for task in (registry.load("task", name) for suite in suites for name in suite.tasks):
        if not task.plots and (task.standard_data or registry.load("source", task.sources[0]).built_in):
            source = source_of(task)
            groups = twin_groups(task)
            if not task.standard_data:  # on demo data, the first version's models ship too
                groups += twin_groups(task.at_version(1))
            for twins in groups:
                keys = [model_key(trial, source) for trial in twins]
                weights = [Store().read(TrainedModel, key).weights for key in keys]
                truth = shipped_key(twins, keys, weights)
                expected |= {*(f"{key}.json" for key in (*keys, truth)), *(f"{each}.safetensors" for each in weights)}
                assert Store().read(ShippedTruth, truth) and all(map(Store().read_weights, weights))
    pretrained = [task for name in registry.entries("task") if is_pretrained(task := registry.load("task", name))]
    assert {task.name for task in pretrained} >= set(registry.load("suite", "stock").tasks)
    for task in (latest.at_version(version + 1) for latest in pretrained for version in range(latest.version)):
        keys = [model_key(trial, source_of(task)) for trial in task.trials]
        truth = shipped_key(task.trials, keys, [trial.recipe.fingerprint() for trial in task.trials])
        assert [len(each.inputs) for each in Store().read(ShippedTruth, truth).evidence] == [task.samples] * 2
        expected.add(f"{truth}.json")
    assert expected | {"NOTICE.txt"} == {file.name for file in REFERENCE_MODELS.iterdir()}
    assert sum(file.stat().st_size for file in REFERENCE_MODELS.iterdir()) <= 48 * 10**6


@pytest.mark.parametrize(
    "task", ["windmill", "photos", "reviews", "reviews-twins", "reviews-decoder", "reviews-rationale"]
)
def test_shipped_evidence_is_what_a_full_measurement_gives(task):
    twins, source, weights, _, shipped = shipped_for(task, -1)
    data, cpu = twins[0].data.build(source, SILENT), torch.device("cpu")
    loaded = {own: load_whole(trial, data, Store(), own, cpu) for trial, own in zip(twins, weights, strict=True)}
    models = [trial_model(trial, loaded[own]) for trial, own in zip(twins, weights, strict=True)]
    for measured, theirs in zip(establish(twins[0], data, models), shipped.evidence, strict=True):
        assert _same_certificate(measured.certificate, theirs.certificate)
        assert (measured.inputs[:64], measured.targets[:64]) == (theirs.inputs[:64], theirs.targets[:64])


def changed(shipped, **changes):
    return shipped.model_copy(update={"evidence": (shipped.evidence[0].model_copy(update=changes),)})


@pytest.mark.parametrize("fault", [None, "logits", "labels"])
def test_only_a_mismatch_leads_to_a_full_measurement(home, fault):
    *_, key, shipped = shipped_for("windmill")
    true, (outputs,) = shipped.evidence[0].certificate, shipped.outputs
    marked = changed(shipped, certificate=true.model_copy(update={"flip_rate": 0.123}))
    faults = {"logits": tuple(row[::-1] for row in outputs.logits), "labels": tuple(1 - at for at in outputs.labels)}
    outputs = outputs.model_copy(update={fault: faults[fault]} if fault else {})
    Store().write(key, marked.model_copy(update={"outputs": (outputs,)}))
    outcome = command("train", "--task", "windmill", "--trials", "1", "--json")
    assert json.loads(outcome.out)["rows"][0]["flip_rate"] == pytest.approx(
        true.flip_rate if fault else 0.123, abs=0.005
    )
    assert ("measured in full" in outcome.err, "passed a spot check" in outcome.err) == (bool(fault), not fault)


def test_everyone_explains_the_shipped_predictions(home):
    *_, key, shipped = shipped_for("windmill")
    tipped = tuple(1 - each for each in shipped.evidence[0].targets)
    Store().write(key, changed(shipped, targets=tipped))
    trial = benchmark.load_trial("windmill", samples=4, progress=False)
    (batch,) = trial.batches()
    assert (batch.target != trial.model(batch.inputs).argmax(1)).all()


@given(st.integers(0, 1000))
def test_compact_weights_are_within_half_a_step_and_frozen_ones_are_exact(seed):
    def drawn(*shape):
        return torch.randn(shape, generator=generator) * 10 ** (seed % 7 - 3)

    generator = torch.Generator().manual_seed(seed)
    built = {"kernel": drawn(4, 3, 2, 2), "bias": drawn(4), "vectors": drawn(9, 5), "count": torch.tensor(0)}
    trained = built | {"kernel": drawn(4, 3, 2, 2), "bias": drawn(4), "count": torch.tensor(7)}
    trained["kernel"][0] = 0
    stored = compacted(trained, built)
    found = expanded(stored, built)
    assert stored["kernel"].dtype == torch.int8 and not stored["vectors"].numel() and found.keys() == trained.keys()
    assert all(torch.equal(found[name], trained[name]) for name in ("bias", "vectors", "count"))
    assert (found["kernel"] - trained["kernel"]).abs().max() <= trained["kernel"].abs().max() / 253


def test_retraining_serves_its_own_run_and_later_ones_have_the_shipped_models(home, monkeypatch):
    def weights(*more):
        return json.loads(command("train", "--task", "windmill", "--trials", "1", "--json", *more).out)["rows"][0][
            "weights"
        ]

    shipped = weights()
    monkeypatch.setattr("attribution_tasks.causal.mlp.Mlp.fit", lambda *given: None)  # as another machine differs
    assert weights("--retrain") != shipped == weights()
