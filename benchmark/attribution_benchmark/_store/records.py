"""What users store. These formats are permanent: see docs/formats.md before changing one."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    GetPydanticSchema,
    ModelWrapValidatorHandler,
    computed_field,
    field_serializer,
    model_validator,
)
from pydantic_core.core_schema import no_info_plain_validator_function

from .._base import registry
from .._base.spec import Spec
from .._contracts.illustration import Illustration
from .._contracts.metric import MetricInfo
from .._contracts.source import SourceInfo
from .._contracts.task import Plot, Task, registered_task
from .._contracts.truth import Certificate
from .migrations import upgraded_result, upgraded_task
from .row_name import RowName
from .samples import SampleScore, SampleTable

Status = Literal["ok", "skipped", "failed"]
COPY = "copy"
"""In a result's environment: which copy of the standard data it was scored on."""


class Counted(Spec):
    """A method's cost for one input, averaged over a trial's inputs. Before format 4, over its first two."""

    passes: float | None = Field(ge=0, allow_inf_nan=False)
    """None if some of its work escaped the count. Then `reason` says how."""
    fit_passes: float = 0
    """For the whole trial."""
    calls: float = 0
    """Inputs passed through the model. `model_calls` has the same count over all the trial's inputs."""
    reason: str | None = None


class TrialScores(Spec):
    samples: Annotated[SampleTable, GetPydanticSchema(lambda *_: no_info_plain_validator_function(SampleTable.parse))]
    seconds: float
    fit_seconds: float
    model_calls: int
    """Inputs passed through the model, fitting apart."""
    device: str
    cost: Counted | None = None
    """Only the first trials of each part of a task have it."""
    signless: bool = False
    """Whether none of its maps has a negative value."""

    @field_serializer("samples")
    def _as_columns(self, samples: SampleTable) -> dict[str, Any]:
        return samples.as_stored()


class TrialResult(Spec):
    name: str
    manipulation: str
    pair: str | None
    unit: str
    """Trials that share this are one piece of evidence: twins, or the checkpoints or heads of one model."""
    factors: dict[str, float | str]
    spec: dict[str, Any]
    weights: str
    """SHA-256 of a trained model's safetensors file, or a loaded model's fingerprint."""
    certificate: Certificate
    counted: bool
    """Whether the summary includes it: it is certified, and so is its twin."""
    scores: TrialScores | None = None


