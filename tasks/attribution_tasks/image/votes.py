"""Votes on photographs."""

from functools import partial

from attribution_benchmark.data import edit

from ..votes.catalogue import votes_task, with_trunks
from ..votes.specs import Votes
from .catalogue import BIRD_SOURCES, SMALL_MARGIN, SMALL_SIDE
from .specs import HeadedResNet, ImageVotes, SmallViT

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

_FIRST_PHOTOS = votes_task(
    _DATA,
    RECIPE,
    name="photos-votes",
    title="Photos, votes",
    description="Four marks vote, on stand-in photographs",
    modality="image",
    sources=("photos",),
    trunks=4,
    samples=8,
)
PHOTOS = with_trunks(_FIRST_PHOTOS, 6, 8)
_FIRST_BIRDS = votes_task(
    _DATA,
    RECIPE,
    name="birds-votes",
    title="Birds, ResNet",
    description="Four marks vote, on bird photographs",
    modality="image",
    sources=BIRD_SOURCES,
    trunks=6,
    samples=16,
)
BIRDS = with_trunks(with_trunks(_FIRST_BIRDS, 16, 8, standard_data=True), 22, 8, standard_data=True)

# A transformer this small does not learn the stripes, and confuses faint marks with the photograph.
_VIT_COLOURS = (
    ([255, 0, 0], [0, 255, 255]),
    ([0, 255, 0], [255, 0, 255]),
    ([0, 0, 255], [255, 255, 0]),
    ([255, 128, 0], [128, 0, 255]),
)
_VIT_MARKS = tuple(tuple(edit("tint", colour=colour, opacity=0.8) for colour in pair) for pair in _VIT_COLOURS)
_VIT = partial(
    votes_task,
    partial(_DATA, marks=_VIT_MARKS),
    Votes(network=SmallViT(), steps=2000, rate=2e-3),
    modality="image",
)
PHOTOS_VIT = _VIT(
    name="photos-vit",
    title="Photos, ViT votes",
    description="Votes in a vision transformer, on stand-in photographs",
    sources=("photos",),
    trunks=6,
    samples=8,
)
_FIRST_BIRDS_VIT = _VIT(
    name="birds-vit",
    title="Birds, vision transformer",
    description="Votes in a vision transformer, on bird photographs",
    sources=BIRD_SOURCES,
    trunks=4,
    samples=16,
)
BIRDS_VIT = with_trunks(with_trunks(_FIRST_BIRDS_VIT, 10, 8, standard_data=True), 22, 8, standard_data=True)
