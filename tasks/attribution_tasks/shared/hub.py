"""Models and datasets of the Hugging Face hub. Only data files are fetched, and none of them is run."""

import glob
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import SPLIT_NAMES, Source, Split, derive_seed

from .heads import require_no_other_head

MODEL_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
_CHAT_TEMPLATES = "*.jinja"
"""Not in a folder's digest, since training never reads them. A chat model's fingerprint covers its template."""
_COMMIT = re.compile(r"[0-9a-f]{40}")


def model_folder(given: str, files: tuple[str, ...] = ()) -> Path:
    """Return the path of a local folder or file, or of a model given as NAME[@REVISION].

    If `files` are named, only those are fetched, and all must be there. Otherwise only the hub can say whether a
    cached model is whole, so it is asked. If it cannot be reached, the cached model serves.
    """
    local = Path(given).expanduser()
    if local.exists():
        return local.resolve()
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    try:
        cached = _snapshot(given, files, offline=True)
    except BenchmarkError:
        return _snapshot(given, files, offline=False)
    if not files:
        with suppress(BenchmarkError), disable_progress_bars():
            return _snapshot(given, files, offline=False)
    return cached


def _snapshot(given: str, files: tuple[str, ...], *, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    name, _, revision = given.removeprefix("hf:").partition("@")
    patterns = list(files or (*MODEL_FILES, _CHAT_TEMPLATES))
    try:
        found = snapshot_download(name, revision=revision or None, allow_patterns=patterns, local_files_only=offline)
    except Exception as error:  # the hub's client raises many unrelated types
        fault = str(error).strip().partition("\n")[0]
    else:
        folder = Path(found)
        missing = [name for name in files if not (folder / name).is_file()]
        if any(folder.glob("*.safetensors")) and not missing:
            return folder
        fault = f"it lacks {missing[0]}" if missing else "it has no safetensors weights, and pickles are not loaded"
    raise BenchmarkError(f"{given} is neither a path here nor a model that can be downloaded: {fault}")


class HubSource(Source):
    """Weights that a model starts from."""

    def resolve(self, given: str, downloads: Path) -> Path:
        return model_folder(given)

    def files(self, path: Path) -> dict[str, Path]:
        if path.is_file():
            return {path.name: path}
        if not any(path.glob("*.safetensors")):
            raise BenchmarkError(f"{path} holds no safetensors weights. Pickles, such as .bin files, are not loaded.")
        files = {}
        for pattern in MODEL_FILES:
            for file in sorted(path.glob(pattern)):
                files[file.name] = file
        return files

    def revision(self, path: Path) -> str | None:
        return path.name if path.parent.name == "snapshots" else None

    def describe(self, path: Path) -> str:
        return f"starting from {model_name(path)}"


def quiet_transformers() -> Any:
    """Import `transformers` and silence it. It reports at length that a new classification head is new."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_model(auto: Any, folder: Path, *, pretrained: bool = True, **settings: Any) -> Any:
    """Load a `transformers` model of the class that `auto` picks, whose attention returns its weights.

    `settings` change its configuration. Weights that no longer fit, such as an old head's, start afresh.
    """
    config = quiet_transformers().AutoConfig.from_pretrained(folder, trust_remote_code=False, **settings)
    options = {"attn_implementation": "eager", "dtype": torch.float32, "trust_remote_code": False}
    if not pretrained:
        return auto.from_config(config, **options)
    # On CUDA, the library would otherwise download kernels from the hub, and run them.
    options |= {"use_kernels": False, "use_safetensors": True, "ignore_mismatched_sizes": True}
    return auto.from_pretrained(folder, config=config, **options)


def load_whole_model(auto: Any, folder: Path, what: str) -> Any:
    """Load a `transformers` model, which must be the very model that was saved in the folder.

    The library would draw missing weights at random, drop leftover ones, and load one task's head into another's.
    """
    title = model_name(folder)
    saved_as = saved_classes(folder)
    require_no_other_head(title, saved_as)
    if (folder / "adapter_config.json").is_file() and not find_spec("peft"):
        raise BenchmarkError(f"{title} is a PEFT adapter, and loading it needs the package peft. Install that.")
    options = {"attn_implementation": "eager", "dtype": torch.float32, "trust_remote_code": False}
    model, loading_info = auto.from_pretrained(
        folder, use_kernels=False, use_safetensors=True, output_loading_info=True, **options
    )
    missing = sorted(loading_info["missing_keys"])
    if missing:
        raise BenchmarkError(
            f"{title} is not a trained {what}: it has no weights for {missing[0]}. "
            "Name a fine-tuned model. A task file can train this one, but then tests that new model, and not this."
        )
    own_class = "If it has a class of your own, give a factory that builds it, as file.py:factory."
    # RoBERTa's classifiers are often saved with the pooler of their base model, which they never had a use for.
    leftover = sorted(name for name in loading_info["unexpected_keys"] if ".pooler." not in name)
    if leftover:
        raise BenchmarkError(
            f"{title} does not fit {type(model).__name__}, which has no parameter for {len(leftover)} of its tensors, "
            f"such as {', '.join(leftover[:3])}. {own_class}"
        )
    if saved_as and not any(_is_same_kind(name, type(model).__name__) for name in saved_as):
        raise BenchmarkError(
            f"{title} was saved from {saved_as[0]}, and would be loaded as {type(model).__name__}. {own_class}"
        )
    return model


def saved_classes(folder: Path) -> list[str]:
    """Return the names of the classes that a `transformers` model was saved from, if its folder says."""
    config = folder / "config.json"
    if not config.is_file():
        return []
    return json.loads(config.read_bytes()).get("architectures") or []


def _is_same_kind(saved: str, loaded: str) -> bool:
    """Return whether two classes are one. Some of the library's are copies, such as RoBERTa's and XLM-RoBERTa's."""
    if saved.casefold() == loaded.casefold():
        return True
    return hasattr(quiet_transformers(), saved) and saved.rpartition("For")[2] == loaded.rpartition("For")[2]


def weights_remark(folder: Path) -> str:
    commit = f" at commit {folder.name[:8]}" if folder.parent.name == "snapshots" else ""
    return f"Weights: the model's own{commit}, with no tensor missing or left over."


def classes_note(network: Any, count: int) -> str:
    """Say how many classes there are, and give the first names that a `transformers` model has for them."""
    names = list(getattr(getattr(network, "config", None), "id2label", {}).values())
    if len(names) == 1:
        return "Classes: 2, from the sign of one logit."
    if len(names) != count:
        return f"Classes: {count:,}, unnamed."
    shown = ", ".join(repr(name) for name in names[:5])
    return f"Classes: {shown} and {count - 5:,} more." if count > 5 else f"Classes: {shown}."


def load_tokenizer(folder: Path) -> Any:
    tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # the library makes one from the configuration alone
        raise BenchmarkError(f"{model_name(folder)} has no vocabulary. Save its tokenizer in the same folder.")
    return tokenizer


@contextmanager
def loading(folder: Path, what: str) -> Iterator[Any]:
    """Give the library, and turn its refusal of a folder into ours."""
    try:
        yield quiet_transformers()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        if "trust_remote_code" in str(error):
            raise BenchmarkError(
                f"{model_name(folder)} needs code of its own, which is never run. If you trust that code, "
                "build the model in a file of yours, and name that."
            ) from error
        raise BenchmarkError(f"{folder} does not hold a `transformers` {what}: {error}") from error


def saved_dataset(given: str, downloads: Path) -> Path | None:
    """Return the folder of `hf:NAME[:CONFIG][@REVISION]`, and download it if needed. Return None for anything else.

    Each commit has a folder. Where the hub cannot say which commit is meant, the last download of that name serves.
    """
    if not given.startswith("hf:"):
        return None
    dataset, _, revision = given.removeprefix("hf:").partition("@")
    name, _, config = dataset.partition(":")
    digest = derive_seed(name, config, revision) if revision else derive_seed(name, config)
    stem = f"{Path(name).name}-{digest:08x}"
    commit = _dataset_commit(name, revision)
    if commit is None:
        earlier = list(downloads.glob(f"{glob.escape(stem)}*"))
        if earlier:
            return max(earlier, key=lambda folder: folder.stat().st_mtime)
    folder = downloads / (f"{stem}@{commit}" if commit else stem)
    if not folder.exists():
        import datasets

        try:
            loaded = datasets.load_dataset(name, config or None, revision=commit or revision or None)
        except Exception as error:
            raise BenchmarkError(f"The dataset {name} could not be loaded: {error}") from error
        downloads.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=downloads, prefix=".partial-") as scratch:
            loaded.save_to_disk(f"{scratch}/saved")
            Path(scratch, "saved").rename(folder)
    return folder


