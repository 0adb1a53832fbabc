"""The task on a user's own table."""

from attribution_benchmark.data import edit
from attribution_benchmark.protocol import Task

from ..numeric.specs import ArrayRecipe
from ..numeric.task_file import ReadyMade, ready_made_trials

EDITS: ReadyMade = {
    "level": lambda at: [edit("level", column=at, level=level) for level in (-0.8, 0.8)],
    "agreement": lambda at: [edit("agreement", columns=[at, at + 1], agree=agree) for agree in (False, True)],
}
RECIPE = ArrayRecipe(form="table", hidden=64)
TABLES = Task(
    name="tables",
    version=1,
    description="One column decides, or two together, in your own table",
    modality="tabular",
    sources=("tables",),
    trials=ready_made_trials(EDITS, RECIPE, seeds=(1, 2, 3)),
    samples=16,
    own_data=True,
)
