"""Draw the example maps of the built-in methods and controls, on the published boards of the stand-ins.

`leaderboard submit` copies a run's examples. This makes them afresh without scoring whole boards, and checks that
each map earns the score which the site will print under it.
"""

import tempfile
from math import isclose
from pathlib import Path

from attribution_benchmark._base import registry
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._boards.examples import examples_beside, shown_examples, store_examples
from attribution_benchmark._boards.review import place_of
from attribution_benchmark._contracts.metric import ATTR
from attribution_benchmark._contracts.task import twin_groups
from attribution_benchmark._engine.plan import Request
from attribution_benchmark._engine.run import Run
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import read_record
from attribution_benchmark._views.console import ConsoleProgress

BOARDS = Path(__file__).parents[1] / "leaderboards"


def draw(name: str, scratch: Path) -> None:
    task = registry.load("task", name)
    first_round = len({trial.manipulation for trial in task.trials}) * len(twin_groups(task)[0])
    request = Request(tasks=[task], trials=first_round, samples=1)
    run = Run(request=request, progress=ConsoleProgress(), out=scratch, remembered=False)
    for result in run.evaluate(["all", *registry.entries("control")])[0]:
        if result.status == "ok" and (place := place_of(result, BOARDS)).exists():
            published = read_record(Result, place)
            example_maps = examples_beside(scratch / name / place.name, result)
            store_examples(example_maps, published, BOARDS, replace_truth=True)
            found = {trial.name: trial.scores.samples[0] for trial in result.trials if trial.scores}
            for example, score in shown_examples(published, BOARDS):
                if not isclose(found[example.trial].metrics[ATTR], score.metrics[ATTR], abs_tol=0.01):
                    print(f"{place}: the map on {example.trial} is not the published one, so it has no examples")
                    store_examples(None, published, BOARDS)


def main() -> None:
    tune_process()
    for name in dict.fromkeys(name for suite in ("quick", "causal") for name in registry.load("suite", suite).tasks):
        if registry.load("task", name).ranked:
            with tempfile.TemporaryDirectory() as scratch:
                draw(name, Path(scratch))


if __name__ == "__main__":
    main()
