"""Votes on photographs."""

from functools import partial

from attribution_benchmark.data import edit

from ..votes.catalogue import votes_task
from ..votes.models import Votes
from .catalogue import BIRD_SOURCES, SMALL_MARGIN, SMALL_SIDE
from .data import ImageVotes
from .small_resnet import HeadedResNet
from .small_vit import SmallViT

BOX = 18 / 64
MARKS = (
    tuple(edit("stripes", vertical=vertical, period=0.25, amplitude=0.3) for vertical in (False, True)),
    tuple(edit("brightness", radius=0.5, shift=shift) for shift in (0.9, -0.9)),
    tuple(edit("tint", colour=colour, opacity=0.6) for colour in ([255, 0, 0], [0, 255, 255])),
    tuple(edit("tint", colour=colour, opacity=0.6) for colour in ([0, 255, 0], [255, 0, 255])),
)
GREY_MARKS = (
    *MARKS[:2],
    tuple(edit("tint", colour=[level] * 3, opacity=0.8) for level in (255, 0)),
    (edit("noise", probability=0.9), edit("tint", colour=[128] * 3, opacity=1)),
)
RECIPE = Votes(network=HeadedResNet(), steps=1500, rate=5e-3)
_DATA = partial(ImageVotes, marks=MARKS, side=SMALL_SIDE, margin=SMALL_MARGIN, box=BOX)

PHOTOS = votes_task(
    _DATA,
    RECIPE,
    name="photos-votes",
    title="Demo photographs, small ResNet (64 px), votes",
    version=2,
    description="A small ResNet decides by the votes of four patches on demo photographs",
    modality="image",
    sources=("photos",),
    trunks=6,
    samples=8,
)
BIRDS = votes_task(
    _DATA,
    RECIPE,
    name="birds-votes",
    title="Birds, small ResNet (64 px), votes",
    version=3,
    description="A small ResNet decides by the votes of four patches on bird photographs",
    modality="image",
    sources=BIRD_SOURCES,
    standard_data=True,
    trunks=22,
    samples=8,
)

# A transformer this small does not learn the stripes, and confuses faint marks with the photograph.
_VIT_COLOURS = (
    ([255, 0, 0], [0, 255, 255]),
    ([0, 255, 0], [255, 0, 255]),
    ([0, 0, 255], [255, 255, 0]),
    ([255, 128, 0], [128, 0, 255]),
)
_VIT_MARKS = tuple(
    (edit("tint", colour=first, opacity=0.8), edit("tint", colour=second, opacity=0.8))
    for first, second in _VIT_COLOURS
)
_VIT_DATA = partial(_DATA, marks=_VIT_MARKS)
_VIT_RECIPE = Votes(network=SmallViT(), steps=2000, rate=2e-3)

PHOTOS_VIT = votes_task(
    _VIT_DATA,
    _VIT_RECIPE,
    name="photos-vit",
    title="Demo photographs, small ViT (0.1M parameters), votes",
    version=1,
    description="A small ViT decides by the votes of four patches on demo photographs",
    modality="image",
    sources=("photos",),
    trunks=6,
    samples=8,
)
BIRDS_VIT = votes_task(
    _VIT_DATA,
    _VIT_RECIPE,
    name="birds-vit",
    title="Birds, small ViT (0.1M parameters), votes",
    version=3,
    description="A small ViT decides by the votes of four patches on bird photographs",
    modality="image",
    sources=BIRD_SOURCES,
    standard_data=True,
    trunks=22,
    samples=8,
)
