"""Users' code always runs, so whatever it reads may change between runs. And it leaves the interpreter as it was."""

import json
import os
import pickle
import random
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import attribution_benchmark as benchmark
from attribution_benchmark._base.files import file_digest
from attribution_benchmark._engine.train import steps
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import TrainedModel, _checksum
from attribution_benchmark._store.models import provenance_key
from support import PLUGIN, TABLE, command, finish, start, write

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
    "a database": "sqlite3.connect('level.db').execute('select max(value) from level').fetchone()[0]",
    "another process": "float(subprocess.check_output(['cat', 'piped.txt']))",
    "a file that compiled code reads": "float(torch.from_file('level.bin', size=1))",
}
HEAD = f"""
import importlib, os, sqlite3, subprocess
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
        "another process": "piped.txt",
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
        "a database": store_in_a_database,
        "a file that compiled code reads": lambda value: np.float32(value).tofile("level.bin"),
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


def store_in_a_database(value):
    with closing(sqlite3.connect("level.db")) as database, database:
        database.execute("create table if not exists level (value)")
        database.execute("insert into level values (?)", [value])


def shuffled(ways):
    rng = random.Random(0)
    return [(way, rng.randint(2, 5)) for way in rng.sample(ways, len(ways))]


@pytest.mark.slow
def test_a_method_is_scored_on_what_it_reads_now(change):
    def attr():
        return command("evaluate", "--method", "code/mine.py", *TABLE, "--json").rows["mine"]["metrics"]["attr"]["mean"]

    seen = [attr()]
    for way, value in shuffled([*WAYS, "a default from the environment"]):
        change(way, value)
        seen.append(attr())
        assert seen[-1] not in seen[:-1], way


def test_a_method_runs_every_time_and_its_controls_do_not(home):
    plugin = write("m.py", "def explain(model, inputs, target):\n    open('calls', 'a').write('.')\n    return inputs")
    command("evaluate", "--method", plugin, *TABLE)
    calls, cached = len(Path("calls").read_text()), {file: file.stat().st_mtime_ns for file in home.glob("scores/*")}
    command("evaluate", "--method", plugin, *TABLE)
    assert len(Path("calls").read_text()) == 2 * calls
    assert cached and cached == {file: file.stat().st_mtime_ns for file in home.glob("scores/*")}


def trained(run=command):
    """Return the model's weights, and whether there was work to do."""
    done = run("train", "--task", "task.toml", "--json")
    return json.loads(done.out)["rows"][0]["weights"], "accuracy" in done.err


@pytest.mark.slow
def test_a_model_is_trained_again_exactly_when_its_code_produces_something_else(change, monkeypatch):
    seen = [trained()[0]]
    for number, (way, value) in enumerate(shuffled([*WAYS, "a file that an edit reads"])):
        change(way, value)
        weights, worked = trained()
        assert worked and weights not in seen, way
        write(f"unrelated-{number}.txt", "")
        assert trained() == (weights, False), way
        with monkeypatch.context() as patch:
            patch.setenv("BENCHMARK_HOME", f"empty-{number}")
            assert trained()[0] == weights, way
        seen.append(weights)


@pytest.mark.parametrize(
    "layer",
    [
        "torch.nn.Dropout(setting())",
        "type('Scale', (torch.nn.Module,), {'forward': lambda self, x: x * setting()})()",
        "type('Noise', (torch.nn.Module,), {'forward': lambda self, x: x * (setting() if self.training else 1)})()",
    ],
)
def test_a_setting_that_is_no_weight_decides_the_model_too(change, layer):
    factory = f"""
    import torch
    def setting(): return float(open("setting.txt").read())
    def build(classes, width): return torch.nn.Sequential({layer}, torch.nn.Linear(width, classes))
    """
    write("code/net.py", factory)
    write("setting.txt", "0.1")
    first, _ = trained()
    assert trained() == (first, False)
    write("setting.txt", "0.6")
    assert trained()[0] != first


@pytest.mark.slow
def test_another_process_uses_the_model_until_its_code_produces_something_else(change):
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


