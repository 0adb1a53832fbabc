"""What the cache holds, and the checksum that shows an entry to be whole and ours."""

import hashlib
import json
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, ValidationError, model_validator

from .._base.spec import Spec
from .._contracts.illustration import Illustration
from .._contracts.truth import Evidence
from .migrations import upgraded_provenance
from .records import Example, TrialScores

Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Entry(Spec):
    section: ClassVar[str]
    format_version: Literal[1] = 1


class TrainedModel(Entry):
    section = "models"
    spec: dict[str, Any]
    source: str
    weights: Digest
    checkpoints: dict[str, Digest]
    seconds: float
    device: str

    def weights_at(self, checkpoint: float | None) -> str:
        """Return the digest of a checkpoint's weights. One that training never reached is the final model."""
        return self.checkpoints.get(str(checkpoint), self.weights)

    def all_weights(self) -> set[str]:
        return {self.weights, *self.checkpoints.values()}


class Lineage(Spec):
    """What a user's code gave a model to start from. The stored model is used only while that stays the same."""

    digest: str
    logits: tuple[float, ...] = ()
    """The untrained model's. They are compared within a tolerance, since their last digits depend on the machine."""

    def matches(self, other: "Lineage | None") -> bool:
        if other is None or other.digest != self.digest or len(other.logits) != len(self.logits):
            return False
        largest = max((abs(logit) for logit in self.logits), default=0)
        tolerance = 1e-4 * largest
        return all(abs(ours - theirs) <= tolerance for ours, theirs in zip(self.logits, other.logits, strict=True))


class Provenance(Entry):
    """Where a model's weights came from. It stays in the cache, and is no part of an export."""

    section = "models"
    weights: Digest
    origin: Literal["trained", "imported", "unknown"]
    lineage: Lineage | None = None
    """None if no user's code had a part in the model, or if that has not been recorded yet."""
    files_read: dict[str, str] | None = None
    """From release 0.5.0: the state of each file that training read, unless it read other things too."""

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        return upgraded_provenance(stored)


class Established(Entry):
    """The truth about one model, or about twins."""

    section = "models"
    evidence: tuple[Evidence, ...]
    shipped: bool = False
    """Whether it came with reference models, and was only spot-checked here."""
    libraries: dict[str, str | None]
    """The versions that were loaded. The entry is used only while they are installed."""


class FirstOutputs(Spec):
    """The labels of a model's first held-out inputs, and its logits on them."""

    labels: tuple[int, ...]
    logits: tuple[tuple[float, ...], ...]


class ShippedTruth(Entry):
    """What ships with a reference model, or with twins: the evidence, and what a spot check compares."""

    section = "models"
    evidence: tuple[Evidence, ...]
    outputs: tuple[FirstOutputs, ...]


class Drawn(Spec):
    """A picture of one input's map, and what the map got wrong."""

    index: int
    illustration: Illustration
    fault: str | None


class Scored(Entry):
    section = "scores"
    scores: TrialScores
    extremes: dict[str, tuple[Drawn, ...]] = Field(default_factory=dict)
    """The best, the median and the worst map, under each of the headline's readings, or else under ""."""
    illustrated: Drawn | None = None
    """The map for the figure of a task's `illustrated` trials."""
    example: Example | None = None
    libraries: dict[str, str | None]
    with_curves: bool = False
    """Whether its maps come with their areas of deletion and insertion."""
    maps: Digest | None = None
    """Names the file of its maps, if they were kept."""


EntryType = TypeVar("EntryType", bound=Entry)


def encode(entry: Entry) -> bytes:
    content = entry.model_dump_json().encode()
    return b'%b, "entry": %b}' % (_checksum(content), content)


def decode(kind: type[EntryType], stored: bytes) -> EntryType | None:
    try:
        content = checked_content(stored)
        return kind.model_validate_json(content) if content else None
    except ValidationError:
        return None


def checked_content(stored: bytes) -> bytes | None:
    """Return the JSON of the entry in a stored file, or None if it does not match its checksum."""
    checksum, _, content = stored.removesuffix(b"}").partition(b', "entry": ')
    return content if checksum == _checksum(content) else None


def _checksum(content: bytes) -> bytes:
    """Return the head of an entry's file. It covers the entry's exact bytes, so one flipped digit is noticed."""
    return json.dumps({"sha256": hashlib.sha256(content).hexdigest()}).encode().removesuffix(b"}")
