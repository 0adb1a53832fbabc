import pytest
import torch

from attribution_benchmark._contracts.modality import modality_named
from attribution_benchmark._engine.check.contract import MethodCheck
from attribution_benchmark._methods.binding import bind
from attribution_benchmark._methods.reference import parse
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_methods.gradient import gradient
from support import PROBES, built, command, write


def unseeded(model, inputs, target):
    import numpy as np

    return np.random.default_rng().random(inputs.shape)


def changes_weights(model, inputs, target):
    next(model.parameters()).data *= 1.5
    return gradient(model, inputs, target)


def leaves_hooks(model, inputs, target):
    model.register_forward_hook(lambda *arguments: None)
    return gradient(model, inputs, target)


def rescales(model, inputs, target):
    maps = gradient(model, inputs, target)
    return (maps - maps.min()) / (maps.max() - maps.min())


FAULTY = {
    "shape": lambda model, inputs, target: inputs[..., 0, None, None],
    "non-finite": lambda model, inputs, target: inputs / 0,
    "not repeatable": unseeded,
    "changed the model's weights": changes_weights,
    "training mode": lambda model, inputs, target: gradient(model.train(), inputs, target),
    "left 2 hooks": leaves_hooks,
    "ignores the model": lambda model, inputs, target: inputs,
    "ignores the input": lambda model, inputs, target: gradient(model, torch.ones_like(inputs), target),
    "zero is offset": rescales,
    "all zero": lambda model, inputs, target: inputs * 0,
}


def faults(method, probe):
    return remarks(method, probe).faults


def remarks(method, probe):
    trial, data, _ = built(PROBES[probe])
    source = Locator({}, Store()).source_for(PROBES[probe])
    modality = modality_named(PROBES[probe].modality)
    return MethodCheck(bind(method, *parse(method)), trial, source, modality, data, torch.device("cpu")).run()


@pytest.mark.parametrize("fault", FAULTY)
def test_each_fault_is_named_alone(fault):
    (found,) = faults(FAULTY[fault], "tabular")
    assert fault in found


@pytest.mark.parametrize("probe", ["image", "text"])
def test_an_offset_shows_on_images_and_text(probe):
    assert faults(gradient, probe) == []
    assert "zero is offset" in faults(rescales, probe)[0]


@pytest.mark.slow
def test_the_command_fails_on_a_fault_and_skips_what_does_not_apply():
    write(
        "m.py",
        "import attribution_benchmark as benchmark\n"
        "@benchmark.method(modalities='tabular')\ndef f(model, inputs, target): return inputs",
    )
    shown = command("check", "m.py", expect=1).out
    assert "ignores the model" in shown and "image: skipped" in shown and "for quick" in shown


def test_new_overwrites_nothing():
    file = write("mine.py", "precious")
    assert "exists" in command("new", "mine", expect=2).err and file.read_text() == "precious"


def ignores_the_target(model, inputs, target):
    return gradient(model, inputs, target * 0)


def rise_without_its_mean_taken_off(model, inputs, target):
    masks = (torch.rand(400, inputs.shape[1]) < 0.5).float()
    with torch.no_grad():
        return (model(inputs * masks).softmax(1)[:, target] * masks).mean(0, keepdim=True)


@pytest.mark.parametrize(
    ("method", "warning"),
    [(ignores_the_target, "does not change with `target`"), (rise_without_its_mean_taken_off, "constant offset")],
)
def test_two_common_bugs_get_a_warning(method, warning):
    assert remarks(method, "tabular").faults == [] == remarks(gradient, "tabular").warnings
    (found,) = remarks(method, "tabular").warnings
    assert warning in found
