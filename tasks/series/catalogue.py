"""The tasks on time series."""

from attribution_benchmark.data import edit
from attribution_benchmark.protocol import Task

from ..numeric.specs import ArrayRecipe
from ..numeric.task_file import ReadyMade, ready_made_trials

EDITS: ReadyMade = {
    "bump": lambda at: [edit("bump", channel=at, amplitude=amplitude) for amplitude in (-2.0, 2.0)],
    "ripple": lambda at: [edit("ripple", channel=at, amplitude=1.0, period=period) for period in (2, 5)],
}
RECIPE = ArrayRecipe(form="series", hidden=24, steps=900)
SENSORS = Task(
    name="sensors",
    version=1,
    description="A bump or a ripple in stand-in time series",
    modality="series",
    sources=("sensors",),
    trials=ready_made_trials(EDITS, RECIPE, seeds=(1, 2, 3)),
    samples=16,
)
SERIES = SENSORS.model_copy(
    update={
        "name": "series",
        "description": "A bump or a ripple in your own time series",
        "sources": ("series",),
        "own_data": True,
    }
)
