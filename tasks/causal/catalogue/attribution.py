"""Attribution on causal data: finding the feature that carries A, and revealing a shortcut through B."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from attribution_benchmark.data import derive_seed
from attribution_benchmark.protocol import Plot, Trial

from ..specs import CausalData, Mlp
from .shared import causal_task

_NOISE = 6


def _localisation(generator: Any, betas: tuple[float, ...]) -> Iterable[Trial]:
    for repeat, beta in product(range(1, 6), betas):
        yield Trial(
            name=f"beta-{beta}-{repeat}",
            manipulation=f"beta={beta}",
            data=CausalData(
                seed=derive_seed(generator, beta, repeat),
                generator=generator,
                beta=beta,
                noise=_NOISE,
                train_size=20_000,
            ),
            recipe=Mlp(depth=2, width=64, polar=generator == "windmill"),
        )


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
    "circles", "Find X1, which carries A: a sanity check", _localisation("circles", (0.0, 0.5)), samples=16
)
WINDMILL = causal_task(
    "windmill", "Find the angle, which carries A", _localisation("windmill", (0.0, 0.5)), samples=16, overall=True
)
CIRCLES_SHORTCUT = causal_task(
    "circles-shortcut",
    "Reveal the shortcut through B, on Impossible Circles",
    _shortcut("impossible_circles"),
    **_DETECTION,
)
WINDMILL_SHORTCUT = causal_task(
    "windmill-shortcut", "Reveal the shortcut through B, on Windmill", _shortcut("windmill"), **_DETECTION
)
