"""What the cache holds, and the checksum that shows an entry to be whole and ours."""

import hashlib
import json
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, ValidationError

from .._base.spec import Spec
from .._code.reads import Reads
from .._contracts.illustration import Illustration
from .._contracts.truth import Evidence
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
        """A checkpoint that training never reached is the final model."""
        return self.checkpoints.get(str(checkpoint), self.weights)

    def all_weights(self) -> set[str]:
        return {self.weights, *self.checkpoints.values()}


class Provenance(Entry):
    """Where a model's weights came from. It stays in the cache, since it names files of this machine."""

    section = "models"
    weights: Digest
    origin: Literal["trained", "imported", "unknown"]
    reads: Reads | None = None
    """What users' code read in training. None until that is known."""
    code_state: str | None = None


class Established(Entry):
    """The truth about one model, or about twins."""

    section = "models"
    evidence: tuple[Evidence, ...]
    shipped: bool = False
    """Whether it came with reference models, and was only spot-checked here."""
    reads: Reads = Reads()


class FirstOutputs(Spec):
    """Of a model's first held-out inputs."""

    labels: tuple[int, ...]
    logits: tuple[tuple[float, ...], ...]


class ShippedTruth(Entry):
    """What ships with a reference model, or with twins: the evidence, and what a spot check compares."""

    section = "models"
    evidence: tuple[Evidence, ...]
    outputs: tuple[FirstOutputs, ...]


class Scored(Entry):
    section = "scores"
    scores: TrialScores
    pictures: dict[int, Illustration] = Field(default_factory=dict)
    """Of the best, the median and the worst map, by the input's index."""
    faults: dict[int, dict[str, str | None]] = Field(default_factory=dict)
    """What each of those maps got wrong, under each of the headline's readings, or else under ""."""
    example: Example | None = None
    reads: Reads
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
        return kind.model_validate_json(content) if (content := checked_content(stored)) else None
    except ValidationError:
        return None


def checked_content(stored: bytes) -> bytes | None:
    checksum, _, content = stored.removesuffix(b"}").partition(b', "entry": ')
    return content if checksum == _checksum(content) else None


def _checksum(content: bytes) -> bytes:
    """The head of an entry's file. It covers the entry's exact bytes, so that one flipped digit is noticed."""
    return json.dumps({"sha256": hashlib.sha256(content).hexdigest()}).encode().removesuffix(b"}")
