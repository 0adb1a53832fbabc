import os
import pickle
import shutil
import subprocess
import sys
import time
from contextlib import closing

import pytest
from distributed import LocalCluster
from pytest import approx

from attribution_benchmark._engine.certify.preparer import Preparer
from attribution_benchmark._engine.executors.local import LocalExecutor
from attribution_benchmark._engine.executors.payloads import Lacking, pack, unpack, with_extras
from attribution_benchmark._engine.plan.jobs import Request
from attribution_benchmark._engine.plan.methods import describe_all
from attribution_benchmark._engine.score.cached_scores import Scores
from attribution_benchmark._engine.step import Runtime
from attribution_benchmark._engine.train.steps import Train
from attribution_benchmark._methods.reference import parse
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.unfinished import RunState
from support import PLUGIN, SILENT, command, finish, start, write

TOLERANCE = 1e-4
WORKER = """
import asyncio, sys
from distributed import Worker

async def main():
    async with Worker(sys.argv[1], nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()

asyncio.run(main())
"""


def assert_same_scores(first, second):
    assert first.keys() == second.keys()
    for name, row in first.items():
        for metric, estimate in row["metrics"].items():
            assert estimate["mean"] == approx(second[name]["metrics"][metric]["mean"], abs=TOLERANCE)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler, and two workers that each have their own cache and working folder."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, processes=True, **loopback) as scheduler:
        workers = []
        for name in ("first", "second"):
            (tmp_path / name).mkdir()
            environment = os.environ | {"BENCHMARK_HOME": str(tmp_path / name), "OMP_NUM_THREADS": "1"}
            arguments = [sys.executable, "-c", WORKER, scheduler.scheduler_address]
            workers.append(subprocess.Popen(arguments, env=environment, cwd=tmp_path / name, stderr=subprocess.DEVNULL))
        try:
            scheduler.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_a_worker_is_killed_in_mid_run_and_the_scores_are_a_single_processs(home, cluster, tmp_path):
    address, workers = cluster
    # It leaves a mark in the cache of whichever machine runs it, and lingers long enough to be killed.
    write(
        "work/helper.py",
        """
        import os, pathlib, time
        def mark():
            pathlib.Path(os.environ["BENCHMARK_HOME"], "ran").write_text(__file__)
            time.sleep(0.5)
        """,
    )
    write("work/mine.py", "import helper" + PLUGIN.replace("    return", "    helper.mark()\n    return"))
    run = [
        "evaluate",
        "--method",
        "work/mine.py",
        "--task",
        "windmill-shortcut",
        "--trials",
        "5",
        "--samples",
        "4",
        "--json",
    ]
    command("train", "--task", "windmill-shortcut", "--trials", "3")  # the workers train the other two
    process = start(*run, "--scheduler", address)
    deadline = time.monotonic() + 180
    while not (marks := list(tmp_path.glob("*/ran"))):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    victim = ("first", "second").index(marks[0].parent.name)
    workers[victim].kill()
    distributed = finish(process).rows
    assert (tmp_path / ("second", "first")[victim] / "ran").exists()
    alone = command(*run, "--force")
    assert "accuracy" not in alone.err
    assert_same_scores(distributed, alone.rows)


def test_a_worker_that_lacks_the_source_is_sent_it(photographs, tmp_path):
    shutil.copytree(photographs, "mine")
    (job,) = Request(tasks=["images"], data={"images": "mine"}).jobs(Store(), SILENT)
    payload = pack(
        Train(title="", key="", trial=job.trials[0], source=job.source, device="cpu", lineage=None, afresh=False)
    )
    whole = pickle.loads(pickle.dumps(with_extras(payload, {job.source.content}, Store())))
    shutil.rmtree("mine")
    worker = Store(tmp_path / "worker")
    assert unpack(payload, worker) == Lacking(frozenset({job.source.content}))
    assert unpack(whole, worker).source.path.is_relative_to(worker.home)
    assert len(list(unpack(payload, worker).source.path.glob("*/*.png"))) == 240


@pytest.mark.slow
def test_a_worker_that_lacks_a_plugins_files_runs_a_copy(tmp_path):
    write("work/helper.py", "import pathlib\nPOWER = int(pathlib.Path('power.txt').read_text())")
    write("work/mine.py", "import helper\ndef explain(model, inputs, target): return inputs ** helper.POWER")
    write("power.txt", "2")
    (job,) = Request(tasks=["windmill"], trials=1, samples=2).jobs(Store(), SILENT)
    worker = Runtime(Store(tmp_path / "worker"), "cpu", SILENT)
    with closing(LocalExecutor(Runtime(Store(), "cpu", SILENT))) as executor:
        preparer, (method, *_) = (
            Preparer(Store(), executor, SILENT),
            describe_all(parse("work/mine.py"), Store(), executor),
        )
        trials = preparer.prepared(job, preparer.certified(job))
        scores = Scores(Store(), executor, SILENT, RunState(Store()))
        (step,) = scores.steps(job, method, trials, with_maps=False, with_curves=False).values()
    payload = pack(step)
    shutil.rmtree("work")
    with closing(LocalExecutor(worker)) as executor:
        scored, _ = executor.run_one(unpack(payload, worker.store))
    assert len(scored.scores.samples) == 2
