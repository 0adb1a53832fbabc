"""Methods that start processes, read their input, hang, or return and raise odd things."""

import os
import signal
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import psutil
import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._store.cache import Store
from support import TABLE, command, finish, start, write

if sys.platform == "win32":
    pytest.skip("needs the signals and commands of POSIX", allow_module_level=True)

# Children that leave in each way: an executor's, a plain one, and a daemon with a session and environment of its own.
STARTS_PROCESSES = """
import concurrent.futures, os, pathlib, re, subprocess, sys

def explain(model, inputs, target, *, then):
    pool = concurrent.futures.ProcessPoolExecutor(2)
    list(pool.map(abs, range(4)))
    subprocess.Popen(["sleep", "600"])
    subprocess.run("sleep 600 &", shell=True, start_new_session=True, env={"TEST_RUN": os.environ["TEST_RUN"]})
    pathlib.Path("started").touch()
    if then == "crash":
        os.kill(os.getpid(), 9)
    if then == "hang":
        re.match(r"(a+)+$", "a" * 60 + "b")  # holds the interpreter's lock
    return inputs
"""


@pytest.fixture
def survivors(monkeypatch):
    """Lists the processes of this test's runs, by a mark in their environment."""
    monkeypatch.setenv("TEST_RUN", mark := uuid.uuid4().hex)

    def alive(patience=0):
        deadline = time.monotonic() + patience
        while True:
            every = psutil.process_iter(["environ"])
            found = [
                each
                for each in every
                if (each.info["environ"] or {}).get("TEST_RUN") == mark and each.pid != os.getpid()
            ]
            if not found or time.monotonic() > deadline:
                return found
            time.sleep(0.05)

    yield alive
    for process in alive():
        process.kill()


def forking_command(*arguments, expect=0):
    """As a process of its own, the command forks its children. In this process it starts new interpreters."""
    return finish(start(*arguments), expect)


@pytest.mark.slow
@pytest.mark.parametrize("command", [command, forking_command])
def test_all_that_a_method_started_ends_with_it_and_the_others_finish(survivors, command):
    write("m.py", STARTS_PROCESSES)
    methods = [part for then in ("crash", "hang", "return") for part in ("--method", f"m.py[then={then}]")]
    rows = command("evaluate", *methods, *TABLE, "--timeout", "15", "--json", expect=1).rows
    assert "SIGKILL" in rows["m[then=crash]"]["reason"] and "timeout" in rows["m[then=hang]"]["reason"]
    assert rows["m[then=return]"]["status"] == "ok" and survivors(patience=2) == []


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_all_that_a_method_started_ends_with_the_command(survivors, sent, status):
    write("m.py", STARTS_PROCESSES)
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    process = start("evaluate", "--method", "m.py[then=hang]", *TABLE, **interruptible)
    while not Path("started").exists():
        assert process.poll() is None
        time.sleep(0.05)
    assert len(survivors()) >= 7
    process.send_signal(sent)
    finish(process, expect=status)
    assert survivors(patience=30) == []


@pytest.mark.slow
@pytest.mark.parametrize("command", [command, forking_command])
def test_pools_loaders_and_standard_input_work(survivors, command):
    # Its name is no identifier, and a spawned process must still find its functions.
    write(
        "my-pools.py",
        """
        import multiprocessing, subprocess, sys

        def same(value):
            return value

        def explain(model, inputs, target):
            import torch
            assert sys.stdin.read() == "" == subprocess.run(["cat"], capture_output=True, text=True).stdout
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    rows = pool.map(same, inputs.tolist())
            return torch.cat(list(torch.utils.data.DataLoader(torch.tensor(rows), num_workers=1)))
        """,
    )
    rows = command("evaluate", "--method", "my-pools.py", *TABLE, "--json").rows
    assert rows["my-pools"]["metrics"] == rows["magnitude"]["metrics"] and survivors() == []


