"""What a newcomer waits for: first runs of the default suite, each a new process with an empty cache.

Run it on an idle machine, with the package installed from a wheel.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median

import psutil

import attribution_benchmark as benchmark
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._engine.machine import usable_cores
from attribution_benchmark._views.table import Table

PYTHON = [sys.executable, "-P"]
_SAMPLING_SECONDS = 1
_TIMED_INPUTS, _SHAPS_SAMPLES = 4, 200


def timed(command: list[str], home: Path) -> tuple[float, float]:
    """Seconds, and the peak in GB of all its processes together. Pages that they share count once."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=os.environ | {"BENCHMARK_HOME": str(home)}, stdout=sys.stderr)
    while True:
        with suppress(psutil.TimeoutExpired):
            if process.wait(_SAMPLING_SECONDS):
                sys.exit(f"This failed: {' '.join(command)}")
            return time.perf_counter() - started, peak / 1e9
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True))))


def evaluating(method: str, home: Path) -> tuple[float, float]:
    return timed([*PYTHON, "-m", "attribution_benchmark", "evaluate", "--method", method], home)


@contextmanager
def one_busy_process() -> Iterator[None]:
    with subprocess.Popen([*PYTHON, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def floor_on_one_core(home: Path) -> float:
    """Of the latest run in `home`. Each task's passes are timed on a few inputs of its first trial."""
    import torch
    from floors import bare_seconds

    os.environ["BENCHMARK_HOME"] = str(home)
    tune_process()
    torch.set_num_threads(1)
    total = 0.0
    for result in benchmark.load_run()._results:
        if result.method.control or not (
            calls := sum(each.scores.model_calls for each in result.trials if each.scores)
        ):
            continue
        subject = benchmark.load_trial(result.task.name, device="cpu", progress=False)._opened
        inputs = [subject.present([index]).inputs for index in list(subject.answers)[:_TIMED_INPUTS]]
        bare_seconds(subject, inputs[0], subject.batch_size, backward=True)  # a first call chooses kernels
        seconds = fmean(bare_seconds(subject, each, _SHAPS_SAMPLES, backward=True) for each in inputs)
        total += calls * seconds / _SHAPS_SAMPLES
    return total


def floor_on_all_cores(home: Path) -> float:
    """All cores are timed at once, since they slow each other down."""
    with ProcessPoolExecutor(cores := usable_cores(), get_context("spawn")) as pool:
        return fmean(pool.map(floor_on_one_core, [home] * cores)) / cores


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        importing = median(timed([*PYTHON, "-c", "import torch"], folder)[0] for _ in range(3))
        first, again = (evaluating("gradient", folder / "gradient") for _ in range(2))
        with one_busy_process():
            crowded = evaluating("gradient", folder / "crowded")
        shap, floor = evaluating("shap", folder / "shap"), floor_on_all_cores(folder / "shap")
    runs = [
        ("gradient", first, importing, f"importing torch ({importing:.1f} s)"),
        ("gradient again, from the cache", again, importing, "importing torch"),
        ("gradient, beside one busy process", crowded, first[0], "alone"),
        ("shap", shap, floor, f"its bare passes, spread over the cores ({floor:.0f} s)"),
    ]
    rows = [
        [name, f"{seconds:.0f}", f"{peak:.2f}", f"{seconds / base:.2f}", of] for name, (seconds, peak), base, of in runs
    ]
    print(Table(["Run", "Seconds", "Peak memory (GB)", "Times as long", "As"], rows).markdown())


if __name__ == "__main__":
    main()
