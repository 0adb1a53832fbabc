"""Whatever a method or a model reads is changed in turn. The next run must equal one with an empty cache."""

import json
import os
import pickle
import random
import runpy
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import safetensors.torch
import torch

import attribution_benchmark as benchmark
from attribution_benchmark._code.own import OwnCode, recording
from attribution_benchmark._code.watching import begin_run
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import TrainedModel
from attribution_benchmark._store.models import provenance_key
from support import TABLE, command, finish, start, write

# Each way of reading gives a number. `change` stores one where that way will find it.
WAYS = {
    "a file that the code names": "float(open('named.txt').read())",
    "a file beside the code": "float(Path(__file__).with_name('beside.txt').read_text())",
    "a path with a tilde": "float(Path('~/tilde.txt').expanduser().read_text())",
    "each file of a list": "sum(float(Path(each).read_text()) for each in ['first.txt', 'second.txt'])",
    "a folder's listing": "len(list(Path('folder').glob('*.flag')))",
    "a file that may not be there": "float(os.path.exists('optional.txt'))",
    "a link that is moved": "float(Path('latest').resolve().joinpath('level.txt').read_text())",
    "a variable": "float(os.environ['LEVEL'])",
    "a file that is read on import": "AT_IMPORT",
    "a module that is imported by name": "importlib.import_module('by_' + 'name').LEVEL",
    "a checkpoint": "float(torch.load('level.pt'))",
    "a safetensors file": "float(safetensors.torch.load_file('level.safetensors')['level'])",
    "a file that a thread reads": "float(*ThreadPoolExecutor(1).map(np.load, ['level.npy']))",
}
HEAD = f"""
import importlib, os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np, safetensors.torch, torch
AT_IMPORT = float(Path('import.txt').read_text())
def level():
    return {" + ".join(WAYS.values())}
"""
METHOD = """
def explain(model, inputs, target, *, more=float(os.environ["DEFAULT"])):
    return inputs.abs() ** ((level() + more) / 20)
"""
FACTORY = """
def build(classes, width):
    model = torch.nn.Linear(width, classes)
    model.register_buffer("level", torch.tensor(level()))
    return model
"""
EDIT = """
def apply(values, rng, *, sign, mark):
    values[0] = sign * float(Path("size.txt").read_text())
    return values, np.arange(len(values)) == 0
"""
TASK = """
format_version = 1
seeds = [1]
samples = 2
source = { name = "tables", path = "table.csv" }
model = { name = "code/net.py:build" }
training = { steps = 10 }
[[manipulations]]
name = "level"
edits = [{ name = "code/edit.py", sign = -1, mark = "." }, { name = "code/edit.py", sign = 1, mark = "." }]
"""


@pytest.fixture
def change(home, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "by_name", raising=False)
    files = {
        "a file that the code names": "named.txt",
        "a file beside the code": "code/beside.txt",
        "a path with a tilde": "user/tilde.txt",
        "each file of a list": "second.txt",
        "a file that is read on import": "import.txt",
        "a file that an edit reads": "size.txt",
    }
    others = {
        "a folder's listing": lambda value: write(f"folder/{value}.flag", ""),
        "a file that may not be there": lambda value: value > 1 and write("optional.txt", ""),
        "a link that is moved": move_link,
        "a variable": lambda value: monkeypatch.setenv("LEVEL", str(value)),
        "a default from the environment": lambda value: monkeypatch.setenv("DEFAULT", str(value)),
        "a module that is imported by name": lambda value: write("code/by_name.py", f"LEVEL = {value}"),
        "a checkpoint": lambda value: torch.save(torch.tensor(value), "level.pt"),
        "a safetensors file": lambda value: safetensors.torch.save_file(
            {"level": torch.tensor(value)}, "level.safetensors"
        ),
        "a file that a thread reads": lambda value: np.save("level.npy", value),
    }

    def change(way, value):
        write(files[way], str(value)) if way in files else others[way](value)

    for way in (*files, *others):
        change(way, 1)
    write("first.txt", "1")
    for name, body in {"mine": METHOD, "net": FACTORY}.items():
        write(f"code/{name}.py", HEAD + body)
    write("code/edit.py", "from pathlib import Path\nimport numpy as np\n" + EDIT)
    np.savetxt("table.csv", np.random.default_rng(0).normal(size=(300, 4)), "%.3f", ",", header="a,b,c,d", comments="")
    write("task.toml", TASK)
    return change


