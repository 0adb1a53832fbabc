"""The folder through which inputs go to another environment and maps come back: DIR/TASK/TRIAL."""

import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.errors import BenchmarkError
from .._base.files import digest, slug
from .._contracts.source import LocatedSource
from .._contracts.task import Trial, training_spec

MANIFEST = "export.json"
MAPS = "maps.npz"
ID = "export_id"
MAX_MAPS_BYTES = 4 * 2**30


def export_id(trial: Trial, source: LocatedSource, weights: str, indices: Sequence[int]) -> str:
    """Return a digest that identifies one model with its explained inputs."""
    return digest(training_spec(trial), trial.labelling, source.info.digest, weights, indices)[:32]


def trial_folder(root: Path, task: str, trial: str) -> Path:
    return root / _folder_name(task) / _folder_name(trial)


def maps_file(root: Path, task: str, trial: str) -> Path:
    return trial_folder(root, task, trial) / MAPS


def require_exported(root: Path, task: str) -> None:
    folder = root / _folder_name(task)
    if not folder.is_dir():
        exported = sorted(path.name for path in root.iterdir() if path.is_dir())
        present = ", ".join(exported) or "no task"
        raise BenchmarkError(f"There are no maps for {task} in {folder}. {root} holds {present}: choose with --task.")


def manifest_id(folder: Path) -> str | None:
    file = folder / MANIFEST
    if not file.exists():
        return None
    try:
        return str(json.loads(file.read_text(encoding="utf-8-sig"))[ID])
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise BenchmarkError(f"{file} is damaged. Run `benchmark export` again.") from error


def read_maps(file: Path, expected_id: str, count: int) -> list[Any]:
    """Return the arrays map_0, map_1 and so on, after checking that they belong to this model and these inputs."""
    arrays = _arrays(file)
    if ID not in arrays:
        raise BenchmarkError(
            f"{file} does not say which model and inputs it is for. Copy the array {ID} into it from the inputs.npz "
            f'that its maps were made from: numpy.savez(file, {ID}=inputs["{ID}"], **maps).'
        )
    given_id = "".join(np.asarray(arrays.pop(ID)).astype(str).ravel())
    if given_id != expected_id:
        raise BenchmarkError(
            f"{file} was made for another export: the model or the inputs differ from this run's. "
            "Give `export` and `evaluate` the same --data and --samples, and the same cache or imported models."
        )
    names = [f"map_{position}" for position in range(count)]
    missing = [name for name in names if name not in arrays]
    if missing:
        raise BenchmarkError(f"{file} lacks {missing[0]}. It needs map_0 to {names[-1]}, one for each input.")
    extra = [name for name in arrays if name.startswith("map_") and name not in names]
    if extra:
        raise BenchmarkError(f"{file} has {extra[0]}, but the inputs end at {count - 1}. Is it for another export?")
    return [arrays[name] for name in names]


def _arrays(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise BenchmarkError(f"{file} is missing. The README.txt that `benchmark export` writes says how to make it.")
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MAPS_BYTES:
                raise BenchmarkError(f"{file} unpacks to more than the limit of {MAX_MAPS_BYTES >> 30} GiB.")
        with np.load(file, allow_pickle=False) as arrays:
            return {name: arrays[name] for name in arrays if name == ID or name.startswith("map_")}
    except (EOFError, MemoryError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise BenchmarkError(f"{file} is not an .npz file of plain arrays, as numpy.savez writes: {error}") from error


def _folder_name(name: str) -> str:
    return name if re.fullmatch(r"\w([\w.-]{0,98}\w)?", name, re.ASCII) else slug(name)
