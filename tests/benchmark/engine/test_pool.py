"""Several processes on one machine: when they start, and that nothing depends on them."""

import json
import os
import subprocess
from contextlib import closing
from pathlib import Path
from unittest import mock

import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from attribution_benchmark._base import registry
from attribution_benchmark._engine import machine
from attribution_benchmark._engine.executors import local, pool
from attribution_benchmark._engine.step import Runtime
from attribution_benchmark._store.cache import Store
from support import COMMAND, PLUGIN, SILENT, command, write

TELLS_ITS_PROCESS = f"""
import os, sys
import attribution_benchmark as benchmark
{PLUGIN}
plain = explain

@benchmark.method(parallel=True)
def explain(model, inputs, target):
    os.write(2, f"process {{os.getpid()}} threads {{torch.get_num_threads()}}\\n".encode())
    return plain(model, inputs, target)
"""
needs_two_cores = pytest.mark.skipif(psutil.cpu_count() < 2, reason="there is one core")


def with_two_cores(*arguments):
    environment = os.environ | {"OMP_NUM_THREADS": "2", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([*COMMAND, *arguments, "--json"], env=environment, capture_output=True, text=True, check=True)


def column(outcome, name):
    return [row[name] for row in json.loads(outcome.stdout)["rows"]]


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(pool, "usable_processes", lambda: 2)


@pytest.mark.parametrize(
    ("cores", "asked", "limit", "expected"),
    [
        (8, "", "max", 8),
        (8, "3", "max", 3),
        (2, "16", "max", 2),
        (8, "4,2", "max", 8),
        (8, "", 5 << 30, 2),
        (8, "", 1, 1),
    ],
)
def test_processes_follow_the_cores_and_the_containers_memory(cores, asked, limit, expected, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(machine, "usable_cores", machine.usable_cores.__wrapped__)
    monkeypatch.setattr(machine, "_CONTAINER_LIMITS", ["absent", write("memory.max", f"{limit}\n")])
    monkeypatch.setattr(psutil, "virtual_memory", lambda: mock.Mock(available=64 << 30))
    assert machine.usable_processes() == expected


@pytest.mark.parametrize(
    ("task", "device", "jobs", "shared"),
    [
        ("photos", "cpu", None, True),
        ("photos", "cpu", 1, False),
        ("photos", "cuda", None, False),
        ("photos", "cuda", 2, True),
        ("birds-resnet34", "cpu", None, False),
        ("birds-collage", "cpu", None, False),
        ("birds-resnet34", "cpu", 2, True),
    ],
)
def test_by_default_only_small_models_on_a_cpu_are_shared_out(task, device, jobs, shared, two_cores):
    with closing(pool.ProcessPool(Runtime(Store(), device, SILENT), None, jobs)) as executor:
        executor.has_much_work = True
        assert executor.shares_out(registry.load("task", task).trials[0]) == shared


def test_a_short_run_starts_no_process(two_cores, home, monkeypatch):
    monkeypatch.setattr(local, "ChildProcess", started := mock.Mock())
    command("evaluate", "--method", "gradient", "--task", "windmill", "--device", "cpu")
    assert not started.called


@given(st.integers(1, 40), st.integers(1, 5))
def test_every_step_runs_once(count, lanes):
    lane = mock.Mock(run_one=lambda step, apart: step * 10)
    wave = pool._Wave(range(count), [lane] * min(lanes, count))
    wave.start()
    outcomes = [wave.next_outcome() for _ in range(count)]
    wave.stop()
    assert sorted(outcomes) == [(step, step * 10) for step in range(count)] and wave._finished.empty()


def test_a_lanes_error_is_raised_in_the_main_thread():
    wave = pool._Wave([0], [mock.Mock(run_one=mock.Mock(side_effect=OSError("the disk is full")))])
    wave.start()
    with pytest.raises(OSError, match="disk is full"):
        wave.next_outcome()


@pytest.mark.slow
@needs_two_cores
def test_weights_and_scores_do_not_depend_on_the_processes(home):
    train = ["train", "--task", "photos", "--trials", "2", "--retrain"]
    assert column(with_two_cores(*train), "weights") == column(with_two_cores(*train, "--jobs", "1"), "weights")
    score = ["evaluate", "--method", write("mine.py", TELLS_ITS_PROCESS), "--task", "photos-votes", "--force"]
    shared, alone = with_two_cores(*score), with_two_cores(*score, "--jobs", "1")
    assert column(shared, "metrics") == column(alone, "metrics")
    for outcome, processes in ((shared, 2), (alone, 1)):
        told = {line for line in outcome.stderr.splitlines() if line.startswith("process ")}
        assert len(told) == processes and all(line.endswith("threads 1") for line in told)


@pytest.mark.slow
@needs_two_cores
@pytest.mark.parametrize(("options", "processes"), [([], 1), (["--jobs", "2"], 2)])
def test_a_method_that_is_not_declared_parallel_gets_one_process_unless_jobs_are_given(home, options, processes):
    plugin = write("mine.py", TELLS_ITS_PROCESS.replace("parallel=True", ""))
    outcome = with_two_cores("evaluate", "--method", plugin, "--task", "photos-votes", *options)
    assert len({line for line in outcome.stderr.splitlines() if line.startswith("process ")}) == processes


@pytest.mark.slow
def test_a_failure_ends_a_step_that_hangs_in_another_process(home):
    plugin = """
    import os, time

    def explain(model, inputs, target):
        try:
            descriptor = os.open("hanging", os.O_CREAT | os.O_EXCL | os.O_WRONLY)
        except FileExistsError:
            raise ValueError("the second") from None
        os.write(descriptor, str(os.getpid()).encode())
        time.sleep(600)
    """
    outcome = command("evaluate", "--method", write("mine.py", plugin), "--task", "windmill", "--jobs", "2", expect=1)
    assert "the second" in outcome.out + outcome.err
    assert not psutil.pid_exists(int(Path("hanging").read_text()))


@needs_two_cores
def test_a_small_model_never_runs_on_more_than_one_thread(home):
    """Not for its pictures either: beside another process, threads spin as they wait for each other."""
    seen, before = set(), torch.get_num_threads()
    torch.set_num_threads(2)
    with torch.nn.modules.module.register_module_forward_pre_hook(lambda *_: seen.add(torch.get_num_threads())):
        command("evaluate", "--method", "gradient", "--task", "photos-votes", "--trials", "2", "--device", "cpu")
    torch.set_num_threads(before)
    assert seen == {1}
