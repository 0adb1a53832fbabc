"""What a first run on a GPU meets, as far as it can be tested without one."""

import gc
import importlib
import json
import subprocess
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.backends import cudnn

from attribution_benchmark import BenchmarkError
from attribution_benchmark._engine import runtime
from attribution_benchmark._engine.explain import explain_all
from attribution_benchmark._engine.runtime import allow_recurrent_gradients
from attribution_benchmark._methods.binding import bind
from attribution_benchmark._methods.reference import parse
from attribution_tasks.image import training
from support import ROOT, TABLE, built, command, subject

SETTINGS = """
import torch
from torch.backends import cuda, cudnn, mkldnn
from attribution_benchmark._engine.runtime import full_precision

def now():
    return [each.fp32_precision for each in (cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul)] + [cudnn.deterministic]

for change in ["pass", "torch.set_float32_matmul_precision('medium')", "cudnn.conv.fp32_precision = 'ieee'",
               "cuda.matmul.fp32_precision = 'ieee'", "torch.backends.fp32_precision = 'tf32'"]:
    exec(change)
    before = now()
    with full_precision():
        assert now() == ["ieee"] * 4 + [True], change
        with cudnn.flags(enabled=False):
            assert not cuda.matmul.allow_tf32
    assert now() == before, (change, before, now())
"""


def test_full_precision_holds_and_is_undone_whatever_the_user_has_set():
    outcome = subprocess.run([sys.executable, "-P", "-c", SETTINGS], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize(
    ("training_mode", "gradients", "enabled"), [(False, True, False), (False, False, True), (True, True, True)]
)
def test_cudnn_is_off_only_for_an_rnns_gradients_in_eval_mode(training_mode, gradients, enabled):
    network, seen = allow_recurrent_gradients(nn.GRU(2, 2)).train(training_mode), []
    network.register_forward_pre_hook(lambda module, given: seen.append(cudnn.enabled))
    with torch.set_grad_enabled(gradients), pytest.raises(RuntimeError):
        network(torch.ones(1, 3))
    assert seen == [enabled] and cudnn.enabled


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine whose torch can use no GPU")
def test_a_gpu_that_is_listed_but_does_not_work_is_not_trusted(monkeypatch, home):
    assert "Running on the CPU." in command("evaluate", "--method", "gradient", *TABLE).err
    assert "--device mps does not work here" in command("train", *TABLE[:4], "--device", "mps", expect=2).err
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    device, words = runtime.best_device()
    assert device.type == "cpu" and "the GPU failed a test" in words
    with pytest.raises(BenchmarkError, match="cuda does not work here"):
        runtime.pick_device("cuda")


@pytest.mark.parametrize(("capability", "autocast"), [((7, 5), False), ((8, 0), True)])
def test_bfloat16_is_used_only_on_cards_that_have_it(capability, autocast, monkeypatch):
    monkeypatch.setattr(training, "device_of", lambda model: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert training.Stepper(None, None, None)._autocast == autocast


@pytest.mark.parametrize(("has_it", "large"), [(True, True), (True, False), (False, True)])
def test_a_cpu_trains_in_bfloat16_only_large_models_and_with_the_instructions(has_it, large, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_it})
    model, seen = torch.nn.Linear(3, 2), []
    model.register_forward_hook(lambda module, inputs, output: seen.append(output.dtype))
    as_it_is = SimpleNamespace(laid_out=lambda inputs: inputs, normalised=lambda inputs, device: inputs)
    stepper = training.Stepper(as_it_is, model, torch.optim.SGD(model.parameters()), large=large)
    stepper.step(SimpleNamespace(content=torch.ones(4, 3), labels=[0, 1, 0, 1]))
    assert seen == [torch.bfloat16 if has_it and large else torch.float32]


def test_a_retry_does_not_meet_the_failed_attempts_tensors():
    attempts = []

    def explain(model, inputs, target):
        assert not any(each() is not None for each in attempts)
        cycle = {"large": torch.ones(9)}
        cycle["self"] = cycle
        attempts.append(weakref.ref(cycle["large"]))
        if len(attempts) < 3:
            raise torch.OutOfMemoryError
        return inputs

    shown = subject(*built("windmill"))
    gc.disable()
    try:
        explain_all(bind(explain, *parse(explain)), shown, [0], lambda amount: None)
    finally:
        gc.enable()
    assert len(attempts) == 3


@pytest.mark.filterwarnings("ignore:Setting .*backward hooks")
def test_the_gpu_report_runs_in_parts_on_a_cpu_at_a_tiny_size(monkeypatch, home):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    script, tiny = importlib.import_module("gpu_report"), ["--tiny", "--device", "cpu"]
    with monkeypatch.context() as hurried:
        hurried.setattr(script, "SECONDS_A_PART", 0)
        assert script.main([*tiny, "--part", "texts"]) == 1
    assert "cut short" in Path("gpu-report.json").read_text()
    status = script.main(tiny)
    parts = json.loads(Path("gpu-report.json").read_text())["parts"]
    assert status == 0 and len(parts) == 5, parts
    assert parts["images"]["projection"]["trials"] == 320 and parts["images"]["projection"]["hours"] > 0
    assert any(line.startswith("kernel-shap") for line in parts["ratios"]["table"])
