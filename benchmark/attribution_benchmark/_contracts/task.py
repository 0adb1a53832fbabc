"""Trials, tasks and suites."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from .._base import registry
from .._base.errors import BenchmarkError
from .._base.spec import Spec
from .data import DataSpec
from .finding import Finding
from .metric import PRECISION
from .model import Model, Pretrained, Recipe
from .planted import PlantedRegions
from .source import LocatedSource
from .truth import Truth


class Plot(Spec):
    """A study's figure. `x`, `y` and `series` each name a trial's factor, a certificate's measurement or a metric.

    A metric's name may end in `_present` or `_absent`, for the inputs with a manipulation or those without.
    """

    title: str
    x: str
    x_label: str
    y: str = "attr"
    y_label: str = "Attr%"
    series: str | None = None
    """Trials that agree in this are joined by a line."""
    reference: str | None = "ideal"
    """Drawn beside the points: a line at 100 for "ideal", the metric `best_Y` for "best", or a registered band."""


@dataclass(frozen=True)
class Band:
    """The range in which a plot's points should lie. Register it under `attribution_benchmark.bands`."""

    label: str
    ends: Callable[[float, float], tuple[float, float] | None]
    """From a trial's accuracy and its `x` to the least and the greatest `y`, or None if nothing follows."""


class Trial(Spec):
    """One model to train or load, to certify and to explain."""

    name: str
    manipulation: str
    """Its column in tables. Trials that share this are repeats of one experiment."""
    data: DataSpec
    recipe: Model
    """A `Recipe`, which trains the model, or a `Pretrained`, which loads it."""
    truth: Truth | None = None
    """What its maps are scored against, if not the truth that its data are made for."""
    labelling: int = Field(default=0, serialization_alias="label")
    """Data can be labelled in several ways at once. This is the one that the model learns."""
    bar: float = Field(default=0.9, gt=0, le=1)
    """The held-out accuracy that a certificate needs."""
    pair: str | None = None
    """Twins share this, and their data."""
    checkpoint: float | None = None
    """One of the recipe's checkpoints, to use in place of the final weights."""
    factors: dict[str, float | str] = Field(default_factory=dict)
    """What a study varies."""

    @model_validator(mode="after")
    def _refuse_other_models(self) -> Self:
        if not isinstance(self.recipe, Recipe | Pretrained):
            raise BenchmarkError(f"Trial {self.name}: its recipe must be a Recipe or a Pretrained.")
        return self


class Task(Spec):
    """A versioned list of trials. Pass one to `evaluate`, or register it under `attribution_benchmark.tasks`."""

    name: str
    version: int
    """Raised whenever the task's meaning changes."""
    description: str
    title: str | None = None
    """What a site and a table for a paper call it, such as "Birds, ResNet". The default is its name."""
    modality: str
    """The name of a registered modality."""
    sources: tuple[str, ...]
    """It runs on any one of these."""
    companions: tuple[str, ...] = ()
    """Sources that its models start from, such as word vectors."""
    standard_data: bool = False
    """Whether it reads only its sources' `standard` parts. Other data run too, and start a board of their own."""
    paths: dict[str, str] = Field(default_factory=dict)
    """Where a task file says that its sources are."""
    reading: dict[str, bool | str] = Field(default_factory=dict)
    """How a task file says that its source is read: see `Source.options`."""
    trials: tuple[Trial, ...]
    samples: int
    """Held-out inputs explained in each trial. 0 for an experiment on the models alone."""
    headline: str = PRECISION
    """The metric by which methods are ranked."""
    metrics: tuple[str, ...] = ()
    """Registered metrics to measure, beside the standard ones."""
    ranked: bool = True
    """A ranked task scores only certified trials. An unranked study scores all, since it plots them."""
    overall: bool = False
    """Whether it counts in a suite's overall score. Only a task that no control can win should."""
    paper_settings: bool = False
    """Whether it follows the protocol of Zhou et al., whose five methods then keep their settings unless budgeted."""
    paper_methods: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    """The methods that Zhou et al. tested on it. A leaderboard's first table has their rows."""
    presets: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """Which of their settings the built-in methods take under a budget, such as "pretrained-image". Where none
    were chosen for a method and a budget, those of its modality serve."""
    failures: dict[str, str] = Field(default_factory=dict)
    """For some of the trials' `manipulation`s, what a low headline there means, as in "it ...". Tables print it."""
    plots: tuple[Plot, ...] = ()
    illustrated: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    """The names of some trials. For each method, `benchmark report` draws a figure with one map from each."""
    findings: tuple[Finding, ...] = Field(default=(), exclude=True)
    """The published claims that it tests."""
    own_data: bool = False
    """Whether it is a user's test of methods in their own setting, which ends in a verdict."""
    earlier: tuple["Task", ...] = ()
    """Its earlier versions, which run as NAME@VERSION."""

    @model_validator(mode="after")
    def _refuse_repeated_names(self) -> Self:
        if not self.trials or len({trial.name for trial in self.trials}) < len(self.trials):
            raise BenchmarkError(f"Task {self.name} needs at least one trial, and each trial needs a unique name.")
        return self

    @model_validator(mode="after")
    def _refuse_unreachable_bars(self) -> Self:
        for trial in self.trials:
            if not isinstance(truth_of(trial), PlantedRegions):
                continue
            best = trial.data.best_accuracy(trial.labelling)
            natural = trial.data.natural_accuracy(trial.labelling)
            if best is None or natural is None:
                raise BenchmarkError(
                    f"Task {self.name}, trial {trial.name}: planted regions need data whose spec gives "
                    "`natural_accuracy` and `best_accuracy`. Define those, or give the trial another `truth`."
                )
            if best < trial.bar - 1e-9:
                raise BenchmarkError(
                    f"Task {self.name}, trial {trial.name}: the matrices allow at most {best:.1%} accuracy, "
                    f"below the threshold of {trial.bar:.1%}. Tie the manipulations more closely to the classes."
                )
            if natural < 1 and best <= natural + 1e-9:
                raise BenchmarkError(
                    f"Task {self.name}, trial {trial.name}: the manipulations add nothing to the "
                    f"{natural:.1%} that natural features reach, so no model could be certified."
                )
        return self

    def at_version(self, version: int) -> "Task | None":
        """Return this task or one of its `earlier` versions, or None if there is no such version."""
        for task in (self, *self.earlier):
            if task.version == version:
                return task
        return None

    def suited_to(self, source: LocatedSource, text_column: str | None) -> Self:
        """Give the task as it will run. One on a user's own data may look at them before it settles its trials."""
        return self


