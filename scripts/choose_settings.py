"""Choose each built-in's settings for each kind of task and each budget, and write settings.json.

Nothing that a board on real data scores is used. The small models' settings are chosen on the demo data. The pretrained
models' are chosen with the cheapest model, on inputs that come after those of its board.

Every published row with a budget rests on that file. A change to it needs new versions of the methods that it touches.
"""

import argparse
import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._cli.options import data_paths
from attribution_benchmark._methods.reference import BUDGET, registered
from attribution_benchmark.protocol import Task

FILE = Path(__file__).parents[1] / "attributions/attribution_methods/settings.json"
STAND_INS = {
    "image": ["photos-votes", "photos-vit"],
    "text": ["reviews-votes", "reviews-decoder"],
    "tabular": ["windmill"],
}
INPUTS = {5: 4, 50: 4, 500: 2}
"""How many inputs each model of the votes explains, by budget."""
PRETRAINED_BOARDS = {"pretrained-image": "birds-collage", "pretrained-text": "beer-words"}
UNSCORED_INPUTS = 12
"""The last of a board's candidate inputs, which it never needs to score."""
MOST_CANDIDATES = 8
Settings = dict[str, Any]


def each(name: str, *values: Any, **others: Any) -> list[Settings]:
    return [{name: value, **others} for value in values]


SIGMAS = {"smoothgrad": each("sigma", 0.15, 0.05, 0.3)}
TEXT_SIGMAS = {"smoothgrad": each("sigma", 0.15, 0.3, 0.5, 1.0, 2.0)}
"""On text, sigma is a share of the standard deviation, which is several times smaller than the range."""
RIDGES = each("ridge", 1.0, 0.01, kernel_width=0.25) + each("ridge", 1.0, 0.01, kernel_width=1.0)
FEW_STEPS = each("rate", None, 0.01, 0.005, areas=[0.2]) + each("rate", 0.005, areas=[0.1])
REGRESSIONS = {"lime": RIDGES, "kernel-shap": each("features", None, 10)}


def on_images(*cells: int, windows: tuple[float, ...], masks: list[Settings]) -> dict[str, Any]:
    """`cells` are the grids that so many passes can resolve. None stands for superpixels."""
    return SIGMAS | {
        "lime": each("cells", None, *cells),
        "kernel-shap": each("cells", None, *cells),
        "leverage-shap": each("cells", None, *cells),
        "hsic": each("cells", *cells, probabilities=False) + each("cells", *cells, probabilities=True),
        "rise": each("cells", *cells, keep=0.5) + each("cells", cells[0], keep=0.25),
        "rise-centred": each("cells", *cells, keep=0.5) + each("cells", cells[0], keep=0.25),
        "occlusion": each("window", *windows),
        "extremal-perturbation": masks,
    }


def on_collages(*cells: int, windows: tuple[float, ...]) -> dict[str, Any]:
    """Return candidates for the settings that depend on scale. The others stay as they are on the small models."""
    return {
        "smoothgrad": each("sigma", 0.15, 0.05, 0.02, 0.005),
        "lime": each("cells", None, *cells),
        "kernel-shap": each("cells", None, *cells),
        "leverage-shap": each("cells", None, *cells),
        "hsic": each("cells", *cells, probabilities=True) + each("cells", *cells, probabilities=False),
        "rise": each("cells", *cells, keep=0.5),
        "rise-centred": each("cells", *cells, keep=0.5),
        "occlusion": each("window", *windows),
    }