@pytest.mark.slow
def test_whatever_a_method_raises_is_its_own_failure():
    write(
        "odd.py",
        """
        import torch
        class Unspeakable(BaseException):
            def __str__(self): raise RuntimeError
        def interrupts(model, inputs, target): raise KeyboardInterrupt
        def surrogate(model, inputs, target): raise ValueError("caf\\udce9")
        def unspeakable(model, inputs, target): raise Unspeakable
        def vandal(model, inputs, target):
            torch.Tensor.tolist = None
            return inputs
        """,
    )
    causes = {
        "interrupts": "KeyboardInterrupt (odd.py",
        "surrogate": "caf\\udce9",
        "unspeakable": "Unspeakable",
        "vandal": "outside the method",
    }
    rows = command(
        "evaluate", *(part for name in causes for part in ("--method", f"odd.py:{name}")), *TABLE, "--json", expect=1
    ).rows
    assert all(cause in rows[f"odd:{name}"]["reason"] for name, cause in causes.items())


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_whatever_a_method_returns_gets_scores_or_its_true_cause():
    forms = {
        "matrix": lambda inputs: np.matrix(inputs.numpy()),
        "sparse": lambda inputs: inputs.to_sparse(),
        "unmasked": lambda inputs: np.ma.masked_invalid(inputs.numpy()),
        "masked values": lambda inputs: np.ma.masked_less(inputs.numpy(), 0),
        "meta device": lambda inputs: inputs.to("meta"),
        "too large": lambda inputs: inputs.double().sign() * 1e308,
        "tuple": lambda inputs: (inputs,),
    }
    methods = [
        benchmark.method(name)(lambda model, inputs, target, form=form: form(inputs)) for name, form in forms.items()
    ]
    rows = {row["method"]: row for row in benchmark.evaluate(methods, task="windmill", trials=1, progress=False).rows}
    for name in forms:
        if name in ("matrix", "sparse", "unmasked"):
            assert rows[name]["metrics"] == rows["magnitude"]["metrics"]
        else:
            assert name in rows[name]["reason"]


@pytest.mark.slow
def test_a_users_method_never_takes_anothers_name():
    names = ["Shap", "ORACLE", "chance", "mine", "Mine", "gradient"]
    methods = [benchmark.method(name)(lambda model, inputs, target: inputs) for name in names]
    write("occlusion.py", "def explain(model, inputs, target): return inputs")
    rows = benchmark.evaluate([*methods, "occlusion.py", "gradient"], task="windmill", trials=1, progress=False).rows
    assert [row["method"] for row in rows[:8]] == [
        "Shap-2",
        "ORACLE-2",
        "chance-2",
        "mine",
        "Mine-2",
        "gradient-2",
        "occlusion.py",
        "gradient",
    ]


@pytest.mark.slow
def test_every_command_trains_damaged_weights_again(home):
    task = [
        "--task",
        write(
            "t.toml",
            'format_version = 1\nseeds = [1]\nsource = { name = "reviews", train_size = 300 }\ntraining.epochs = 1',
        ),
    ]
    command("train", *task)
    (weights,) = home.glob("models/*.safetensors")
    for arguments in (["train", *task], ["cache", "export", "m.zip", *task]):
        weights.write_bytes(b"")
        command(*arguments)
        assert Store().read_weights(weights.stem)
    weights.write_bytes(b"")
    assert "With --task, they are trained again" in command("cache", "export", "m.zip", expect=2).err


@pytest.mark.parametrize(
    "arguments", [["evaluate", "--method", "gradient"], ["check", "gradient"], ["train"], ["cache", "import", "x.zip"]]
)
def test_a_home_that_cannot_be_written_gets_one_line(monkeypatch, arguments):
    monkeypatch.setenv("BENCHMARK_HOME", str(write("file", "").resolve() / "cache"))
    (line,) = command(*arguments, expect=2).err.splitlines()
    assert "BENCHMARK_HOME" in line
