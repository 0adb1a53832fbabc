"""`benchmark cache clear`. BENCHMARK_HOME may be a folder with its own models/ or data/, so a name proves nothing."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .._base.files import write_atomically
from .cache import MADE, Store
from .entries import TrainedModel, checked_content
from .models import provenance_key, provenance_of
from .run_folder import LATEST

IMPORTED = "imported"
"""Models that were imported, or whose origin an earlier release did not record. They may not be made again here."""
_LARGEST_ENTRY = 2**26


def clear(store: Store, section: str) -> tuple[int, int]:
    """Delete what the cache made in one section. Give the number of files and of bytes."""
    made = _recorded(store)
    if section == IMPORTED:
        doomed = set(_model_files(store, imported=True)) - set(_model_files(store, imported=False))
    else:
        folder = store.home / section
        doomed = {file for file in made if file.is_relative_to(folder)} | set(_entries(folder))
        latest_run = store.home / "index" / f"{LATEST}.json"
        doomed -= {*_model_files(store, imported=True), latest_run}
    sizes = [file.lstat().st_size for file in doomed if file.is_file() and file.suffix != ".lock"]
    for file in doomed:
        file.unlink(missing_ok=True)
    _remove_emptied(store, doomed)
    if made:
        left = sorted(file.relative_to(store.home).as_posix() for file in made if file.exists())
        write_atomically(store.home / MADE, "".join(f"{json.dumps(name)}\n" for name in left).encode())
    return len(sizes), sum(sizes)


def _recorded(store: Store) -> set[Path]:
    """Return the files that the cache has recorded making."""
    listing = store.home / MADE
    if not listing.exists():
        return set()
    files = set()
    for line in listing.read_bytes().splitlines():
        with suppress(TypeError, ValueError):  # a line that a kill cut short
            name = Path(json.loads(line))
            if not name.is_absolute() and ".." not in name.parts:
                files.add(store.home / name)
    return files


def _entries(folder: Path) -> Iterator[Path]:
    """Yield the cache entries in a folder. Each carries its own checksum, whichever release wrote it."""
    for file in folder.glob("*.json"):
        if file.is_file() and file.stat().st_size < _LARGEST_ENTRY and checked_content(file.read_bytes()):
            yield file


def _model_files(store: Store, *, imported: bool) -> Iterator[Path]:
    """Yield the files of the imported models, or else of those that were trained here."""
    folder = store.home / "models"
    for file in _entries(folder):
        trained = store.read(TrainedModel, file.stem)
        if not trained:
            continue
        provenance = provenance_of(store, file.stem)
        is_imported = provenance is None or provenance.origin != "trained"
        if is_imported == imported:
            yield file
            yield folder / f"{provenance_key(file.stem)}.json"
            for weights in trained.all_weights():
                yield folder / f"{weights}.safetensors"


def _remove_emptied(store: Store, deleted: Iterable[Path]) -> None:
    """Remove the folders that held the deleted files and are now empty, below the sections' own folders."""
    folders = set()
    for file in deleted:
        # The last two parents are the section's folder and the cache's.
        for parent in file.relative_to(store.home).parents[:-2]:
            folders.add(store.home / parent)
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
