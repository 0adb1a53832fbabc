"""A user's own photographs."""

import os
from pathlib import Path

from benchmark import BenchmarkError
from benchmark._data.splits import SPLIT_NAMES

from .base import ImageSource, Photo

EXTENSIONS = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


class Folder(ImageSource):
    """Your own photographs: a folder of class folders, with or without train/val/test above them."""

    def photos(self, path: Path) -> list[Photo]:
        if not path.is_dir():
            raise BenchmarkError(
                f"{path} is not a folder. Give a folder of class folders; unpack an archive first."
            )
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
        return {photo.path.relative_to(path).as_posix(): photo.path for photo in self.photos(path)}

    def describe(self, path: Path) -> str:
        return f"your folder of {len(self.photos(path)):,} images"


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
