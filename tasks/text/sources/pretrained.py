"""What text models start from."""

from pathlib import Path

from attribution_benchmark.data import Download
from attribution_benchmark.tasks import hub

from ...reading.files import visible_files

DEFAULT_MODEL = "google/bert_uncased_L-2_H-128_A-2"


class Encoder(hub.Pretrained):
    """A `transformers` encoder to fine-tune, by name or folder. Default: a two-layer BERT."""

    def bundled_path(self) -> Path:
        return hub.model_folder(DEFAULT_MODEL)


class Vectors(Encoder):
    """Frozen word vectors: a word2vec or GloVe text file, or an encoder's embeddings (the default)."""

    download = Download(
        urls=("http://people.csail.mit.edu/taolei/beer/review+wiki.filtered.200.txt.gz",),
        terms=(
            "Lei, Barzilay and Jaakkola trained these vectors on reviews and Wikipedia, and offer them for "
            "research. Once fetched, they replace the default. No checksum is published."
        ),
    )

    def files(self, path: Path) -> dict[str, Path]:
        return super().files(path) if (path / "config.json").exists() else visible_files(path)

    def check(self, path: Path) -> None:
        from .vectors import word_vectors

        word_vectors(path, ("the",))

    def describe(self, path: Path) -> str:
        return f"word vectors from {hub.model_name(path)}"


ENCODER = Encoder()
VECTORS = Vectors()
