"""Score every built-in method and control on some tasks, at each budget, and submit the results to leaderboards/."""

import argparse
import inspect
import tempfile
from itertools import product
from pathlib import Path

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._boards.submit import submit
from attribution_benchmark._cli.options import data_paths
from attribution_benchmark._scores.divisions import CAPS


def sized_methods() -> list[str]:
    """Those whose rows depend on the budget."""
    entries = registry.entries("method")
    return [name for name, entry in entries.items() if "budget" in inspect.signature(entry.load()).parameters]


def publish(name: str, methods: list[str], budgets: list[int], paths: dict[str, str], folder: Path) -> None:
    task = registry.load("task", name)
    data = {source: path for source, path in paths.items() if source in (*task.sources, *task.companions)}
    with tempfile.TemporaryDirectory() as run:
        for budget in budgets if task.ranked else [None]:
            evaluation = benchmark.evaluate(methods, task=name, data=data, budget=budget, out=run)
            assert evaluation.ok, evaluation
        print(*submit([Path(run)], folder, replace=True, compress=True, named=True), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="+")
    parser.add_argument("--budget", action="append", type=int, choices=CAPS, help="default: all three")
    parser.add_argument("--sized", action="store_true", help="only the methods that take a budget")
    parser.add_argument("--method", action="append", help="only these, each submitted as soon as it is scored")
    parser.add_argument("--data", action="append", metavar="SOURCE=PATH")
    parser.add_argument("--dir", type=Path, default=Path(__file__).parents[1] / "leaderboards")
    given = parser.parse_args()
    tune_process()
    # The controls are asked for, so that they are measured here and get example maps.
    together = sized_methods() if given.sized else ["all", *registry.entries("control")]
    runs = [[each] for each in given.method] if given.method else [together]
    for name, methods in product(given.task, runs):
        publish(name, methods, given.budget or list(CAPS), data_paths(given.data), given.dir)


if __name__ == "__main__":
    main()
