"""The main image tasks: five artifacts, each in one class and absent from the other."""

import random

from attribution_benchmark.data import Edit, Labelling, derive_seed, edit
from attribution_benchmark.protocol import Trial

from ..earlier_versions import BuiltInTask
from .data import ImageData
from .findings import PAPER_METHODS
from .small_resnet import SmallResNet

ARTIFACTS = ("watermark", "blur", "brightness", "hue", "noise")
BIRD_SOURCES = ("cub", "zhou-birds")
BLANK = edit("blank")
SMALL_SIDE = 64
SMALL_MARGIN = 4
_STEPS = {"watermark": 200, "blur": 400, "brightness": 500, "hue": 500, "noise": 200}


def band(rng: random.Random, height: float) -> dict[str, float]:
    top = rng.random() * (1 - height)
    return {"top": top, "bottom": min(top + height, 1)}


def box(rng: random.Random, height: float, width: float) -> dict[str, float]:
    left, right = band(rng, width).values()
    return {**band(rng, height), "left": left, "right": right}


def small_edit(artifact: str, rng: random.Random) -> Edit:
    """Return an artifact's manipulation for 64 px, with a random place for any box or band.

    Visibility does not scale with the image: these are set so that the small ResNet is certified at 64 px.
    """
    # All five are drawn from one generator, so their order decides each one's region.
    edits = {
        "watermark": edit("watermark", font=9 / 64, **box(rng, 20 / 64, 52 / 64)),
        "blur": edit("blur", radius=0.45, sigma=10 / 224),
        "brightness": edit("brightness", radius=0.3, shift=-0.5),
        "hue": edit("hue", amplitude=0.15, **band(rng, 20 / 64)),
        "noise": edit("noise", probability=0.04, **band(rng, 20 / 64)),
    }
    return edits[artifact]


def small_data(planted: Edit, seed: int, *, keep: float = 0.5, grouping: str | None = None) -> ImageData:
    labelling = Labelling.one_edit_a_class(BLANK, planted, keep=keep)
    return ImageData(seed=seed, side=SMALL_SIDE, margin=SMALL_MARGIN, labellings=(labelling,), grouping=grouping)


def small_recipe(artifact: str, checkpoints: tuple[float, ...] = ()) -> SmallResNet:
    return SmallResNet(steps=_STEPS[artifact], checkpoints=checkpoints)


def artifact_trials(repeats: int) -> tuple[Trial, ...]:
    """Return `repeats` rounds of trials. Each has all five artifacts, so the first few trials are a fair sample."""
    trials = []
    for repeat in range(1, repeats + 1):
        for artifact in ARTIFACTS:
            seed = derive_seed(artifact, repeat)
            data = small_data(small_edit(artifact, random.Random(seed)), seed)
            trials.append(
                Trial(name=f"{artifact}-{repeat}", manipulation=artifact, data=data, recipe=small_recipe(artifact))
            )
    return tuple(trials)


PHOTOS = BuiltInTask(
    name="photos",
    title="Demo photographs, small ResNet (64 px)",
    version=1,
    description="Five manipulations of demo photographs",
    paper_methods=PAPER_METHODS,
    modality="image",
    sources=("photos",),
    trials=artifact_trials(2),
    samples=16,
    paper_settings=True,
)
BIRDS = BuiltInTask(
    name="birds",
    title="Birds, small ResNet (64 px)",
    version=2,
    description="Five manipulations of bird photographs",
    paper_methods=PAPER_METHODS,
    modality="image",
    sources=BIRD_SOURCES,
    standard_data=True,
    trials=artifact_trials(6),
    samples=8,
    paper_settings=True,
)
