"""Time every command and every public function, on a small and a large input, beside the bare work that it needs.

Each is a new process. Run this on an idle machine, with the package installed from a wheel.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median

import psutil

import attribution_benchmark as benchmark
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._engine.machine import usable_cores
from attribution_benchmark._store.run_folder import RunFolder
from attribution_benchmark._views.table import Table

LEADERBOARD = Path(__file__).parents[1] / "leaderboards"
_SAMPLING_SECONDS = 0.5
_TIMED_INPUTS, _SHAPS_SAMPLES = 4, 200
_PARSE_RESULTS = """
import gzip, json, pathlib
for file in pathlib.Path("leaderboards/results").glob("*/*"):
    json.loads(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
"""
_RANDOM_MAPS = "import numpy as np; maps = np.random.default_rng(0).random(({count}, 224, 224), np.float32); "


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    """The peak of all its processes together. Pages that they share count once."""
    first_output: float | None
    """When it first wrote to standard output."""


@dataclass(frozen=True)
class Row:
    name: str
    timing: Timing
    bare_work: str
    bare_seconds: float

    def cells(self) -> list[str]:
        seconds = self.timing.seconds
        ratio = f"{seconds / self.bare_seconds:.2f}"
        memory = f"{self.timing.gigabytes:.2f}" if self.timing.gigabytes else ""
        return [self.name, f"{seconds:.1f}", memory, ratio, self.bare_work]


@dataclass(frozen=True)
class Bench:
    """A working folder, in which each cache has a name."""

    folder: Path

    def python(self, *arguments: str, cache: str) -> Timing:
        environment = os.environ | {"BENCHMARK_HOME": str(self.folder / cache)}
        started = time.perf_counter()
        command = [sys.executable, "-P", *arguments]
        process = psutil.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE)
        peak = 0
        finished = threading.Event()

        def watch_memory() -> None:
            nonlocal peak
            while not finished.wait(_SAMPLING_SECONDS):
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_full_info().pss for member in family))

        threading.Thread(target=watch_memory).start()
        first_output = time.perf_counter() - started if process.stdout.read(1) else None
        process.communicate()
        finished.set()
        if process.returncode:
            sys.exit(f"This failed: {shlex.join(command)}")
        return Timing(time.perf_counter() - started, peak / 1e9, first_output)

    def command(self, line: str, cache: str = "warm") -> Timing:
        return self.python("-m", "attribution_benchmark", *shlex.split(line), cache=cache)

    def code(self, code: str, cache: str = "warm") -> Timing:
        return self.python("-c", f"import attribution_benchmark as benchmark\n{code}", cache=cache)


def passes_on_one_core(run: Path) -> float:
    """Return the seconds of a run's bare passes. Each task's are timed on a few inputs of its first trial."""
    import torch
    from floors import bare_seconds

    os.environ["BENCHMARK_HOME"] = str(run.parent / "shap-cache")
    tune_process()
    torch.set_num_threads(1)
    total = 0.0
    for result in RunFolder(run).results():
        calls = sum(trial.scores.model_calls for trial in result.trials if trial.scores)
        if result.method.control or not calls:
            continue
        subject = benchmark.load_trial(result.task.name, device="cpu", progress=False)._opened
        inputs = [subject.present([index]).inputs for index in list(subject.answers)[:_TIMED_INPUTS]]
        bare_seconds(subject, inputs[0], subject.batch_size, backward=True)  # a first call chooses kernels
        seconds = fmean(bare_seconds(subject, single, _SHAPS_SAMPLES, backward=True) for single in inputs)
        total += calls * seconds / _SHAPS_SAMPLES
    return total


def passes_on_all_cores(run: Path) -> float:
    """All cores are timed at once, since they slow each other down."""
    cores = usable_cores()
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        return fmean(pool.map(passes_on_one_core, [run] * cores)) / cores


def measured_rows(bench: Bench, cub: Path) -> Iterator[Row]:
    imports = sorted((bench.python("-c", "import torch", cache="warm") for _ in range(5)), key=lambda t: t.seconds)
    import_seconds = median(timing.seconds for timing in imports)

    def against_torch(name: str, timing: Timing) -> Row:
        return Row(name, timing, "importing torch", import_seconds)

    def command(name: str, line: str, cache: str = "warm") -> Row:
        return against_torch(name, bench.command(line, cache))

    birds = f"--task birds-votes --data cub={shlex.quote(str(cub))}"
    yield against_torch("import torch", imports[2])
    yield command("--help", "--help")
    yield command("new", "new mine")
    yield command("list", "list")
    yield command("evaluate: gradient, first run", "evaluate --method gradient --out gradient")
    yield command("evaluate: gradient, from the cache", "evaluate --method gradient")
    shap = bench.command("evaluate --method shap --out shap", "shap-cache")
    yield Row(
        "evaluate: shap, first run", shap, "its passes, on both cores", passes_on_all_cores(bench.folder / "shap")
    )
    assert shap.first_output
    yield Row("The first table of that run", Timing(shap.first_output, 0, None), "the whole run", shap.seconds)
    yield command("evaluate: a plugin on windmill", "evaluate --method mine.py --task windmill --out small")
    yield command("evaluate: a plugin on photos-votes", "evaluate --method mine.py --task photos-votes")
    yield command("evaluate: a plugin on birds-votes, first run", f"evaluate --method mine.py {birds} --out large")
    yield command("check, first run", "check mine.py")
    yield command("check", "check mine.py")
    sweep = "sweep --method mine.py --over power=1,2,3"
    yield command("sweep: three values, a trial of windmill", f"{sweep} --task windmill --trials 1")
    yield command("sweep: three values, two trials of birds-votes", f"{sweep} {birds} --trials 2")
    compare = "compare --method mine.py --method shap"
    yield command("compare: two methods on windmill", f"{compare} --task windmill")
    yield command("compare: two methods on birds-votes", f"{compare} {birds}")
    yield command("preview: windmill", "preview --task windmill")
    yield command("preview: birds-votes", f"preview {birds}")
    yield command("train: windmill, first run", "train --task windmill", "train-cache")
    yield command("train: birds-votes, first run", f"train {birds}", "train-cache")
    yield command("export: a trial of windmill", "export --task windmill --trials 1 --out exported")
    yield command("export: twelve trials of birds-votes", f"export {birds} --trials 12 --out exported")
    yield command("report: windmill", "report small")
    yield command("report: the default suite", "report gradient")
    yield command("data build: circles", "data build --source circles --out circles")
    yield command("data build: CUB at 64 px", f"data build --source cub --path {shlex.quote(str(cub))} --out birds")
    yield command("cache info", "cache info")
    yield command("cache export: the default suite", "cache export models.zip --suite quick")
    yield command("cache import", "cache import models.zip", "import-cache")
    yield command("cache clear", "cache clear", "shap-cache")

    shutil.copytree(LEADERBOARD, bench.folder / "leaderboards", ignore=shutil.ignore_patterns("site"))
    parsing = median(bench.python("-c", _PARSE_RESULTS, cache="warm").seconds for _ in range(3))
    yield command("leaderboard submit: windmill", "leaderboard submit small --dir own")
    yield command("leaderboard submit: birds-votes", "leaderboard submit large")
    for action in ("verify", "build"):
        yield command(f"leaderboard {action}: windmill", f"leaderboard {action} --dir own")
        timing = bench.command(f"leaderboard {action}")
        yield Row(f"leaderboard {action}: every board", timing, "unzipping and parsing the results", parsing)

    on_birds = f"'birds-votes', data={{'cub': {str(cub)!r}}}"
    calls = {
        "evaluate(): windmill": "benchmark.evaluate('mine.py', task='windmill')",
        "evaluate(): birds-votes": f"benchmark.evaluate('mine.py', task={on_birds})",
        "load_run(): windmill": "benchmark.load_run('small').to_dataframe()",
        "load_run(): the default suite": "benchmark.load_run('gradient').to_dataframe(per_sample=True)",
        "load_trial(), explain and score: windmill": "t = benchmark.load_trial('windmill'); t.score(t.explain('shap'))",
        "The same on birds-votes": f"t = benchmark.load_trial({on_birds}); t.score(t.explain('shap'))",
        "build_dataset(): circles": "list(benchmark.build_dataset('circles')['train'])",
        "build_dataset(): CUB at 64 px": f"list(benchmark.build_dataset('cub', path={str(cub)!r})['train'])",
    }
    for count in (10, 2000):
        calls[f"score(): {count:,} maps of 224 px"] = (
            _RANDOM_MAPS.format(count=count) + "benchmark.score(maps, maps > 0.8)"
        )
    for name, code in calls.items():
        yield against_torch(name, bench.code(code))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cub", type=Path, help="the folder of CUB-200-2011")
    cub = parser.parse_args().cub.resolve()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for row in measured_rows(Bench(Path(folder)), cub):
            rows.append(row.cells())
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(Table(["Command or function", "Seconds", "Peak memory (GB)", "Times as long", "As"], rows).markdown())


if __name__ == "__main__":
    main()
