"""Moving models between machines, as a zip file of JSON and safetensors. Nothing in it is run."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._base.errors import BenchmarkError
from .._base.files import atomic_file
from .cache import Store
from .entries import Provenance, TrainedModel, decode, encode
from .models import is_whole, keep_model, stored_model, without_paths

MAX_MEMBER_BYTES = 4 * 2**30
_RECORD = re.compile(r"([0-9a-f]{64})\.json")


def model_files(store: Store, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file in an export of these models.

    Certificates are not exported: a file from anyone could claim anything.
    """
    sent: set[str] = set()
    for key in dict.fromkeys(keys):
        trained = store.read(TrainedModel, key)
        if trained:
            yield f"{key}.json", encode(trained.model_copy(update={"spec": without_paths(trained.spec)}))
            for weights in sorted(trained.all_weights() - sent):
                sent.add(weights)
                yield f"{weights}.safetensors", store.require_weights(weights)


def damaged_models(store: Store, keys: Iterable[str]) -> set[str]:
    records = {key: store.read(TrainedModel, key) for key in keys}
    return {key for key, trained in records.items() if trained and not is_whole(store, trained)}


def export_models(store: Store, keys: Iterable[str], file: Path) -> int:
    with atomic_file(file) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in model_files(store, keys):
            archive.writestr(name, content)
        count = sum(name.endswith(".json") for name in archive.namelist())
        if not count:
            raise BenchmarkError("The cache holds none of those models. `benchmark train` makes them.")
    return count


def import_models(store: Store, file: Path, *, replace: bool) -> tuple[int, int]:
    """Import an export's models. Return how many were imported, and how many the cache keeps other weights for."""
    store.require_writable()
    try:
        with zipfile.ZipFile(file) as archive:
            if any(member.file_size > MAX_MEMBER_BYTES for member in archive.infolist()):
                raise BenchmarkError(f"{file} holds a file over the limit of {MAX_MEMBER_BYTES >> 30} GiB.")
            models = {}
            for name in archive.namelist():
                match = _RECORD.fullmatch(name)
                if not match:
                    continue
                trained = decode(TrainedModel, archive.read(name))
                if trained is None:
                    raise BenchmarkError(f"{file}: {name} is damaged, or from a later release.")
                for weights in trained.all_weights():
                    if hashlib.sha256(archive.read(f"{weights}.safetensors")).hexdigest() != weights:
                        raise BenchmarkError(f"{file}: {weights}.safetensors is damaged.")
                models[match[1]] = trained
            if not models:
                raise BenchmarkError(f"{file} holds no models. It must come from `benchmark cache export`.")
            kept = 0
            for key, trained in models.items():
                ours = stored_model(store, key)
                if not replace and ours and ours.trained.weights != trained.weights:
                    kept += 1
                    continue
                for weights in trained.all_weights():
                    store.write_weights(archive.read(f"{weights}.safetensors"))
                keep_model(store, key, trained, Provenance(weights=trained.weights, origin="imported"))
    except (EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise BenchmarkError(f"{file} is not a complete export of models: {error}") from error
    return len(models) - kept, kept
