"""The contract of a model, which is either trained by a recipe or loaded as it is."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray
from torch import Tensor, nn

from .._base.progress import Advance
from .._base.spec import Spec
from .examples import Examples
from .illustration import Illustration
from .method import Context

RATIONALE = "rationale"
SPECIAL_TOKENS = "special tokens"
CAPABILITIES = {
    "layer": "a feature layer laid out as a convolution's",
    "spatial-layer": "a late layer that carries a spatial signal to the output",
    "resnet": "torchvision's residual blocks",
    "tokenizer": "a tokenizer",
    "next-token": "a next token for its answer",
    "relu-only": "no non-linearity but ReLU modules, each used once",
    "attention": "attention",
    "self-attention": "self-attention",
    "trees": "decision trees",
    "opposed-twin": "a twin model with the opposite ground truth",
    RATIONALE: "a rationale",
    SPECIAL_TOKENS: "special tokens",
}
"""What a model may provide, and a method require, with the words for it. Any other name works too."""


def with_implied(provides: frozenset[str]) -> frozenset[str]:
    """Add the capabilities that follow from these. A convolutional feature layer is also a spatial layer."""
    return provides | {"spatial-layer"} if "layer" in provides else provides


@dataclass(frozen=True, kw_only=True)
class Training:
    """What the engine hands to `Recipe.fit`."""

    labelling: int
    seed: int
    advance: Advance
    """Call it with the share of the work just done, to move the progress bar."""
    validate: Callable[[], float]
    """Gives the model's validation accuracy, and keeps any checkpoint that is due."""
    resumable: Callable[..., Iterator[int]] = lambda count, *state: iter(range(count))
    """Use `resumable(count, *state)` in place of `range(count)`, and a killed training goes on where it was.

    The model and torch's generators are kept for you. `state` is all else that the loop changes: optimisers,
    schedulers, NumPy generators, and dictionaries of tensors and plain values."""
    report: Callable[[str], None] = lambda line: None
    """Shows a line, such as an epoch's accuracy, once training has gone on for a while."""


@dataclass(frozen=True)
class Cost:
    """A rough guide to what a model costs on two CPU cores."""

    pass_seconds: float
    """One input, forward and backward."""
    training_passes: float
    """How many inputs pass through it in training."""
    megabytes: float
    """The size of its weights."""


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What `examine` returns. The model is certified only if a third of the candidates are confirmed."""

    labels: Sequence[int]
    """The classes of the held-out inputs on which accuracy is tested."""
    predictions: Sequence[int]
    swapped_labels: Sequence[int]
    """The same inputs' classes once they are edited to have another, for the flip rate."""
    swapped_predictions: Sequence[int]
    candidates: int
    """The number of inputs on which the truth was measured."""
    confirmed: Sequence[int]
    """The indices, in the "test" split, of those on which it held. Only these are explained, in this order."""
    measurements: Mapping[str, float]


@dataclass(frozen=True)
class Annotation:
    """What `annotate` returns."""

    caption: str
    tags: Mapping[str, NDArray[Any]]
    """Short texts, each with a mask of the features that it is written on."""