def dataset_revision(path: Path) -> str | None:
    """Return the commit of a dataset that `saved_dataset` downloaded."""
    commit = path.name.rpartition("@")[2]
    return commit if _COMMIT.fullmatch(commit) and is_saved_dataset(path) else None


def _dataset_commit(name: str, revision: str) -> str | None:
    if _COMMIT.fullmatch(revision):
        return revision
    from huggingface_hub import dataset_info

    try:
        return dataset_info(name, revision=revision or None, timeout=20).sha
    except Exception:  # the hub's client raises many unrelated types
        return None


def is_saved_dataset(path: Path) -> bool:
    return (path / "dataset_dict.json").is_file() or (path / "state.json").is_file()


def load_splits(path: Path) -> list[tuple[Split | None, Any]]:
    import datasets

    try:
        loaded = datasets.load_from_disk(str(path))
    except Exception as error:
        raise BenchmarkError(f"{path} is not a valid `datasets` folder: {error}") from error
    parts = loaded if isinstance(loaded, datasets.DatasetDict) else {"": loaded}
    return [(SPLIT_NAMES.get(name) if len(parts) > 1 else None, part) for name, part in parts.items()]


def model_name(path: Path) -> str:
    """Return a model's name from its path. The hub's cache keeps a model in models--owner--name/snapshots/commit."""
    if path.parent.name == "snapshots":
        return path.parents[1].name.removeprefix("models--").replace("--", "/")
    return path.name
