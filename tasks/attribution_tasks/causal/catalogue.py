"""The causal tasks: attribution on them, and Sreekumar and Boddeti's experiments, which measure models alone."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from attribution_benchmark.data import derive_seed
from attribution_benchmark.protocol import Plot, Task, Trial

from ..earlier_versions import BuiltInTask
from .data import CausalData
from .mlp import Mlp


def causal_task(name: str, description: str, trials: Iterable[Trial], **fields: Any) -> Task:
    shared: dict[str, Any] = {"version": 1, "modality": "tabular", "sources": ("synthetic",)}
    title = f"{name.capitalize()} (synthetic), MLP"
    return BuiltInTask(name=name, title=title, description=description, trials=tuple(trials), **shared | fields)


_NOISE = 6


def localisation_trial(generator: Any, beta: float, repeat: int, train_size: int = 20_000) -> Trial:
    seed = derive_seed(generator, beta, repeat)
    return Trial(
        name=f"beta-{beta}-{repeat}",
        manipulation=f"beta={beta}",
        data=CausalData(seed=seed, generator=generator, beta=beta, noise=_NOISE, train_size=train_size),
        recipe=Mlp(depth=2, width=64, polar=generator == "windmill"),
    )


def _localisation(generator: str, betas: tuple[float, ...]) -> Iterable[Trial]:
    return [localisation_trial(generator, beta, repeat) for repeat, beta in product(range(1, 6), betas)]


def _shortcut(generator: Any) -> Iterable[Trial]:
    # One seed, so that every model is explained on the same inputs and background.
    for width, beta in product((8, 32, 128), (0.0, 0.5, 0.8, 0.9, 0.97, 0.995)):
        yield Trial(
            name=f"width-{width}-beta-{beta}",
            manipulation="shortcut",
            data=CausalData(
                seed=derive_seed(generator),
                generator=generator,
                beta=beta,
                noise=_NOISE,
                noncorrelating="b",
                train_size=20_000,
            ),
            recipe=Mlp(depth=2, width=width, polar=generator == "windmill"),
            factors={"beta": beta, "width": width},
        )


_DETECTION: dict[str, Any] = {
    "samples": 64,
    "headline": "correlation",
    "ranked": False,
    "plots": (
        Plot(
            title="Share on B's feature against the model's drop in accuracy",
            x="drop",
            x_label="Relative drop in accuracy (%)",
            y="attr_noncorrelating",
            y_label="Attr% on B",
            reference=None,
        ),
    ),
}
CIRCLES = causal_task(
    "circles",
    "A synthetic table in which one column decides the label; a sanity check",
    _localisation("circles", (0.0, 0.5)),
    samples=16,
)
WINDMILL = causal_task(
    "windmill",
    "A synthetic table in which one column, an angle, decides the label",
    _localisation("windmill", (0.0, 0.5)),
    samples=16,
    overall=True,
)
CIRCLES_SHORTCUT = causal_task(
    "circles-shortcut",
    "Whether a method shows which models use a spurious feature, on Impossible Circles",
    _shortcut("impossible_circles"),
    **_DETECTION,
)
WINDMILL_SHORTCUT = causal_task(
    "windmill-shortcut",
    "Whether a method shows which models use a spurious feature, on Windmill",
    _shortcut("windmill"),
    **_DETECTION,
)


_CAPACITIES = ((1, 8), (2, 32), (3, 64))
_SEEDS = 3
_BETAS = (0.5, 0.9, 0.95, 0.99, 0.999)
_EASY_STEPS = 400
_LABELS = {"beta": "Observational share, beta", "ratio": "Radius ratio, rB / rA", "lambda": "Wavelength, lambda"}


def _data(generator: Any, factor: str, value: float, seed: int) -> CausalData:
    if factor == "ratio":  # the longer half-axis stays 2, so that the clusters stay apart
        beta = 0.99
        parameters = {"r1": 2 * min(1, 1 / value), "r2": 2 * min(1, value)}
    elif factor == "lambda":
        beta = 0.95
        parameters = {"wavelength": value}
    else:
        beta = value
        parameters = {"wavelength": 2.0} if generator == "windmill" else {}
    return CausalData(seed=derive_seed("experiment", seed), generator=generator, beta=beta, parameters=parameters)


def _sweep(generator: str, factor: str, values: Sequence[float], *, resampled: bool, steps: int = 1500) -> list[Trial]:
    scheme = "ERM-Resampled" if resampled else "ERM"
    return [
        Trial(
            name=f"{scheme}-{depth}x{width}-{factor}-{value}-seed-{seed}",
            manipulation=scheme,
            data=_data(generator, factor, value, seed),
            recipe=Mlp(depth=depth, width=width, resampled=resampled, steps=steps),
            factors={factor: value, "capacity": f"{depth} x {width}"},
        )
        for seed, (depth, width), value in product(range(1, _SEEDS + 1), _CAPACITIES, values)
    ]


def _experiment(name: str, description: str, factor: str | None, trials: Iterable[Trial]) -> Task:
    plots = []
    if factor:
        for y, label in (("drop", "Relative drop in accuracy (%)"), ("rois", "RoIS")):
            plot = Plot(
                title=f"{label} against {factor}",
                x=factor,
                x_label=_LABELS[factor],
                y=y,
                y_label=label,
                series="capacity",
                reference=None,
            )
            plots.append(plot)
    return causal_task(name, description, trials, samples=0, ranked=False, plots=tuple(plots))


def _boundaries() -> Iterable[Trial]:
    settings = {
        "circles": ("ratio", (0.25, 1, 4)),
        "windmill": ("lambda", (0, 2, 4)),
        "impossible_circles": ("beta", (0.5, 0.95, 0.999)),
    }
    for generator, (factor, values) in settings.items():
        for value in values:
            yield Trial(
                name=f"{generator.replace('_', '-')}-{factor}-{value}",
                manipulation=generator,
                data=_data(generator, factor, value, 1),
                recipe=Mlp(depth=3, width=64, resampled=generator != "circles", portrayed=True),
            )


CIRCLES_BETA = _experiment(
    "circles-beta",
    "Experiment: the easy task against beta, under both training schemes",
    "beta",
    [
        *_sweep("circles", "beta", _BETAS, resampled=False, steps=_EASY_STEPS),
        *_sweep("circles", "beta", _BETAS, resampled=True, steps=_EASY_STEPS),
    ],
)
CIRCLES_RATIO = _experiment(
    "circles-ratio",
    "Experiment: the easy task against the radius ratio",
    "ratio",
    _sweep("circles", "ratio", (0.25, 0.5, 1, 2, 4), resampled=False, steps=_EASY_STEPS),
)
WINDMILL_LAMBDA = _experiment(
    "windmill-lambda",
    "Experiment: Windmill against lambda",
    "lambda",
    _sweep("windmill", "lambda", (0, 1, 2, 4), resampled=True),
)
WINDMILL_BETA = _experiment(
    "windmill-beta", "Experiment: Windmill against beta", "beta", _sweep("windmill", "beta", _BETAS, resampled=True)
)
CIRCLES_IMPOSSIBLE = _experiment(
    "circles-impossible",
    "Experiment: Impossible Circles against beta",
    "beta",
    _sweep("impossible_circles", "beta", _BETAS, resampled=True),
)
CAUSAL_BOUNDARIES = _experiment("causal-boundaries", "Experiment: the decision boundaries of A", None, _boundaries())
