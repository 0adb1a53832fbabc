"""Trials, tasks and suites."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from .data import DataSpec
from .errors import BenchmarkError
from .plot import Plot
from .recipe import Recipe
from .source import LocatedSource
from .spec import Spec

Headline = Literal["precision", "contrast", "correlation"]
"""The last is Spearman's, over models certified or not, of Attr% on N with the certificate's `drop`."""


class Trial(Spec):
    """One model to train, certify and explain."""

    name: str
    manipulation: str
    """Its stratum in intervals, and its column in tables."""
    data: DataSpec
    recipe: Recipe
    label: int = 0
    """Which of the data's labels it learns."""
    bar: float = Field(default=0.9, gt=0, le=1)
    """The held-out accuracy that a certificate needs."""
    pair: str | None = None
    """Twins share this, and their data."""
    checkpoint: float | None = None
    """One of the recipe's checkpoints, to use in place of the final weights."""
    factors: dict[str, float | str] = Field(default_factory=dict)
    """What a study varies."""

    def stored_spec(self) -> dict[str, Any]:
        return self.training_inputs() | {"checkpoint": self.checkpoint}

    def training_inputs(self) -> dict[str, Any]:
        """All that decides the weights, other than the source."""
        # Without the unset, so that a new optional field leaves every trained model's key as it is.
        return self.model_dump(
            mode="json", include={"data", "recipe", "label"}, serialize_as_any=True, exclude_none=True
        )


class Task(Spec):
    name: str
    version: int
    """Raised whenever the task's meaning changes."""
    description: str
    modality: Literal["image", "text", "tabular"]
    sources: tuple[str, ...]
    """It runs on any one of these."""
    companions: tuple[str, ...] = ()
    """Sources that its models start from, such as word vectors."""
    paths: dict[str, str] = Field(default_factory=dict)
    """Where a task file says that its sources are."""
    trials: tuple[Trial, ...]
    samples: int
    """Held-out inputs explained in each trial. 0 for an experiment on the models alone."""
    headline: Headline = "precision"
    ranked: bool = True
    plots: tuple[Plot, ...] = ()
    own_data: bool = False
    """Whether it is a user's test of methods in their own setting, which ends in a verdict."""

    @model_validator(mode="after")
    def _refuse_unreachable_bars(self) -> Self:
        for trial in self.trials:
            best = trial.data.best_accuracy(trial.label)
            natural = trial.data.natural_accuracy(trial.label)
            if best < trial.bar - 1e-9:
                raise BenchmarkError(
                    f"Task {self.name}, trial {trial.name}: the matrices allow at most {best:.1%} accuracy, "
                    f"below the bar of {trial.bar:.1%}. Tie the manipulations more closely to the classes."
                )
            if natural < 1 and best <= natural + 1e-9:
                raise BenchmarkError(
                    f"Task {self.name}, trial {trial.name}: the manipulations add nothing to the "
                    f"{natural:.1%} that natural features reach, so no model could be certified."
                )
        return self

    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        """A task on a user's own data may look at them before it settles its trials."""
        return self

    def groups(self, limit: int | None = None) -> list[tuple[Trial, ...]]:
        """The first `limit` trials, each alone or with its twin."""
        groups: dict[str, tuple[Trial, ...]] = {}
        for position, trial in enumerate(self.trials):
            key = trial.pair or trial.name
            if limit is None or position < limit or key in groups:
                groups[key] = (*groups.get(key, ()), trial)
        return list(groups.values())


class Suite(Spec):
    description: str
    tasks: tuple[str, ...]
