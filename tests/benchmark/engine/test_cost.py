"""Cost in passes: counted in full however it is spent, never small where work escapes, and held to a budget."""

import gc
import json
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import torch
from pytest import approx
from torch import nn

import attribution_benchmark as benchmark
from attribution_benchmark._engine.explain.arithmetic import Arithmetic, forward_pass, gradient_passes
from attribution_benchmark._engine.explain.attributor import as_array, explain_all
from attribution_benchmark._engine.explain.cost import audit_method, cost_of_run, with_audited_cost
from attribution_benchmark._engine.explain.escapes import Escapes
from attribution_benchmark._engine.explain.formulas import FACTORS, FORMULAS
from attribution_benchmark._methods.binding import bind, load
from attribution_benchmark._methods.description import describe
from attribution_benchmark._methods.names import built_in_papers
from attribution_benchmark._methods.reference import parse
from support import PROBES, TABLE, built, command, subject, write

SAMPLERS = [name for name, paper in built_in_papers().items() if "sized_by" in paper]
HEAD = """
import copy, threading, torch
import numpy as np
import multiprocessing.pool
from concurrent.futures import ThreadPoolExecutor

def gradient(model, x, target):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(model(x).gather(1, target[:, None]).sum(), x)[0]
def noisy(x): return x + 0.1 * torch.randn(50, *x.shape)
def done(out, x): return torch.as_tensor(out).detach().std(0).sum(-1, keepdim=True) * x
"""


def cost(method, task, indices=(0, 1)):
    (reference,), opened = parse(method), subject(*built(task))
    binding = bind(load(reference), reference)
    scored = explain_all(binding, opened, indices, batching="together", counts_passes=True)
    if not reference.built_in:
        scored = with_audited_cost(binding, opened, scored, audit_method(binding, opened, scored))
    return cost_of_run(scored)


def plugin(body):
    return str(write("mine.py", f"{HEAD}\ndef explain(model, inputs, target, context):\n    {body}\n"))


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


