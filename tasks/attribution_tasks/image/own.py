"""Tasks on a user's own images, which may have no colour."""

from typing import Self

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Edit, LocatedSource
from attribution_benchmark.protocol import Task, Trial

from .catalogue import artifact_trials
from .data import ImageData, ImageVotes
from .votes import GREY_MARKS, MARKS

_COLOUR_EDITS = ("hue",)


class OwnImages(Task):
    sees_no_colour: bool = False
    """Whether the model takes one channel."""

    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        """Return the task as it suits the source's images and the model.

        Without colour, manipulations of colour alone are left out, and votes get grey marks.
        """
        if not (self.sees_no_colour or source.survey.settings.get("grey")):
            return self
        trials = tuple(_with_grey_marks(trial) for trial in self.trials if not _needs_colour(trial))
        if not trials:
            raise BenchmarkError(f"Task {self.name} manipulates only colour, and the images or the model have none.")
        return self.model_copy(update={"trials": trials})


def _needs_colour(trial: Trial) -> bool:
    if not isinstance(trial.data, ImageData):
        return False
    edits: list[Edit] = []
    for labelling in trial.data.labellings:
        edits.extend(labelling.edits)
    return any(edit.name in _COLOUR_EDITS for edit in edits)


def _with_grey_marks(trial: Trial) -> Trial:
    if not isinstance(trial.data, ImageVotes) or trial.data.marks != MARKS:
        return trial
    data = trial.data.model_copy(update={"marks": GREY_MARKS})
    return trial.model_copy(update={"data": data})


IMAGES = OwnImages(
    name="images",
    version=1,
    description="Five manipulations of your own photographs",
    modality="image",
    sources=("images",),
    own_data=True,
    trials=artifact_trials(2),
    samples=16,
)
