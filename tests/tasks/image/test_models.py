import runpy
from dataclasses import replace

import pytest
import torch
import torchvision

from attribution_benchmark._base import registry
from attribution_benchmark._contracts.labels import Labelling
from attribution_benchmark._contracts.model import Training
from attribution_benchmark._methods.binding import bind
from attribution_benchmark._methods.reference import registered
from attribution_tasks.image.catalogue import BLANK
from attribution_tasks.image.paper import RESNET34
from attribution_tasks.image.resnet34 import resnet34
from attribution_tasks.image.training import Stepper
from support import ROOT, built, command, write

TRAINING = Training(labelling=0, seed=0, advance=lambda amount: None, validate=lambda: 0.0)
EVERY_EDIT = [*(("photos", at) for at in range(5)), ("photos-twins", 0)]


@pytest.fixture(scope="module")
def pair():
    torch.manual_seed(0)
    theirs, ours = torchvision.models.resnet34(num_classes=2), resnet34(2)
    theirs(torch.randn(4, 3, 64, 64))  # moves the batch-norm statistics
    ours.load_state_dict(theirs.state_dict())
    return ours.eval(), theirs.eval(), torch.randn(2, 3, 64, 64)


def test_logits_equal_torchvisions(pair):
    ours, theirs, inputs = pair
    assert torch.equal(ours(inputs), theirs(inputs))


def test_zennits_relevance_equals_that_on_torchvisions(pair):
    explain = runpy.run_path(str(ROOT / "docs/examples/zennit_lrp.py"))["explain"]
    *models, inputs = pair
    ours, theirs = (explain(model, inputs.clone(), torch.tensor([0, 1])) for model in models)
    assert ours.abs().sum() > 0
    torch.testing.assert_close(ours, theirs, atol=1e-9, rtol=1e-5)


@pytest.mark.slow
def test_resnet34_takes_a_step_at_224_px(photographs):
    trial, data, model = built(RESNET34.model_copy(update={"sources": ("images",)}), images=photographs)
    before = model.conv1.weight.clone()
    examples = data.examples("train", range(4), 0)
    Stepper(trial.recipe.encoding(), model.train(), torch.optim.Adam(model.parameters())).step(examples)
    assert examples.content.shape == (4, 3, 224, 224) and not torch.equal(model.conv1.weight, before)


@pytest.mark.parametrize(("task", "position"), EVERY_EDIT)
def test_a_step_keeps_to_its_device_and_reads_nothing_back(task, position):
    """Meta tensors hold no values, so a misplaced tensor or a wait for the device raises."""
    trial, data, model = built(task, position)
    seen = []
    model.to("meta").register_forward_pre_hook(lambda module, arguments: seen.append(arguments[0].device.type))
    trial.recipe.model_copy(update={"steps": 2}).fit(model, data, TRAINING)
    assert seen == ["meta"] * 2
    assert data.for_training_on(torch.device("meta")).examples("train", range(8), 0).content.is_meta


@pytest.mark.parametrize("name", ["gradient", "gradcam", "shap", "smoothgrad"])
def test_a_method_keeps_to_its_device_and_reads_nothing_back(name):
    trial, data, model = built("photos")
    examples = data.examples("test", range(3), 0)
    context = replace(trial.recipe.context(model.to("meta"), examples, examples), seeds=(1, 2, 3), batch_size=400)
    inputs, target = trial.recipe.inputs(model, examples), torch.zeros(3, dtype=torch.long, device="meta")
    explain = bind(registry.load("method", name), registered(name)).start(model, context)
    maps = explain(model, inputs, target, context)
    assert maps.is_meta and maps.shape[2:] == inputs.shape[2:]


def test_training_that_runs_out_of_memory_stops_and_keeps_no_other_model(home, monkeypatch):
    usual = torch.nn.BatchNorm2d.forward

    def cramped(module, inputs):
        if module.training and len(inputs) > 8:
            raise torch.OutOfMemoryError
        return usual(module, inputs)

    monkeypatch.setattr(torch.nn.BatchNorm2d, "forward", cramped)
    head = 'format_version = 1\nseeds = [1]\nsource.name = "photos"\nmodel.resolution = 16\ntraining.steps = 10\n'
    said = command("train", "--task", write("t.toml", head), expect=2).err
    assert "ran out of memory" in said and "training.batch" in said
    assert not list(home.glob("models/*.safetensors"))


def test_paired_batches_are_used_only_where_the_natural_class_says_nothing(monkeypatch):
    trial, data, model = built("photos")
    versions = []
    monkeypatch.setattr(Stepper, "step", lambda self, batch: versions.append(batch.content) or self._optimiser.step())
    for keep in (0.5, 0.8):
        labelling = Labelling.one_edit_a_class(BLANK, trial.data.labellings[0].edits[1], keep=keep)
        data.labellings = (labelling,)
        trial.recipe.model_copy(update={"steps": 1}).fit(model, data, TRAINING)
    outside = torch.from_numpy(~data.examples("train", [0], 0).regions[0])
    assert [torch.equal(*(each * outside).chunk(2)) for each in versions] == [True, False]