def move_link(value):
    Path("latest").unlink(missing_ok=True)
    Path("latest").symlink_to(write(f"version-{value}/level.txt", str(value)).parent)


def in_turn(run, ways, change, monkeypatch):
    """`run` gives its outcome, and whether it had work to do."""
    rng, seen = random.Random(0), [run()[0]]
    for number, way in enumerate(rng.sample(ways, len(ways))):
        change(way, rng.randint(2, 5))
        outcome, worked = run()
        assert worked and outcome not in seen, way
        write(f"unrelated-{number}.txt", "")
        assert run() == (outcome, False), way
        with monkeypatch.context() as patch:
            patch.setenv("BENCHMARK_HOME", f"empty-{number}")
            assert run()[0] == outcome, way
        seen.append(outcome)


@pytest.mark.slow
def test_each_thing_that_a_method_reads(change, monkeypatch):
    def run():
        done = command("evaluate", "--method", "code/mine.py", *TABLE, "--json", "--out", f"runs/{next(count)}")
        stored = json.loads(Path(json.loads(done.out)["path"], "windmill/mine.json").read_text())
        return (done.rows["mine"]["metrics"]["attr"], stored["method"]["parameters"]), "Scoring" in done.err

    count = iter(range(1000))
    in_turn(run, [*WAYS, "a default from the environment"], change, monkeypatch)


def trained(run=command):
    done = run("train", "--task", "task.toml", "--json")
    return json.loads(done.out)["rows"][0]["weights"], "accuracy" in done.err


@pytest.mark.slow
def test_each_thing_that_a_model_or_an_edit_reads(change, monkeypatch):
    in_turn(trained, [*WAYS, "a file that an edit reads"], change, monkeypatch)


@pytest.mark.slow
def test_a_models_reads_are_known_to_another_process(change):
    weights, _ = trained()
    assert trained(lambda *given: finish(start(*given))) == (weights, False)
    change("a checkpoint", 3)
    assert trained(lambda *given: finish(start(*given))) == (trained()[0], True) != (weights, True)


@pytest.mark.slow
def test_two_copies_of_a_method_each_read_what_lies_beside_them():
    def attr(folder):
        return command("evaluate", "--method", f"{folder}/m.py", *TABLE, "--json").rows["m"]["metrics"]["attr"]

    for power in (1, 3):
        write(f"{power}/power.txt", str(power))
        body = "return inputs ** int(open(__file__[:-4] + 'power.txt').read())"
        write(f"{power}/m.py", f"def explain(model, inputs, target): {body}")
    assert attr(1) != attr(3)


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("import subprocess\ndef f(): subprocess.run(['true'])", "starts another process"),
        (
            "import multiprocessing as m\ndef f(): (p := m.get_context('spawn').Process()).start(); p.join()",
            "another process",
        ),
        ("import sqlite3\ndef f(): sqlite3.connect('level.db').close()", "reads a database"),
        ("import onnxruntime\ndef f(): ...", "uses onnxruntime"),
        ("import torch\ndef f(): torch.from_file('level.db')", "from_file"),
        ("import torch, scipy.ndimage, sklearn.linear_model\ndef f(): ...", None),
        (
            "import tempfile\ndef f():\n with tempfile.TemporaryDirectory() as d:\n"
            "  open(d + '/a', 'w').close(); open(d + '/a').close()",
            None,
        ),
    ],
)
def test_what_cannot_be_seen_is_never_taken_as_unchanged(code, doubt):
    with closing(sqlite3.connect("level.db")) as database:
        database.execute("create table level (value)")
    own = OwnCode(f"{write('m.py', code).resolve()}:f")
    begin_run()
    with recording() as reads:
        own.call(own.load())
    assert reads().are_current() == (doubt is None) and (doubt or "") in (reads().doubt or "")


@pytest.mark.slow
def test_a_method_in_doubt_is_scored_again_and_says_why():
    body = "return inputs ** int(subprocess.check_output(['cat', 'power.txt']))"
    plugin = write("m.py", f"import subprocess\ndef explain(model, inputs, target): {body}")
    found = []
    for power in "13":
        write("power.txt", power)
        done = command("evaluate", "--method", plugin, *TABLE, "--json")
        assert "scored again in each run, since your code starts another process" in done.err
        found.append(done.rows["m"]["metrics"]["attr"])
    assert found[0] != found[1]


