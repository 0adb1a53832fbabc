"""Tasks on a user's own images, which may have no colour."""

from typing import Self

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource
from attribution_benchmark.protocol import Task, Trial

from .catalogue import artifact_trials
from .data import ImageData, ImageVotes
from .votes import GREY_MARKS, MARKS

_COLOUR_EDITS = ("hue",)


class OwnImages(Task):
    sees_no_colour: bool = False
    """Whether the model takes one channel."""

    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        """Without colour, edits of colour alone are left out, and votes get grey marks."""
        if not (self.sees_no_colour or source.survey.settings.get("grey")):
            return self
        if not (trials := tuple(_with_grey_marks(each) for each in self.trials if not _needs_colour(each))):
            raise BenchmarkError(f"Task {self.name} edits only colour, and the images or the model have none.")
        return self.model_copy(update={"trials": trials})


def _needs_colour(trial: Trial) -> bool:
    labellings = trial.data.labellings if isinstance(trial.data, ImageData) else ()
    return any(edit.name in _COLOUR_EDITS for labelling in labellings for edit in labelling.edits)


def _with_grey_marks(trial: Trial) -> Trial:
    if not isinstance(trial.data, ImageVotes) or trial.data.marks != MARKS:
        return trial
    return trial.model_copy(update={"data": trial.data.model_copy(update={"marks": GREY_MARKS})})


IMAGES = OwnImages(
    name="images",
    version=1,
    description="Five artifacts on your own photographs",
    modality="image",
    sources=("images",),
    own_data=True,
    trials=artifact_trials(2),
    samples=16,
)