RECIPE = """
import torch
from attribution_tasks.causal.mlp import Mlp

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
def test_a_users_training_code_runs_every_time(home):
    def weights():
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True).stdout

    os.utime(write("script.py", RECIPE), (0, 0))
    write("more.txt", "1")
    torch.save(torch.tensor(1), "scale.pt")
    first = weights()
    torch.save(torch.tensor(2), "scale.pt")
    doubled = weights()
    write("more.txt", "0.5")
    assert doubled != first == weights()


def store_as_an_earlier_release(home, provenance, key=None):
    """Replace the only model's provenance with an older one, or with none, as before 0.5.0."""
    (record,) = (file for file in home.glob("models/*.json") if Store().read(TrainedModel, file.stem))
    stored = record.with_stem(provenance_key(record.stem))
    stored.unlink()
    if provenance:
        content = json.dumps({"weights": Store().read(TrainedModel, record.stem).weights, **provenance}).encode()
        stored.write_bytes(b'%b, "entry": %b}' % (_checksum(content), content))
    record.rename(record.with_stem(key or record.stem))


@pytest.fixture
def trainings(monkeypatch):
    """The names of the trials that are trained in this process from now on."""
    names, real = [], steps.train

    def counted(trial, *arguments, **options):
        names.append(trial.name)
        return real(trial, *arguments, **options)

    monkeypatch.setattr(steps, "train", counted)
    return names


@pytest.mark.parametrize("key", [None, "0" * 64])
def test_a_model_from_before_0_5_is_used_and_then_checked_like_any_other(change, home, trainings, key):
    weights, _ = trained()
    store_as_an_earlier_release(home, None, key)
    assert trained()[0] == weights and len(trainings) == 1
    change("a checkpoint", 4)
    assert trained()[0] != weights


@pytest.mark.parametrize(
    ("changed", "doubt", "kept"), [(False, None, True), (True, None, False), (False, "reads a database", False)]
)
def test_a_model_from_0_5_is_used_if_the_files_that_it_read_are_unchanged(
    change, home, trainings, changed, doubt, kept
):
    trained()
    file = Path("named.txt").resolve()
    reads = {"states": {"file": {str(file): file_digest(file)}}, "libraries": {}, "doubt": doubt}
    store_as_an_earlier_release(home, {"origin": "trained", "reads": reads, "code_state": "0"})
    if changed:
        change("a file that the code names", 2)
    trained()
    assert len(trainings) == (1 if kept else 2)


def test_an_imported_model_is_used_and_is_never_overwritten(change, trainings, monkeypatch):
    weights, _ = trained()
    command("cache", "export", "models.zip")
    monkeypatch.setenv("BENCHMARK_HOME", "elsewhere")
    command("cache", "import", "models.zip")
    assert trained()[0] == weights and len(trainings) == 1
    change("a checkpoint", 4)
    assert trained()[0] != weights
    change("a checkpoint", 1)
    assert trained()[0] == weights and len(trainings) == 2


INTERPRETER = """
import builtins, importlib, importlib.machinery, io, multiprocessing, os, pickle, sys, threading
import multiprocessing.process

import attribution_benchmark as benchmark

# These libraries add their own import hooks when they are first imported.
import captum.attr, datasets, pandas, torch._dynamo

OWNERS = [
    os, os.path, type(os.environ), builtins, io, threading, threading.Thread, multiprocessing,
    multiprocessing.process.BaseProcess, importlib, importlib.machinery.SourceFileLoader,
]

def state():
    functions = [{name: value for name, value in vars(owner).items() if callable(value)} for owner in OWNERS]
    return functions, list(sys.meta_path), list(sys.path_hooks)

before = state()
done = benchmark.evaluate(["m.py", lambda model, inputs, target: inputs], task="task.toml", progress=False)
assert done.rows and all(row["status"] != "failed" for row in done.rows)
assert state() == before
assert pickle.loads(pickle.dumps(os.stat)) is os.stat
"""


def test_evaluate_leaves_the_interpreter_as_it_was(change):
    write("m.py", PLUGIN)
    write("task.toml", TASK.replace("steps = 10", "steps = 300"))
    done = subprocess.run([sys.executable, "-c", INTERPRETER], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


NOISY = """
import numpy as np, torch
rng = np.random.default_rng(0)
def explain(model, inputs, target):
    return inputs + torch.as_tensor(rng.normal(size=inputs.shape), dtype=inputs.dtype)
"""


@pytest.mark.slow
def test_a_module_level_generator_gives_the_same_scores_on_any_number_of_processes(home):
    def run(jobs):
        options = ["--task", "windmill", "--trials", "4", "--samples", "4", "--json", "--jobs", jobs]
        return command("evaluate", "--method", write("m.py", NOISY), *options)

    alone, shared = run(1), run(2)
    assert alone.rows["m"]["metrics"] == shared.rows["m"]["metrics"]
    assert "m is not repeatable" in alone.err and "rest of their batch" not in alone.err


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
