"""Choose each built-in's settings for each modality and budget, on the stand-ins alone, and write settings.json.

Every published row with a budget rests on that file. A change to it needs new versions of the methods that it touches.
"""

import argparse
import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import attribution_benchmark as benchmark
from attribution_benchmark._methods.reference import BUDGET, registered

FILE = Path(__file__).parents[1] / "attributions/attribution_methods/settings.json"
STAND_INS = {
    "image": ["photos-votes", "photos-vit"],
    "text": ["reviews-votes", "reviews-decoder"],
    "tabular": ["windmill"],
}
INPUTS = {5: 4, 50: 4, 500: 2}
"""How many inputs each model of the votes explains, by budget."""
MOST_CANDIDATES = 8
Settings = dict[str, Any]


def each(name: str, *values: Any, **others: Any) -> list[Settings]:
    return [{name: value, **others} for value in values]


SIGMAS = {"smoothgrad": each("sigma", 0.15, 0.05, 0.3)}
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


CANDIDATES: dict[str, dict[int, dict[str, list[Settings]]]] = {
    "image": {
        5: on_images(2, 3, windows=(0.5, 0.625), masks=each("rate", 0.01, 0.1, areas=[0.2])),
        50: on_images(4, 3, 5, windows=(0.25, 0.3125, 0.375, 0.4375, 0.5, 0.5625), masks=FEW_STEPS),
        500: on_images(
            7, 5, windows=(0.25, 0.3125, 0.375, 0.4375), masks=each("areas", [0.1], [0.05, 0.1, 0.2], cells=16)
        ),
    },
    "text": dict.fromkeys(INPUTS, SIGMAS | REGRESSIONS),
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


def scores(labels: list[str], modality: str, budget: int) -> dict[str, float]:
    """Each one's mean headline over the stand-ins, in points."""
    samples = None if modality == "tabular" else INPUTS[budget]
    run = benchmark.evaluate(labels, task=STAND_INS[modality], samples=samples, progress=False)
    assert run.ok, run
    means = run.to_dataframe().groupby("method")["precision" if modality == "tabular" else "order"].mean()
    return dict((100 * means).round(1))


def choose(modality: str, budget: int, methods: list[str] | None) -> dict[str, Settings]:
    candidates = {name: own for name, own in CANDIDATES[modality][budget].items() if not methods or name in methods}
    labels = {method: [label(method, budget, each) for each in own] for method, own in candidates.items()}
    assert max(map(len, labels.values())) <= MOST_CANDIDATES
    found = scores(list(chain(*labels.values())), modality, budget)
    for name in chain(*labels.values()):
        print(modality, name, found[name], sep="\t", flush=True)
    # The first wins a tie.
    return {method: candidates[method][own.index(max(own, key=found.__getitem__))] for method, own in labels.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modality", action="append", choices=list(CANDIDATES), help="default: all")
    parser.add_argument("--budget", action="append", type=int, choices=list(INPUTS), help="default: all")
    parser.add_argument("--method", action="append", help="default: all")
    given = parser.parse_args()
    for modality in given.modality or CANDIDATES:
        for budget in given.budget or INPUTS:
            best = choose(modality, budget, given.method)
            chosen = json.loads(FILE.read_text(encoding="utf-8"))
            for method, settings in best.items():
                chosen.setdefault(method, {}).setdefault(modality, {})[str(budget)] = settings
            FILE.write_text(json.dumps(chosen, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