class Suite(Spec):
    """A list of registered tasks. Register it under `attribution_benchmark.suites`."""

    description: str
    tasks: tuple[str, ...]
    experiments: bool = False
    """Whether its tasks repeat a paper's experiments. `benchmark list tasks` shows those only with `--all`."""


def registered_task(name: str, version: int) -> Task | None:
    """Return one version of a registered task, or None if that is not installed."""
    if name not in registry.entries("task"):
        return None
    return registry.load("task", name).at_version(version)


def models_of(trials: Sequence[Trial]) -> str:
    """Return the description of each kind of model in some trials, as one line."""
    return ", ".join(dict.fromkeys(trial.recipe.description for trial in trials))


def remarks_on(task: Task, trials: Sequence[Trial]) -> tuple[str, ...]:
    """Return what a reader should know of the models in some of a task's trials, with nothing said twice."""
    remarks: list[str] = []
    for trial in trials:
        if task.own_data:
            remarks += truth_of(trial).remarks(trial.manipulation, trial.recipe.remarks)
        else:
            remarks += trial.recipe.remarks
    return tuple(dict.fromkeys(remarks))


def truth_of(trial: Trial) -> Truth:
    return trial.truth or trial.data.truth


def inapplicable_on(task: Task) -> dict[str, str]:
    """Return the methods that are not scored on a task, by name, each with the reason."""
    reasons: dict[str, str] = {}
    for trial in task.trials:
        reasons.update(trial.recipe.inapplicable)
    return reasons


def shares_its_model(trial: Trial) -> bool:
    return isinstance(trial.recipe, Recipe) and trial.recipe.shared


def trained_labelling(trial: Trial) -> int:
    return 0 if shares_its_model(trial) else trial.labelling


def training_spec(trial: Trial) -> dict[str, Any]:
    """Return the settings that decide the weights."""
    # Unset fields are left out, so that a new optional field leaves every trained model's key as it is.
    spec = trial.model_dump(
        mode="json", include={"data", "recipe", "labelling"}, by_alias=True, serialize_as_any=True, exclude_none=True
    )
    return spec | {"label": trained_labelling(trial)}


def stored_spec(trial: Trial) -> dict[str, Any]:
    spec = training_spec(trial) | {"label": trial.labelling, "checkpoint": trial.checkpoint}
    if trial.truth is not None:
        spec["truth"] = [type(trial.truth).__name__, trial.truth.as_json()]
    return spec


def twin_groups(task: Task, limit: int | None = None) -> list[tuple[Trial, ...]]:
    """Return the first `limit` trials, each alone or with its twin."""
    groups: dict[tuple[bool, str], tuple[Trial, ...]] = {}
    for position, trial in enumerate(task.trials):
        # The flag keeps a lone trial apart from a pair that has the same name.
        key = (trial.pair is None, trial.pair or trial.name)
        if limit is None or position < limit or key in groups:
            groups[key] = (*groups.get(key, ()), trial)
    return list(groups.values())


def evidence_units(trials: Sequence[Trial]) -> dict[str, str]:
    """Return the name of each trial's unit of evidence: its pair's, or else that of its model's last trial."""
    models = {}
    for trial in trials:
        settings = json.dumps(training_spec(trial), sort_keys=True)
        models[trial.name] = settings + type(trial.recipe).__qualname__
    last_trial_of = {model: name for name, model in models.items()}
    units = {}
    for trial in trials:
        if not shares_its_model(trial) and trial.pair:
            units[trial.name] = trial.pair
        else:
            units[trial.name] = last_trial_of[models[trial.name]]
    return units