FIFTY_TIMES = "return done(torch.stack([{}(each) for each in noisy(inputs)]), inputs)"
ROUTES = {
    "loop": (FIFTY_TIMES.format("model"), 50),
    "vmap": ("return done(torch.vmap(model)(noisy(inputs)), inputs)", 50),
    "vmap of gradients": (
        "one = torch.func.grad(lambda x, t: model(x[None])[0].gather(0, t[None])[0]); "
        "return torch.vmap(one)(noisy(inputs).flatten(0, 1), target.repeat(50)).view(50, *inputs.shape).mean(0)",
        100,
    ),
    "copy": (FIFTY_TIMES.format("copy.deepcopy(model).forward"), 50),
    "inference mode": ("with torch.inference_mode(): " + FIFTY_TIMES.format("model"), 50),
    "threads": ("return done(torch.stack(list(ThreadPoolExecutor(2).map(model, noisy(inputs)))), inputs)", 50),
    "trace": ("traced = torch.jit.trace(model, inputs, check_trace=False); " + FIFTY_TIMES.format("traced"), 51),
    "frozen": (
        "frozen = torch.jit.freeze(torch.jit.trace(model, inputs, check_trace=False)); " + FIFTY_TIMES.format("frozen"),
        51,
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("route", ROUTES)
def test_passes_count_in_full_however_they_are_made(route):
    body, passes = ROUTES[route]
    assert cost(plugin(body), "windmill").passes == approx(passes, abs=0.1)


@pytest.mark.filterwarnings("ignore")
def test_a_traced_model_with_several_heads_counts_in_full():
    body = "traced = torch.jit.trace(model, inputs, check_trace=False); [traced(inputs) for _ in range(5)]"
    assert cost(plugin(f"{body}; return inputs"), "photos-votes", [0]).passes == approx(6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "made", ["torch.export.export(model, (inputs,)).module()", "torch.compile(model, backend='aot_eager')"]
)
def test_an_exported_or_compiled_model_counts_in_full(made):
    assert cost(plugin(f"made = {made}; " + FIFTY_TIMES.format("made")), "windmill").passes == approx(50, abs=1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_work_that_a_compiler_hides_is_counted_uncompiled():
    compiler = "def opaque(graph, examples): return lambda *given: (torch.zeros(len(examples[0]), 2),)"
    body = "made = torch.compile(lambda x: model(x), backend=opaque); [made(inputs) for _ in range(9)]; return inputs"
    assert cost(plugin(f"{body}\n{compiler}"), "windmill").passes == approx(9)


def test_work_for_a_whole_batch_is_shared_among_its_inputs():
    body = "with torch.no_grad(): model(context.background)\n    return gradient(model, inputs, target)"
    assert cost(plugin(body), "windmill", range(16)).passes == approx(2 + 100 / 16)


def test_a_few_expensive_inputs_count_for_what_they_took():
    body = """for single, seed in zip(inputs, context.seeds):
        if seed == context.seeds[-1] and len(inputs) > 1:
            point = single[None].requires_grad_()
            logit = model(point)[0, 0]
            [torch.autograd.grad(logit, point, retain_graph=True) for _ in range(159)]
    return gradient(model, inputs, target)"""
    assert cost(plugin(body), "windmill", range(16)).passes == approx(2 + 160 / 16)


@pytest.mark.parametrize("library", ["np.asarray", "torch.as_tensor", "lambda x: torch.as_tensor(x)[None]"])
def test_a_regression_costs_the_same_in_any_library(library):
    body = f"""kept = (torch.rand(500, inputs.shape[1]) > 0.5).float()
    with torch.no_grad(): logits = model(kept * inputs)
    x, y = map({library}, (kept, logits))
    x.swapaxes(-1, -2) @ x, x.swapaxes(-1, -2) @ y
    return inputs"""
    assert cost(plugin(body), "windmill", [0]).passes == 500


@pytest.mark.parametrize("layer", ["x @ w.clamp(min=0).T", "(x @ torch.cat([w, w]).T)"])
def test_a_rewritten_layer_is_not_free(layer):
    model = nn.Sequential(nn.Linear(12, 64), nn.Linear(64, 64), nn.Linear(64, 2))
    arithmetic = Arithmetic(model)
    with arithmetic.counting():
        exec(layer, {"torch": torch, "x": torch.ones(3, 64), "w": model[1].weight})
    assert arithmetic.count >= 2 * 3 * 64 * 64


def test_a_layer_that_is_written_with_broadcasting_is_not_free():
    body = """matrix = max(model.parameters(), key=torch.numel)
    [(torch.ones(2, 1, matrix.shape[1]) * matrix).sum(-1) for _ in range(100)]
    return inputs * model(inputs).sum(1, keepdim=True) * 0.5"""
    assert cost(plugin(body), "windmill").passes > 50


def test_a_network_of_the_methods_own_is_not_free():
    arithmetic = Arithmetic(nn.Linear(12, 2))
    with arithmetic.counting():
        nn.Linear(7, 5)(torch.ones(3, 7))
    assert arithmetic.count == 2 * 3 * 7 * 5


@pytest.mark.parametrize(
    "work",
    [
        "with multiprocessing.pool.ThreadPool(2) as pool: pool.map(np.argsort, inputs.numpy())",
        "list(ThreadPoolExecutor(2).map(lambda x: torch.from_numpy(np.argsort(x)), inputs.numpy()))",
        "from sklearn.ensemble import ExtraTreesRegressor; ExtraTreesRegressor(2, n_jobs=2).fit(np.eye(4), range(4))",
        pytest.param("import joblib; joblib.Parallel(2)(map(joblib.delayed(abs), [1, 2]))", marks=pytest.mark.slow),
    ],
)
def test_a_pool_that_does_not_get_the_model_costs_nothing(work):
    assert cost(plugin(f"{work}\n    return gradient(model, inputs, target)"), "windmill").passes == 2


IN_A_PROCESS = "import subprocess, sys; subprocess.run([sys.executable, '-c', '']); return inputs * model(inputs).sum()"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("body", "task", "reason"),
    [
        (IN_A_PROCESS, "windmill", "another process"),
        pytest.param(
            "import joblib; joblib.Parallel(2)(joblib.delayed(len)([model]) for _ in 'ab'); return inputs",
            "windmill",
            "sends the model to another process",
            marks=pytest.mark.slow,
        ),
        (
            "weights = [each.detach().numpy() for each in model.parameters()]; return inputs * model(inputs).sum()",
            "windmill",
            "weights out of torch",
        ),
        ("return inputs * next(model.parameters())[0]", "windmill", "no pass through it was seen"),
        pytest.param(
            "torch.jit.optimize_for_inference(torch.jit.trace(model, inputs))(inputs); return inputs",
            "photos",
            "no formula counts",
            marks=pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="it needs oneDNN"),
        ),
    ],
)
def test_work_that_escapes_the_count_makes_the_cost_unknown(body, task, reason):
    counted = cost(plugin(body), task)
    assert counted.passes is None and reason in counted.reason


def test_collecting_a_process_that_other_code_left_behind_is_no_escape():
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    ended.itself = ended
    escapes = Escapes(nn.Linear(2, 2))
    with escapes.watching():
        del ended
        gc.collect()
    assert escapes.reason is None


@pytest.mark.parametrize("key", ["inputs.tolist()", "context.seeds, sum(w.sum().item() for w in model.parameters())"])
def test_what_a_method_remembers_from_an_earlier_run_is_not_free(key):
    body = f"""import joblib
    def smoothed(key): return gradient(model, noisy(inputs).flatten(0, 1), target.repeat(50)).mean(0)
    return joblib.Memory("memo", verbose=0).cache(smoothed)(({key})) + gradient(model, inputs, target)"""
    assert [cost(plugin(body), "windmill").passes for _ in range(2)] == [102, 102]


@pytest.mark.slow
def test_a_row_whose_cost_is_unknown_keeps_its_score_and_has_no_rank():
    row = command("evaluate", "--method", plugin(IN_A_PROCESS), *TABLE, "--json").rows["mine"]
    assert row["metrics"] and (row["passes"], row["rank"], row["divisions"]) == (None, None, [])
    assert "another process" in row["unranked"]


@pytest.mark.slow
def test_a_users_method_is_counted_on_every_model():
    method = plugin("return inputs * model(inputs).sum(1, keepdim=True)")
    command("evaluate", "--method", method, "--task", "windmill", "--samples", "2", "--trials", "4", "--out", "run")
    trials = json.loads(Path("run/windmill/mine.json").read_text(encoding="utf-8"))["trials"]
    assert [trial["scores"]["cost"]["passes"] for trial in trials] == [1, 1, 1, 1]


def test_counting_changes_no_map_and_leaves_no_kernel_behind():
    (reference,), opened = parse("smoothgrad[samples=3]"), subject(*built("reviews-decoder"))
    binding = bind(load(reference), reference)
    plain, counted = (explain_all(binding, opened, [0], batching="together", counts_passes=on) for on in (False, True))
    assert (plain.batches[0].attributions == counted.batches[0].attributions).all() and counted.spent.passes > 6
    assert not torch._C._dispatch_has_kernel_for_dispatch_key("aten::mm", "BackendSelect")


def test_no_copy_of_the_model_outlives_the_count():
    copies = []

    def explain(model, inputs, target):
        copies.append(weakref.ref(model))
        assert sum(copy() is not None for copy in {id(copy()): copy for copy in copies}.values()) == 1
        return inputs

    gc.disable()
    try:
        assert cost(explain, "windmill").passes == 0
        assert len(copies) > 2 and not any(copy() for copy in copies)
    finally:
        gc.enable()


def test_running_out_of_memory_does_not_cost_the_rank():
    def explain(model, inputs, target, context):
        if context.batch_size > 2:
            raise torch.OutOfMemoryError
        return inputs * model(inputs).sum(1, keepdim=True)

    assert cost(explain, "windmill").passes == 1


def by_schema(name, **given):
    """Apply a formula to the arguments that torch's schema names, as a device's kernel would be called."""
    names = [argument.name for argument in getattr(torch.ops.aten, name).default._schema.arguments]
    assert set(given) <= set(names)
    return FORMULAS[name](**dict.fromkeys(names) | given, result=None)


def test_the_kernels_of_gpus_count_as_the_cpus_do():
    model, inputs = Recurrent(nn.LSTM).requires_grad_(False), torch.randn(3, 9, 6)
    lstm, weights = forward_pass(model, inputs), list(model.parameters())
    for name in ("_cudnn_rnn", "_cudnn_rnn_backward", "miopen_rnn", "miopen_rnn_backward"):
        assert by_schema(name, input=inputs, weight=weights) == lstm
    for name in ("_lstm_mps", "lstm_mps_backward"):
        assert by_schema(name, input=inputs, params=weights) == lstm
    for name in ("lstm_cell", "lstm_cell_backward_impl", "gru_cell", "gru_cell_backward"):
        assert by_schema(f"_thnn_fused_{name}") == 0

    layer = nn.Linear(6, 4)
    assert by_schema("linear", input=inputs, weight=layer.weight) == forward_pass(layer, inputs)
    backward = {"grad_output": layer(inputs), "weight": layer.weight, "output_mask": [True, False, False]}
    assert by_schema("linear_backward", **backward) == forward_pass(layer, inputs)

    heads = dict.fromkeys(("query", "key", "value"), torch.ones(3, 2, 5, 4))
    for name in FORMULAS:
        if "scaled_dot_product" in name:
            assert by_schema(name, **heads) == 3 * 2 * 5 * 5 * 4 * (8 if name.endswith("backward") else 4)
    for name, factors in FACTORS.items():
        assert set(factors) <= {argument.name for argument in getattr(torch.ops.aten, name).default._schema.arguments}


def test_the_weights_gradients_cost_the_same_in_a_fused_recurrent_kernel():
    def passes(kind):
        model, inputs = Recurrent(kind), torch.randn(2, 60, 6, requires_grad=True)
        arithmetic = Arithmetic(model)
        with arithmetic.counting():
            model(inputs).sum().backward()
        return arithmetic.count / forward_pass(model, inputs)

    assert passes(nn.LSTM) == approx(3, rel=0.01) and passes(nn.GRU) == approx(3, rel=0.01)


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

    assert parameters("photos") == {"absolute": True, "budget": None, "samples": 50, "scale": None, "sigma": 0.15}
    assert not parameters("photos-votes")["absolute"]
    sized = parameters("photos", "--budget", "5")
    assert not sized["absolute"] and "samples" not in sized


def test_a_linear_models_gradient_is_no_escape_although_it_equals_the_weights():
    model = torch.nn.Linear(12, 2)
    engine, method = Escapes(model), Escapes(model)
    with engine.watching():
        as_array(model.weight, (2, 12), None)
    with method.watching():
        model.weight.detach().numpy()
    assert engine.reason is None and "weights out of torch" in method.reason