CANDIDATES: dict[str, dict[int, dict[str, list[Settings]]]] = {
    "image": {
        5: on_images(2, 3, windows=(0.5, 0.625), masks=each("rate", 0.01, 0.1, areas=[0.2])),
        50: on_images(4, 3, 5, windows=(0.25, 0.3125, 0.375, 0.4375, 0.5, 0.5625), masks=FEW_STEPS),
        500: on_images(
            7, 5, windows=(0.25, 0.3125, 0.375, 0.4375), masks=each("areas", [0.1], [0.05, 0.1, 0.2], cells=16)
        ),
    },
    "text": dict.fromkeys(INPUTS, TEXT_SIGMAS | REGRESSIONS),
    "pretrained-image": {
        5: on_collages(2, 3, windows=(0.5, 0.625)),
        50: on_collages(3, 4, 5, 7, windows=(0.2, 0.25, 0.3125, 0.4375)),
        500: on_collages(5, 7, 10, 14, windows=(0.125, 0.2, 0.3125)),
    },
    "pretrained-text": dict.fromkeys((5, 50), {"smoothgrad": each("sigma", 0.15, 0.05, 0.3, 0.5, 1.0)} | REGRESSIONS),
    "tabular": dict.fromkeys(
        INPUTS,
        SIGMAS
        | {
            "lime": RIDGES,
            "kernel-shap": each("background", 25, 10, 3, 0),
            "leverage-shap": each("background", 0, 25, 10, 3),
        },
    ),
}


def label(method: str, budget: int, settings: Settings) -> str:
    return replace(registered(method), parameters=settings | {BUDGET: budget}).row_name()


def unscored_task(board: str) -> Task:
    """Return a task with a board's first and cheapest model, on inputs that the board does not score."""
    task: Task = registry.load("task", board)
    trial = task.trials[0]
    assert trial.truth
    first = trial.data.as_json()["candidates"] - UNSCORED_INPUTS
    truth = trial.truth.model_copy(update={"twins": False, "first": first, "wanted": UNSCORED_INPUTS})
    changes = {
        "name": f"{board}-unscored",
        "trials": (trial.model_copy(update={"truth": truth, "pair": None}),),
        "companions": task.companions[:1],
        "samples": UNSCORED_INPUTS,
        "metrics": ("order",),
    }
    return task.model_copy(update=changes)


def scores(labels: list[str], kind: str, budget: int, paths: dict[str, str]) -> dict[str, float]:
    """Return each one's mean headline, in points."""
    if kind in PRETRAINED_BOARDS:
        task = unscored_task(PRETRAINED_BOARDS[kind])
        data = {source: path for source, path in paths.items() if source in task.sources}
        run = benchmark.evaluate(labels, task=task, data=data, progress=False)
    else:
        samples = None if kind == "tabular" else INPUTS[budget]
        run = benchmark.evaluate(labels, task=STAND_INS[kind], samples=samples, progress=False)
    assert run.ok, run
    means = run.to_dataframe().groupby("method")["precision" if kind == "tabular" else "order"].mean()
    return dict((100 * means).round(1))


def choose(kind: str, budget: int, methods: list[str] | None, paths: dict[str, str]) -> dict[str, Settings]:
    candidates = {name: own for name, own in CANDIDATES[kind][budget].items() if not methods or name in methods}
    labels = {method: [label(method, budget, each) for each in own] for method, own in candidates.items()}
    assert max(map(len, labels.values())) <= MOST_CANDIDATES
    found = scores(list(chain(*labels.values())), kind, budget, paths)
    for name in chain(*labels.values()):
        print(kind, name, found[name], sep="\t", flush=True)
    # The first wins a tie.
    return {method: candidates[method][own.index(max(own, key=found.__getitem__))] for method, own in labels.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", action="append", choices=list(CANDIDATES), help="default: all")
    parser.add_argument("--budget", action="append", type=int, choices=list(INPUTS), help="default: all")
    parser.add_argument("--method", action="append", help="default: all")
    parser.add_argument("--data", action="append", metavar="SOURCE=PATH", help="cub and beer, for pretrained models")
    given = parser.parse_args()
    tune_process()
    for kind in given.kind or CANDIDATES:
        for budget in given.budget or CANDIDATES[kind]:
            best = choose(kind, budget, given.method, data_paths(given.data))
            chosen = json.loads(FILE.read_text(encoding="utf-8"))
            for method, settings in best.items():
                chosen.setdefault(method, {}).setdefault(kind, {})[str(budget)] = settings
            FILE.write_text(json.dumps(chosen, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
