"""Cost in passes: counted in full however it is spent, never small where work escapes, and held to a budget."""

import gc
import json
import subprocess
import sys

import pytest
import torch
from pytest import approx
from torch import nn

import attribution_benchmark as benchmark
from attribution_benchmark._engine.explain.arithmetic import forward_pass, gradient_passes
from attribution_benchmark._engine.explain.attributor import as_array, explain_all
from attribution_benchmark._engine.explain.cost import measure_cost
from attribution_benchmark._engine.explain.escapes import watching
from attribution_benchmark._methods.binding import bind, load
from attribution_benchmark._methods.description import describe
from attribution_benchmark._methods.names import built_in_papers
from attribution_benchmark._methods.reference import parse
from support import PROBES, TABLE, built, command, subject, write

SAMPLERS = [name for name, paper in built_in_papers().items() if "sized_by" in paper]
HEAD = """
import copy, threading, torch
from concurrent.futures import ThreadPoolExecutor

def noisy(x): return x + 0.1 * torch.randn(50, *x.shape)
def done(out, x): return torch.as_tensor(out).detach().std(0).sum(-1, keepdim=True) * x
"""


def cost(method, task, indices=(0, 1)):
    (reference,), opened = parse(method), subject(*built(task))
    binding = bind(load(reference), reference)
    scored = explain_all(binding, opened, indices, lambda amount: None, "together")
    return measure_cost(binding, opened, indices, scored)


def plugin(body):
    return str(write("mine.py", f"{HEAD}\ndef explain(model, inputs, target):\n    {body}\n"))


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.layer = kind(6, 5, batch_first=True, bidirectional=True)

    def forward(self, x):
        return self.layer(x)[0].sum(1)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, x):
        return self.layer(x).sum(1)


@pytest.mark.parametrize(
    ("model", "shape", "products"),
    [
        (nn.Linear(7, 3), (7,), 7 * 3),
        (nn.Conv2d(4, 6, 3, stride=2, padding=1, groups=2), (4, 8, 8), 6 * 4 * 4 * (2 * 3 * 3)),
        (nn.Conv1d(4, 6, 3), (4, 10), 6 * 8 * (4 * 3)),
        (Recurrent(nn.LSTM), (9, 6), 2 * 9 * 4 * 5 * (6 + 5)),
        (Recurrent(nn.GRU), (9, 6), 2 * 9 * 3 * 5 * (6 + 5)),
        (Encoder(), (5, 8), 5 * (4 * 8 * 8 + 2 * 8 * 16) + 2 * 5 * 5 * 8),
    ],
)
def test_a_forward_pass_counts_what_is_worked_out_on_paper(model, shape, products):
    assert forward_pass(model.eval(), torch.randn(3, *shape)) == 3 * 2 * products


def test_a_gradient_of_attention_takes_its_products_twice():
    """Both factors of those depend on the input, and only one factor of the others."""
    weighted, attention = 5 * (4 * 8 * 8 + 2 * 8 * 16), 2 * 5 * 5 * 8
    expected = (2 * weighted + 3 * attention) / (weighted + attention)
    assert gradient_passes(Encoder().eval(), torch.randn(1, 5, 8)) == approx(expected)


@pytest.mark.parametrize("task", ["photos", "photos-vit", "reviews", "reviews-votes", "reviews-decoder", "windmill"])
def test_on_each_kind_of_model_a_pass_is_one_and_a_gradient_about_two(task):
    assert cost(plugin("return inputs * model(inputs).sum()"), task).passes == 1
    assert 1.9 < cost("gradient", task).passes < 2.4


def test_partial_passes_count_as_their_share():
    assert cost("deeplift", "photos").passes == approx(4) and cost("edges", "photos").passes == 0
    assert 1 <= cost("gradcam", "photos").passes < 1.1 < cost("gradcam", "photos-vit").passes < 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("return done(torch.stack([model(each) for each in noisy(inputs)]), inputs)", 50),
        ("return done(torch.vmap(model)(noisy(inputs)), inputs)", 50),
        (
            "one = torch.func.grad(lambda x, t: model(x[None])[0].gather(0, t[None])[0]); "
            "return torch.vmap(one)(noisy(inputs).flatten(0, 1), target.repeat(50)).view(50, *inputs.shape).mean(0)",
            100,
        ),
        (
            "return done(copy.deepcopy(model).forward(noisy(inputs).flatten(0, 1)).view(50, len(inputs), -1), inputs)",
            50,
        ),
        ("with torch.inference_mode(): return done(torch.stack([model(each) for each in noisy(inputs)]), inputs)", 50),
    ],
    ids=["loop", "vmap", "vmap of gradients", "copy", "inference mode"],
)
def test_200_inputs_count_in_full_however_they_pass(body, passes):
    row = command("evaluate", "--method", plugin(body), *TABLE, "--json").rows["mine"]
    assert (row["samples"], row["passes"]) == (4, approx(passes))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return done(torch.stack(list(ThreadPoolExecutor(2).map(model, noisy(inputs)))), inputs)", "another thread"),
        ("import subprocess; subprocess.run(['true']); return inputs * model(inputs).sum()", "another process"),
        (
            "weights = [each.detach().numpy() for each in model.parameters()]; return inputs * model(inputs).sum()",
            "weights out of torch",
        ),
        ("return inputs * next(model.parameters())[0]", "no pass through it was seen"),
    ],
)
def test_work_that_escapes_the_count_makes_the_cost_unknown(body, reason):
    counted = cost(plugin(body), "windmill")
    assert counted.passes is None and reason in counted.reason