RECIPE = """
import torch
from attribution_tasks.causal.specs import Mlp

SCALE = torch.load("scale.pt")

class Scaled(Mlp):
    def fit(self, model, data, training):
        with torch.no_grad():
            next(model.parameters()).mul_(SCALE * float(open("more.txt").read()))

if __name__ == "__main__":
    from importlib.metadata import entry_points
    import attribution_benchmark as benchmark
    task = entry_points(group="attribution_benchmark.tasks")["circles"].load()
    trial = task.trials[0].model_copy(update={"recipe": Scaled(depth=1, width=4)})
    print(benchmark.load_trial(task.model_copy(update={"trials": (trial,)})).model.state_dict())
"""


@pytest.mark.slow
def test_a_recipe_in_a_script_that_reads_before_the_engine_can_watch(home):
    def run():
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
        return done.stdout, len(list(home.glob("models/*.safetensors"))), "(1/1): accuracy" in done.stderr

    os.utime(write("script.py", RECIPE), (0, 0))
    write("more.txt", "1")
    torch.save(torch.tensor(1), "scale.pt")
    first, count, trained_first = run()
    assert trained_first and run() == (first, count, False)
    torch.save(torch.tensor(2), "scale.pt")
    doubled, *_ = run()
    write("more.txt", "0.5")
    assert doubled != first == run()[0]


@pytest.mark.parametrize("key_with_guesses", [False, True])
def test_a_model_from_an_earlier_release_is_kept_while_it_is_newer_than_all_that_it_reads(
    change, home, key_with_guesses
):
    def as_it_was_stored():
        (record,) = (file for file in home.glob("models/*.json") if Store().read(TrainedModel, file.stem))
        record.with_stem(provenance_key(record.stem)).unlink()
        time.sleep(0.02)  # the file system's clock is coarse
        os.utime(record)
        record.rename(record.with_stem("0" * 64) if key_with_guesses else record)

    write("code/net.py", "import torch\nlevel = lambda: float(torch.load('level.pt'))" + FACTORY)
    weights, _ = trained()
    as_it_was_stored()
    time.sleep(0.02)
    change("a checkpoint", 4)
    changed, _ = trained()
    assert changed != weights
    for file in home.glob(f"models/{'0' * 64}.json"):
        file.unlink()
    as_it_was_stored()
    with mock.patch("attribution_benchmark._engine.train.train", None):
        assert trained()[0] == changed


GUIDED = """
import torch
def plain(model, inputs, target):
    return torch.autograd.grad(model(inputs.requires_grad_()).gather(1, target[:, None]).sum(), inputs)[0]
def guided(model, inputs, target, done=[]):
    def forward(self, x):
        y = x.clamp(min=0)
        if y.requires_grad: y.register_hook(lambda g: g.clamp(min=0))
        return y
    if not done:
        torch.nn.ReLU.forward = forward
        done.append(True)
    return plain(model, inputs, target)
"""


@pytest.mark.slow
@pytest.mark.parametrize("given_as", ["a file", "functions"])
def test_one_methods_patch_of_torch_never_reaches_another(home, given_as):
    def attr(*methods):
        rows = benchmark.evaluate(list(methods), task="circles", trials=2, samples=4, progress=False).rows
        return [row["metrics"]["attr"]["mean"] for row in rows[: len(methods)]]

    functions = runpy.run_path(str(write("m.py", GUIDED)))
    guided, plain = (f"m.py:{name}" if given_as == "a file" else functions[name] for name in ("guided", "plain"))
    first, second, built_in = attr(guided, plain, "gradient")
    assert second == pytest.approx(built_in) and abs(first - second) > 0.001
    assert attr(plain, guided) == [second, first]


def test_a_method_that_minds_its_batch_scores_as_it_does_alone():
    def relative(model, inputs, target):
        return inputs - 0.9 * inputs.mean(0)

    def permuted(model, inputs, target):
        return inputs - inputs.roll(1, 0)

    def scores(samples):
        done = benchmark.evaluate(
            [relative, permuted, "magnitude"], task="windmill", trials=2, samples=samples, progress=False
        )
        assert "others in its batch" in done.rows[1]["reason"]
        frame = done.to_dataframe(per_sample=True)
        return [frame[frame.method == name].attr.tolist() for name in ("relative", "magnitude")]

    ours, alone = scores(6)
    assert ours == pytest.approx(alone, abs=1e-5)


def test_the_model_that_a_method_gets_can_be_pickled():
    def pickling(model, inputs, target):
        return pickle.loads(pickle.dumps(model))(inputs).sum(1, keepdim=True) * inputs

    assert benchmark.evaluate(pickling, task="windmill", trials=1, samples=2, progress=False).ok
