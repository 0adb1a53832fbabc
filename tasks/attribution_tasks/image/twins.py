"""Twins: two marks in every image, and two models that each learn one of them."""

from attribution_benchmark.data import Edit, Labelling, derive_seed, edit
from attribution_benchmark.protocol import Trial

from ..earlier_versions import BuiltInTask
from .catalogue import BIRD_SOURCES, SMALL_MARGIN, SMALL_SIDE
from .data import ImageData
from .paper import PAPER_BAR, PAPER_SIDE
from .resnet34 import ResNet34
from .small_resnet import SmallResNet
from .training import ImageRecipe

Mark = tuple[Edit, Edit]
_BOX = 21 / 64


def _words(opacity: float) -> Mark:
    first = edit("word", text="IMG", font=8 / 21, opacity=opacity)
    second = edit("word", text="RAW", font=8 / 21, opacity=opacity)
    return first, second


def _stripes(amplitude: float) -> Mark:
    horizontal = edit("stripes", vertical=False, period=0.2, amplitude=amplitude)
    vertical = edit("stripes", vertical=True, period=0.2, amplitude=amplitude)
    return horizontal, vertical


_SPOTS = (edit("brightness", radius=0.5, shift=-0.8), edit("brightness", radius=0.5, shift=0.8))
_PAIRS = {
    "bold": (_words(1.0), _stripes(0.25)),
    "faint": (_words(0.6), _stripes(0.06)),
    "spot": (_SPOTS, _stripes(0.12)),
}


def _trials(repeats: int, recipe: ImageRecipe, side: int, margin: int, bar: float = 0.9) -> tuple[Trial, ...]:
    trials = []
    for repeat in range(1, repeats + 1):
        for name, marks in _PAIRS.items():
            labellings = tuple(Labelling.one_edit_a_class(*variants) for variants in marks)
            data = ImageData(seed=derive_seed(name, repeat), side=side, margin=margin, box=_BOX, labellings=labellings)
            pair = f"{name}-{repeat}"
            for labelling, twin in enumerate("ab"):
                trial = Trial(
                    name=pair + twin,
                    pair=pair,
                    manipulation=name,
                    data=data,
                    recipe=recipe,
                    labelling=labelling,
                    bar=bar,
                )
                trials.append(trial)
    return tuple(trials)


_SMALL_RESNET = SmallResNet(steps=300)

PHOTOS = BuiltInTask(
    name="photos-twins",
    title="Demo photographs, twin small ResNets (64 px)",
    version=1,
    description="Twin models, which see the same demo photographs but rely on different manipulations",
    modality="image",
    sources=("photos",),
    trials=_trials(1, _SMALL_RESNET, SMALL_SIDE, SMALL_MARGIN),
    samples=16,
    headline="contrast",
    paper_settings=True,
)
BIRDS = BuiltInTask(
    name="birds-twins",
    title="Birds, twin small ResNets (64 px)",
    version=2,
    description="Twin models, which see the same bird photographs but rely on different manipulations",
    modality="image",
    sources=BIRD_SOURCES,
    standard_data=True,
    trials=_trials(6, _SMALL_RESNET, SMALL_SIDE, SMALL_MARGIN),
    samples=16,
    headline="contrast",
    paper_settings=True,
)
PAPER = BuiltInTask(
    name="birds-twins-paper",
    title="Birds, twin ResNet-34s (224 px)",
    version=2,
    description="Twin ResNet-34s at 224 px",
    modality="image",
    sources=BIRD_SOURCES,
    trials=_trials(4, ResNet34(bar=PAPER_BAR), PAPER_SIDE, margin=0, bar=PAPER_BAR),
    samples=100,
    headline="contrast",
    paper_settings=True,
)
