"""Twins: two marks in every image, and two models that each learn one of them."""

from attribution_benchmark.data import Edit, Labelling, derive_seed, edit
from attribution_benchmark.protocol import Task, Trial

from ..shared.variants import enlarged
from .catalogue import BIRD_SOURCES, SMALL_MARGIN, SMALL_SIDE
from .paper import PAPER_BAR, PAPER_SIDE, stopping_with_room
from .specs import ImageData, ImageRecipe, ResNet34, SmallResNet

Mark = tuple[Edit, Edit]
_BOX = 21 / 64


def _words(opacity: float) -> Mark:
    first, second = (edit("word", text=text, font=8 / 21, opacity=opacity) for text in ("IMG", "RAW"))
    return first, second


def _stripes(amplitude: float) -> Mark:
    first, second = (edit("stripes", vertical=v, period=0.2, amplitude=amplitude) for v in (False, True))
    return first, second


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
            trials += [
                Trial(name=pair + twin, pair=pair, manipulation=name, data=data, recipe=recipe, labelling=at, bar=bar)
                for at, twin in enumerate("ab")
            ]
    return tuple(trials)


def _task(name: str, description: str, sources: tuple[str, ...], trials: tuple[Trial, ...], samples: int) -> Task:
    return Task(
        name=name,
        title=name.capitalize().replace("-", ", "),
        version=1,
        description=description,
        modality="image",
        sources=sources,
        trials=trials,
        samples=samples,
        headline="contrast",
        paper_settings=True,
    )


_SMALL = (SmallResNet(steps=300), SMALL_SIDE, SMALL_MARGIN)
PHOTOS = _task("photos-twins", "Twin models on stand-in photographs", ("photos",), _trials(1, *_SMALL), 16)
_FIRST_BIRDS = _task("birds-twins", "Twin models on bird photographs", BIRD_SOURCES, _trials(2, *_SMALL), 16)
BIRDS = enlarged(_FIRST_BIRDS, _trials(6, *_SMALL), 16, standard_data=True)
_PAPER = _task(
    "birds-twins-paper",
    "Twin ResNet-34s at 224 px",
    BIRD_SOURCES,
    _trials(4, ResNet34(bar=PAPER_BAR), PAPER_SIDE, 0, PAPER_BAR),
    100,
)
PAPER = stopping_with_room(_PAPER)