class MethodInfo(Spec):
    name: str
    arguments: dict[str, str] = Field(default_factory=dict)
    """The parameters that the user set, each with the text that stands for its value in the row's name."""
    named_by_path: bool = False
    """Whether its own name was taken, so that `name` is the path that the user typed."""
    control: bool
    parameters: dict[str, Any]
    """The values of all its parameters, defaults included."""
    version: str | None
    citation: str | None
    code: str | None
    """Digest of its source files, or of a built-in's name and version. A callable given in Python has none."""
    libraries: dict[str, str | None]
    supplied: bool = False
    """Whether its maps were made elsewhere. Then `code` is their digest, and its cost is unknown."""

    @model_validator(mode="wrap")
    @classmethod
    def _check_the_label(cls, stored: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Refuse a stored label that does not follow from the name and the arguments."""
        if not isinstance(stored, dict) or "label" not in stored:
            return validate(stored)
        method = validate({key: value for key, value in stored.items() if key != "label"})
        if method.label != stored["label"]:
            raise ValueError("its label does not follow from its name and arguments")
        return method

    @property
    def row_name(self) -> RowName:
        return RowName(self.name, tuple(sorted(self.arguments.items())))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def label(self) -> str:
        return self.row_name.label

    @property
    def identity(self) -> tuple[str, str | None]:
        """What two results of one method share. A built-in is known by its version, which was 1 before it had one."""
        is_built_in = registry.is_built_in(self.name) and not self.supplied
        if is_built_in:
            return self.label, self.version or "1"
        return self.label, self.code


class TaskInfo(Spec):
    name: str
    version: int
    modality: str
    model: str
    headline: str
    ranked: bool
    complete: bool
    """False if the number of trials or samples was not the task's own."""
    plots: tuple[Plot, ...] = ()
    own_data: bool = False
    pretrained: bool = False
    """Whether its models are loaded as they are."""
    metrics: tuple[str, ...] = ()
    """Its own metrics, beyond the standard ones."""
    failures: dict[str, str] = Field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    """On its models, such as which layer Grad-CAM reads."""
    across_models: bool = False
    """Whether its headline is measured over all its models, certified or not, and on no single input."""

    def registered(self) -> Task | None:
        """Return the installed task of this name and version. A user's own task gives None, whatever its name."""
        return None if self.own_data else registered_task(self.name, self.version)


class Estimate(Spec):
    """A mean with its 95% interval, which a single sample does not have."""

    mean: float
    low: float | None
    high: float | None
    chance: float


class Summary(Spec):
    samples: int
    degenerate: int
    interval_over: Literal["trials", "samples"]
    metrics: dict[str, Estimate]
    present: dict[str, Estimate]
    absent: dict[str, Estimate]
    by_manipulation: dict[str, dict[str, Estimate]]
    readings: dict[str, str] = Field(default_factory=dict)
    """For each metric that has several, the one that counts."""


class Result(Spec):
    """One method's per-sample scores on one task, with all that is needed to reproduce them."""

    format: Literal["result"] = "result"
    format_version: Literal[1, 2, 3, 4] = 4
    scoring_version: int
    method: MethodInfo
    task: TaskInfo
    source: SourceInfo
    options: tuple[tuple[str, ...], ...] | None = Field(default=None, exclude_if=lambda options: options is None)
    """The options of `evaluate` that gave it this model, these data and this size. They are never published."""
    environment: dict[str, str | None]
    status: Status
    reason: str | None = None
    metrics: tuple[MetricInfo, ...] = ()
    """Those that are not standard: the task's own, and the user's."""
    summary: Summary | None = None
    trials: tuple[TrialResult, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        return upgraded_result(stored)

    @property
    def is_on_a_dataset(self) -> bool:
        """Whether the user trained the model themselves, on data with a manipulation."""
        has_accuracy = any(trial.certificate.accuracy is not None for trial in self.trials)
        return self.task.own_data and self.task.pretrained and has_accuracy

    @property
    def has_a_measured_truth(self) -> bool:
        """Whether the model is loaded as it is, and what it relies on is measured in place of being planted."""
        return self.task.pretrained and not self.is_on_a_dataset


class Case(Spec):
    """An explained input, kept to be looked at. Cases hold source data, so results do not hold them."""

    trial: str
    sample: SampleScore
    illustration: Illustration
    fault: str | None = None
    """What the map got wrong, if the headline can say."""


class Gallery(Spec):
    format: Literal["gallery"] = "gallery"
    format_version: Literal[1, 2, 3, 4] = 4
    cases: tuple[Case, ...]
    """The best, the median and the worst map on one model."""
    inputs: int | None = None
    """How many inputs they were chosen from. Before format 4 they came from several models, and this is unknown."""
    signed: bool = False
    """Whether the maps are drawn with their signs."""
    illustrated: tuple[Case, ...] = ()
    """One map of each trial that the task names as `illustrated`, drawn without signs."""


class Example(Spec):
    """An input that every method of a board is shown on. Its tokens' weights are signed."""

    trial: str
    index: int
    truth: Illustration | None = None
    """The input, and the map that scores best."""
    map: Illustration | None = None


class ExampleMaps(Spec):
    """One method's examples. Only data that come with a package get any, since a leaderboard publishes them."""

    format: Literal["examples"] = "examples"
    format_version: Literal[1] = 1
    examples: tuple[Example, ...]


class Certificates(Spec):
    """What `benchmark train` saves for a task."""

    format: Literal["certificates"] = "certificates"
    format_version: Literal[1, 2, 3] = 3
    task: TaskInfo
    source: SourceInfo
    trials: tuple[TrialResult, ...]
    portraits: dict[str, Illustration] = Field(default_factory=dict)
    """Pictures of the models of some trials, such as their decision boundaries."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        return upgraded_task(stored)
