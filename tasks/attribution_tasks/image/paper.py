"""ResNet-34 with the settings of Zhou et al. Their lengths are in pixels at 224 px."""

import random
from collections.abc import Iterable
from itertools import product

from attribution_benchmark.data import Edit, Labelling, derive_seed, edit
from attribution_benchmark.protocol import Trial

from ..earlier_versions import BuiltInTask
from . import findings
from .catalogue import ARTIFACTS, BIRD_SOURCES, BLANK, band, box, small_edit
from .data import ImageData
from .resnet34 import ResNet34
from .studies import CHECKPOINTS, VISIBILITY_PARAMETER, changed, during_training, study

PAPER_SIDE = 224
PAPER_BAR = 0.95
_PX = 1 / PAPER_SIDE
_PAIRS = ("any-1", "any-2", "any-3", "any-4")
_LEVELS = {
    "watermark": [size * _PX for size in (7, 9, 11, 13, 15)],
    "blur": [sigma * _PX for sigma in (2, 4, 6, 8, 10)],
    "brightness": [-0.1, -0.15, -0.2, -0.25, -0.3],
    "hue": [0.05, 0.1, 0.15, 0.2, 0.25],
    "noise": [0.02, 0.04, 0.06, 0.08, 0.1],
}
_FIXED = {
    "watermark": edit("watermark", font=13 * _PX, top=150 * _PX, bottom=200 * _PX, left=30 * _PX, right=194 * _PX),
    "blur": edit("blur", radius=80 * _PX, sigma=10 * _PX),
    "brightness": edit("brightness", radius=60 * _PX, shift=-0.3),
    "hue": edit("hue", amplitude=0.15, top=80 * _PX, bottom=130 * _PX, from_middle=True),
    "noise": edit("noise", probability=0.03, top=80 * _PX, bottom=130 * _PX),
}


def _random_edit(artifact: str, seed: int, *, narrow: bool) -> Edit:
    """Draw a manipulation for the region study. The visibility study draws its regions from `narrow` ranges."""
    rng = random.Random(seed)

    def length(least: int, most: int) -> float:
        return rng.uniform(least, most) * _PX

    heights = (50, 100) if narrow else (20, 224)
    # All five are drawn from one generator, so their order decides each one's region.
    box_height = length(40, 100 if narrow else 200)
    box_width = length(100, 200)
    edits = {
        "watermark": edit("watermark", font=13 * _PX, **box(rng, box_height, box_width)),
        "blur": edit("blur", radius=length(80, 120 if narrow else 130), sigma=2 * _PX),
        "brightness": edit("brightness", radius=length(40, 112), shift=-0.3),
        "hue": edit("hue", amplitude=0.04, **band(rng, length(*heights)), from_middle=True),
        "noise": edit("noise", probability=0.02, **band(rng, length(*heights))),
    }
    return edits[artifact]


def _trial(
    name: str,
    planted: Edit,
    grouping: str | None = None,
    *,
    keep: float = 0.5,
    side: int = PAPER_SIDE,
    recipe: ResNet34 | None = None,
    factors: dict[str, float | str] | None = None,
) -> Trial:
    labelling = Labelling.one_edit_a_class(BLANK, planted, keep=keep)
    return Trial(
        name=name,
        manipulation=planted.name,
        data=ImageData(seed=derive_seed("paper", name), side=side, labellings=(labelling,), grouping=grouping),
        recipe=recipe or ResNet34(bar=PAPER_BAR),
        bar=PAPER_BAR,
        factors=factors or {},
    )


def _region_trials() -> Iterable[Trial]:
    for number, artifact in product(range(20), ARTIFACTS):
        planted = _random_edit(artifact, derive_seed("region", artifact, number), narrow=False)
        yield _trial(
            f"{artifact}-{number + 1}",
            planted,
            _PAIRS[number % 4],
            recipe=ResNet34(bar=PAPER_BAR, checkpoints=CHECKPOINTS),
        )


def _visibility_trials() -> Iterable[Trial]:
    for pair, level, artifact in product(_PAIRS, range(5), ARTIFACTS):
        planted = _random_edit(artifact, derive_seed("visibility", artifact, pair), narrow=True)
        planted = changed(planted, **{VISIBILITY_PARAMETER[artifact]: _LEVELS[artifact][level]})
        yield _trial(
            f"{artifact}-{pair}-level-{level + 1}", planted, pair, factors={"level": level + 1, "classes": pair}
        )


def _correlation_trials() -> Iterable[Trial]:
    pairs = ("look-alike-1", "distinct-1", "look-alike-2", "distinct-2")
    for pair, keep, artifact in product(pairs, (0.5, 0.6, 0.7, 0.8, 0.9, 1.0), ARTIFACTS):
        yield _trial(
            f"{artifact}-{pair}-{keep}", _FIXED[artifact], pair, keep=keep, factors={"keep": keep, "classes": pair}
        )


REGION = study("region", _region_trials(), version=3, paper=True)
ACCURACY = study("accuracy", during_training(tuple(_region_trials())), version=3, paper=True)
VISIBILITY = study("visibility", _visibility_trials(), version=3, paper=True)
CORRELATION = study("correlation", _correlation_trials(), version=3, paper=True)

RESNET34 = BuiltInTask(
    name="birds-resnet34",
    version=4,
    description="One ResNet-34 at 224 px for each manipulation",
    modality="image",
    sources=BIRD_SOURCES,
    trials=tuple(_trial(artifact, _FIXED[artifact]) for artifact in ARTIFACTS),
    samples=24,
    paper_settings=True,
    illustrated=ARTIFACTS,
    findings=findings.REGION,
)

# Smaller batches take more steps an epoch, which is what counts on a CPU.
_SMALLER_BATCHES = ResNet34(bar=PAPER_BAR, batch=32)
RESNET34_112 = BuiltInTask(
    name="birds-resnet34-112",
    version=2,
    description="One ResNet-34 at 112 px for each manipulation of the task birds; within a CPU's reach",
    modality="image",
    sources=BIRD_SOURCES,
    trials=tuple(
        _trial(artifact, small_edit(artifact, random.Random(0)), side=112, recipe=_SMALLER_BATCHES)
        for artifact in ARTIFACTS
    ),
    samples=32,
    paper_settings=True,
)
