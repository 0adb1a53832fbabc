"""A user's own photographs."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import SPLIT_NAMES, Survey
from attribution_benchmark.tasks import hub

from ...reading.files import InputFile
from ...reading.rows import TABLE_SUFFIXES
from .base import ImageSource
from .listing import listed_photos
from .photo import Photo

EXTENSIONS = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


class Folder(ImageSource):
    """Your own photographs: class folders (under train/val/test or not), a flat folder, a CSV of paths, or hf:NAME."""

    def resolve(self, given: str, downloads: Path) -> Path:
        return hub.saved_dataset(given, downloads) or super().resolve(given, downloads)

    def photos(self, path: Path) -> list[Photo]:
        if hub.is_saved_dataset(path):
            return _dataset_photos(path)
        if is_listing(path):
            return listed_photos(InputFile(path))
        if not path.is_dir():
            raise BenchmarkError(f"{path} is neither a folder nor a table of paths. Unpack an archive first.")
        photos = []
        for file in _image_files(path):
            folders = file.relative_to(path).parts[:-1]
            split = SPLIT_NAMES.get(folders[0].lower()) if folders else None
            below = folders[1:] if split else folders
            photos.append(Photo(file, below[0] if below else "", split))
        if not photos:
            raise BenchmarkError(f"{path} holds no image files ({', '.join(sorted(EXTENSIONS))}).")
        return photos

    def files(self, path: Path) -> dict[str, Path]:
        if hub.is_saved_dataset(path):
            return {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
        if is_listing(path):
            listed = {
                Path(os.path.relpath(photo.path, path.parent)).as_posix(): photo.path for photo in self.photos(path)
            }
            return {path.name: path, **listed}
        return {photo.path.relative_to(path).as_posix(): photo.path for photo in self.photos(path)}

    def describe(self, path: Path) -> str:
        return f"your {'list' if is_listing(path) else 'folder'} of {len(self.photos(path)):,} images"

    def survey(self, path: Path, encoding: str | None) -> Survey:
        from .survey import survey

        if encoding and is_listing(path):
            raise BenchmarkError("--encoding does not apply to a table of image paths. Save it as UTF-8.")
        return survey(self.photos(path))


def is_listing(path: Path) -> bool:
    return path.is_file() and InputFile(path).suffix in TABLE_SUFFIXES


def _dataset_photos(path: Path) -> list[Photo]:
    import datasets

    photos = []
    for split, dataset in hub.load_splits(path):
        columns = [name for name, kind in dataset.features.items() if isinstance(kind, datasets.Image)]
        if len(columns) != 1:
            raise BenchmarkError(f"{path} must have one column of images, but has {len(columns)}.")
        images = dataset.select_columns(columns).cast_column(columns[0], datasets.Image(decode=False))
        labels = [name for name, kind in dataset.features.items() if isinstance(kind, datasets.ClassLabel)]
        names = dataset.features[labels[0]].names if labels else []
        for row, label in enumerate(dataset[labels[0]] if labels else [-1] * len(dataset)):
            category = names[label] if label is not None and label >= 0 else ""
            read = partial(_stored_bytes, images, row)
            photos.append(Photo(path / f"{split or 'data'}, row {row}", category, split, read=read))
    return photos


def _stored_bytes(images: Any, row: int) -> bytes:
    (cell,) = images[row].values()
    return (cell or {}).get("bytes") or b""


def _image_files(root: Path) -> list[Path]:
    files, visited = [], set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in visited:  # a link may lead in a circle
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        visible = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        files += [file for file in visible if file.suffix.lower() in EXTENSIONS]
    return files


IMAGES = Folder()
