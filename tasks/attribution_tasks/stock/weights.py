"""The published models of the stock boards, each at one commit of the Hugging Face hub."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Survey

from ..shared import hub


class Pinned(hub.HubSource):
    """A stock board's model. It is downloaded once, unless a folder is given."""

    def __init__(self, name: str, commit: str, digests: Mapping[str, str]) -> None:
        """`digests` says how the SHA-256 of each file begins."""
        self.name = name
        self.commit = commit
        self._digests = digests
        self.standard = self
        self.__doc__ = f"{name}, a pretrained model. It is downloaded unless a folder is given."

    def bundled_path(self) -> Path:
        return hub.model_folder(f"{self.name}@{self.commit}", tuple(self._digests))

    def files(self, path: Path) -> dict[str, Path]:
        missing = [name for name in self._digests if not (path / name).is_file()]
        if missing:
            raise BenchmarkError(f"{path} lacks {' and '.join(missing)}, of {self.name} at commit {self.commit}.")
        return {name: path / name for name in self._digests}

    def survey(self, path: Path, encoding: str | None) -> Survey:
        for name, file in self.files(path).items():
            with file.open("rb") as stream:
                if not hashlib.file_digest(stream, "sha256").hexdigest().startswith(self._digests[name]):
                    raise BenchmarkError(f"{file} is damaged, or is not that of {self.name} at commit {self.commit}.")
        return Survey()

    def revision(self, path: Path) -> str:
        return self.commit

    def describe(self, path: Path) -> str:
        return f"weights of {self.name}"


_WEIGHTS = "model.safetensors"
RESNET18 = Pinned(
    "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", {_WEIGHTS: "80c49dee3da4822c009c5a7fe591e922"}
)
RESNET50 = Pinned(
    "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", {_WEIGHTS: "773525d5821de224f8f30c33377b7a79"}
)
VIT_TINY = Pinned(
    "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
    "7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106",
    {_WEIGHTS: "fecf81b492bd13ee7a5297cb74d1d417"},
)
VIT_SMALL = Pinned(
    "timm/vit_small_patch16_224.augreg_in21k_ft_in1k",
    "7e2c55630205e1266030f18370f4c6ed1a514b52",
    {_WEIGHTS: "79c03c635cdfd798a364a9d8c4e5c0b7"},
)
VIT_BASE = Pinned(
    "google/vit-base-patch16-224",
    "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    {_WEIGHTS: "1cea07110a4a47edc51420b2dda6f3b8", "config.json": "abdf73cc4ce79495a83f32a8c9265daa"},
)
BERT_SENTIMENT = Pinned(
    "nlptown/bert-base-multilingual-uncased-sentiment",
    "8f6f4e3a8f70be4b65d3a4a8762b6d781cda240d",
    {
        _WEIGHTS: "0435c6c12c80a0a2206137c9fa8f6478",
        "config.json": "e5387cfa72d4b8f301b7df84365195d2",
        "tokenizer_config.json": "bc33e3cc4de965153393572f1a5cd5d2",
        "vocab.txt": "87b44292b452f6c05afa49b2e488e7ee",
    },
)
DISTILBERT = Pinned(
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "714eb0fa89d2f80546fda750413ed43d93601a13",
    {
        _WEIGHTS: "7c3919835e442510166d267fe7cbe847",
        "config.json": "582122c8f414793d131e10022ce9ba04",
        "tokenizer_config.json": "5ab9097b4149371c5fd52b2d6e26cb6f",
        "vocab.txt": "07eced375cec144d27c900241f3e3394",
    },
)
SMOLLM2 = Pinned(
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "a10cc1512eabd3dde888204e902eca88bddb4951",
    {
        _WEIGHTS: "e6bffe7435d7ddc10fd3b9a9efd429da",
        "config.json": "224f72354f10d617a359cc82ad15a3c9",
        "tokenizer.json": "9ca9acddb6525a194ec8ac7a87f24fbb",
        "tokenizer_config.json": "4ec77d44f62efeb38d7e044a1db318f6",
    },
)
