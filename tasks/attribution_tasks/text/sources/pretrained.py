"""What text models start from."""

import hashlib
from pathlib import Path

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Download, Survey

from ...reading.files import visible_files
from ...shared import hub
from .vectors import word_vectors

DEFAULT_MODEL = "google/bert_uncased_L-2_H-128_A-2"
DEFAULT_REVISION = "30b0a37ccaaa32f332884b96992754e246e48c5f"
_DEFAULT_FILES = {
    "config.json": "508e1f01aae55d73355cbdd82609be2f",
    "model.safetensors": "7fb69ad9f6866d8983183c930e33828f",
    "vocab.txt": "07eced375cec144d27c900241f3e3394",
}
"""How their SHA-256 begins."""


class StandardEncoder(hub.HubSource):
    """The default model, wherever it is kept."""

    def __init__(self, source: str, role: str) -> None:
        self._source = source
        self._role = role

    def files(self, path: Path) -> dict[str, Path]:
        return {name: path / name for name in _DEFAULT_FILES if (path / name).is_file()}

    def survey(self, path: Path, encoding: str | None) -> Survey:
        digests = {name: hashlib.sha256(file.read_bytes()).hexdigest()[:32] for name, file in self.files(path).items()}
        if digests != _DEFAULT_FILES:
            raise BenchmarkError(f"the shared boards use --data {self._source}={DEFAULT_MODEL}@{DEFAULT_REVISION}.")
        return Survey()

    def describe(self, path: Path) -> str:
        return f"{self._role} {DEFAULT_MODEL}"


class EncoderSource(hub.HubSource):
    """A `transformers` encoder to fine-tune, by name or folder. Default: a two-layer BERT."""

    standard = StandardEncoder("encoder", "starting from")

    def bundled_path(self) -> Path:
        return hub.model_folder(f"{DEFAULT_MODEL}@{DEFAULT_REVISION}")


class Vectors(EncoderSource):
    """Frozen word vectors: a word2vec or GloVe text file, or an encoder's embeddings (the default)."""

    standard = StandardEncoder("vectors", "word vectors from")
    download = Download(
        urls=("http://people.csail.mit.edu/taolei/beer/review+wiki.filtered.200.txt.gz",),
        terms=(
            "Lei, Barzilay and Jaakkola trained these vectors on reviews and Wikipedia, and offer them for "
            "research. Once fetched, they serve every task but those of the shared boards. No checksum is published."
        ),
    )

    def files(self, path: Path) -> dict[str, Path]:
        return super().files(path) if (path / "config.json").exists() else visible_files(path)

    def check(self, path: Path) -> None:
        word_vectors(path, ("the",))

    def describe(self, path: Path) -> str:
        return f"word vectors from {hub.model_name(path)}"


ENCODER = EncoderSource()
VECTORS = Vectors()