def test_collecting_a_process_that_other_code_left_behind_is_no_escape():
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    ended.itself = ended
    with watching(nn.Linear(2, 2)) as escapes:
        del ended
        gc.collect()
    assert escapes.reason is None


def test_remembered_maps_are_not_free():
    body = "key = inputs.numpy().tobytes(); seen[key] = seen[key] if key in seen else inputs * model(inputs).sum()"
    assert cost(plugin(f"{body}; return seen[key]\nseen = {{}}"), "windmill").passes is None


@pytest.mark.slow
def test_a_row_whose_cost_is_unknown_keeps_its_score_and_has_no_rank():
    body = "return done(torch.stack(list(ThreadPoolExecutor(2).map(model, noisy(inputs)))), inputs)"
    row = command("evaluate", "--method", plugin(body), *TABLE, "--json").rows["mine"]
    assert row["metrics"] and (row["passes"], row["rank"], row["divisions"]) == (None, None, [])
    assert "another thread" in row["unranked"]


def test_fitting_is_counted_apart():
    counted = cost("mean-gradient", "photos")
    assert counted.passes == 0 and counted.fit_passes == approx(200)


@pytest.mark.parametrize("task", ["photos", "photos-vit", "reviews", "reviews-decoder"])
@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_keeps_to_its_budget_and_uses_most_of_it(name, task):
    modality = "image" if task.startswith("photos") else "text"
    if describe(*parse(name)).unsuited_to(modality, frozenset()):
        assert modality == "text"
    else:
        assert 40 <= cost(f"{name}[budget=50]", task, [0]).passes <= 50


@pytest.mark.parametrize("kind", PROBES)
def test_no_sampler_overspends_a_small_budget(kind):
    for name in SAMPLERS:
        if not describe(*parse(name)).unsuited_to(PROBES[kind].modality, frozenset()):
            assert cost(f"{name}[budget=8]", PROBES[kind], [0]).passes <= 8, name


@pytest.mark.slow
def test_a_budget_reaches_a_plugin_and_passes_by_a_method_that_takes_none():
    write(
        "sized.py",
        """
        def explain(model, inputs, target, budget=3):
            return inputs * sum(model(inputs).sum(1, keepdim=True) for _ in range(budget))
        """,
    )
    methods = ["--method", "sized.py", "--method", "gradient", "--method", "shap[budget=500]"]
    rows = command("evaluate", *methods, "--budget", "50", *TABLE, "--json").rows
    found = {name: (row["passes"], row["divisions"]) for name, row in rows.items() if not row["control"]}
    assert found == {
        "sized[budget=50]": (50, [50, 500]),
        "gradient": (2, [5, 50, 500]),
        "shap[budget=500]": (500, [500]),
    }


@pytest.mark.parametrize(
    ("method", "budget", "cause"), [("shap[samples=9]", 50, "one or the other"), ("shap", 0, "at least 1")]
)
def test_a_budget_that_cannot_be_met_is_refused(method, budget, cause):
    with pytest.raises(benchmark.BenchmarkError, match=cause):
        benchmark.evaluate(method, task="windmill", trials=1, samples=2, budget=budget, progress=False)


@pytest.mark.slow
def test_the_papers_tasks_keep_the_papers_settings_until_a_budget_is_given():
    def parameters(task, *options):
        command("evaluate", "--method", "smoothgrad", "--task", task, "--trials", "1", "--samples", "1", *options)
        (file,) = (each for each in benchmark.load_run().path.rglob("smoothgrad*.json") if "." not in each.stem)
        return json.loads(file.read_text(encoding="utf-8"))["method"]["parameters"]

    assert parameters("photos") == {"absolute": True, "budget": None, "samples": 50, "sigma": 0.15}
    assert not parameters("photos-votes")["absolute"]
    sized = parameters("photos", "--budget", "5")
    assert not sized["absolute"] and "samples" not in sized


def test_a_linear_models_gradient_is_no_escape_although_it_equals_the_weights():
    model = torch.nn.Linear(12, 2)
    with watching(model) as engine:
        as_array(model.weight, (2, 12), None)
    with watching(model) as method:
        model.weight.detach().numpy()
    assert engine.reason is None and "weights out of torch" in method.reason