class Model(Spec):
    """A model as the engine needs it: what it is, and how inputs reach it. Subclass `Recipe` or `Pretrained`.

    Its fields are its settings. `data` below is what the trial's `DataSpec` built.
    """

    @property
    @abstractmethod
    def description(self) -> str:
        """The model's name in a table's title."""

    @property
    def provides(self) -> frozenset[str]:
        """What a method may require of the model, such as the names in `CAPABILITIES`."""
        return frozenset()

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences that a reader of the model's scores needs. Results keep them, and tables print them."""
        return ()

    @property
    def inapplicable(self) -> Mapping[str, str]:
        """The methods whose score this kind of model fixes, by name, each with the reason. They are not scored."""
        return {}

    def why_not_exported(self, model: nn.Module) -> str | None:
        """Give the reason, if `benchmark export` cannot write this model."""
        return None

    @abstractmethod
    def cost(self, data: Any) -> Cost:
        """Guess the cost, for `--dry-run`. Here `data` is the spec, since nothing is built yet."""

    @property
    def batch_budget(self) -> int:
        """The most inputs to pass to the model at once, outside training. Methods get more on a GPU."""
        return 50

    @property
    def most_explained(self) -> int:
        """The most inputs in one call of a method. Make it 1 if inputs differ in length."""
        return 16

    @abstractmethod
    def inputs(self, model: nn.Module, examples: Examples) -> Tensor:
        """Make what methods explain: a fresh, contiguous float32 batch on the model's device."""

    @abstractmethod
    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        """Make a method's context. The engine adds the seeds, batch size, training inputs and modality."""

    def logits(self, model: nn.Module, examples: Examples) -> Tensor:
        """Run the model, for the certificate. Unlike `inputs`, this must take examples of differing lengths."""
        return model(self.inputs(model, examples))

    def features(self, model: nn.Module, maps: NDArray[Any], examples: Examples) -> Sequence[NDArray[Any]]:
        """Sum maps over the model's positions, such as sub-words, into maps over the features of a region.

        Attribution on a position that belongs to no feature is reported apart.
        """
        return list(maps)

    def positions(self, model: nn.Module, maps: Sequence[NDArray[Any]], examples: Examples) -> Sequence[NDArray[Any]]:
        """Do the reverse of `features`: give each position the value of its feature, or 0 if it has none."""
        return maps


class ModelChecks:
    """What a recipe can add to the certificate of `PlantedRegions`. Every member has a default that adds nothing."""

    def measure(self, model: nn.Module, data: Any, labelling: int) -> dict[str, float]:
        """Take further measurements for the certificate."""
        return {}

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        """For some of `measure`'s names, the least and the most that a certified model may have."""
        return {}

    def caveats(self, accuracy: float, measurements: Mapping[str, float]) -> tuple[str, ...]:
        """Name the recipe's own aims that the model missed. They do not cost it its certificate."""
        return ()

    def portrait(self, model: nn.Module, data: Any) -> Illustration | None:
        """Draw the trained model, for the report."""
        return None

    def examine(self, trained: nn.Module, data: Any, labelling: int) -> Findings | None:
        """Test the model in place of the usual test of accuracy, where the truth must be measured on each input.

        `trained` is all that `fit` trained. It is the same object for each trial that shares it.
        """
        return None

    def annotate(self, model: nn.Module | None, data: Any, labelling: int, index: int) -> Annotation | None:
        """Say what is true of one held-out input, for previews and reports. `model` is None if none is trained."""
        return None


class Recipe(Model, ModelChecks):
    """A model that is trained here, on the trial's data. Its weights are kept in the cache."""

    shared: ClassVar[bool] = False
    """Whether one training serves all the data's labellings. Then `build` and `fit` get labelling 0, the
    weights are stored once, `for_labelling` takes each trial's model from them, and they are one unit of evidence."""

    checkpoints: tuple[float, ...] = ()
    """Validation accuracies at which the weights are kept."""

    @abstractmethod
    def build(self, data: Any, labelling: int) -> nn.Module:
        """Make an untrained model, drawn from torch's global generator. It maps `inputs` to logits."""

    @abstractmethod
    def fit(self, model: nn.Module, data: Any, training: Training) -> None:
        """Train the model in place, on the "train" split. It is on its device, and the generators are seeded."""

    def for_labelling(self, trained: nn.Module, labelling: int) -> nn.Module:
        """Take one trial's model from what a `shared` recipe trained. Methods see only this."""
        return trained


class Pretrained(Model):
    """A model that is loaded as it is, and never trained. Its weights are not copied into the cache."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Say which weights `load` gives: the digest of their file, or their commit on a hub."""

    @abstractmethod
    def load(self, data: Any) -> nn.Module:
        """Give the model, which maps `inputs` to logits. The engine moves it to its device, in eval mode."""

    def cost(self, data: Any) -> Cost:
        """Guess the cost, for `--dry-run`. The default is about that of a ResNet-18."""
        return Cost(pass_seconds=0.1, training_passes=0, megabytes=0)
