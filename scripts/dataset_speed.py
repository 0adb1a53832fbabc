"""The speed benchmark's part on datasets: building and iterating, against writing PNG files and reading them back.

Each measurement has a new process and an empty cache, and starts after the imports.
"""

import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from attribution_benchmark import build_dataset
from attribution_benchmark._views.table import Table

SIDE, BATCH = 224, 64
HELD_OUT = 1000
USUAL_SIZE = 2000

Pipeline = Callable[[str, Path, int, Path], int]
"""From a source's name, its path, a number of images and a scratch folder, to the number of images read."""


def ours(source: str, path: Path, count: int, scratch: Path) -> int:
    train_size = count - HELD_OUT if source == "cub" else count  # a folder is read whole
    dataset = build_dataset(source, path=path, resolution=SIDE, train_size=train_size, progress=False)
    return sum(len(batch["input"]) for split in dataset.values() for batch in DataLoader(split, BATCH))


def plain(source: str, path: Path, count: int, scratch: Path) -> int:
    """It writes no masks and looks for no duplicates, which favours it."""
    rng, font = random.Random(0), ImageFont.load_default(31)
    for label in (0, 1):
        (scratch / "images" / str(label)).mkdir(parents=True)
    for number, file in enumerate(sorted(path.rglob("*.jpg"))[:count]):
        image = ImageOps.fit(Image.open(file).convert("RGB"), (SIDE, SIDE), Image.Resampling.BICUBIC)
        label = rng.randrange(2)
        if label:
            corner = rng.randrange(20, 60), rng.randrange(100, 140)
            ImageDraw.Draw(image).text(corner, f"IMG{rng.randrange(16**4):04X}", "white", font)
        image.save(scratch / "images" / str(label) / f"{number}.png")
    folder = datasets.ImageFolder(scratch / "images", transforms.ToTensor())
    return sum(len(inputs) for inputs, _ in DataLoader(folder, BATCH))


def _timed(pipeline: Pipeline, source: str, path: Path, count: int) -> tuple[float, float]:
    """Return the seconds, and the process's peak memory in GB."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BENCHMARK_HOME"] = str(Path(scratch, "home"))
        started = time.perf_counter()
        read = pipeline(source, path, count, Path(scratch))
        seconds = time.perf_counter() - started
    if read != count:
        raise RuntimeError(f"{pipeline.__name__} read {read} images, not {count}.")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_a_unit / 1e9


def _in_a_new_process(pipeline: Pipeline, source: str, path: Path, count: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_timed, pipeline, source, path, count).result()


def _write_crops(cub: Path, folder: Path, count: int) -> None:
    """CUB is too small, so each photograph is cropped in several ways. A dot of its own keeps each crop distinct."""
    rng, files = random.Random(0), sorted(cub.rglob("*.jpg"))
    for number in range(count):
        image = ImageOps.crop(Image.open(files[number % len(files)]).convert("RGB"), number // len(files))
        image.putpixel((image.width // 2, image.height // 2), tuple(rng.randbytes(3)))
        image.save(folder / f"{number}.jpg", quality=90)


def _row(title: str, source: str, path: Path, count: int) -> list[str]:
    seconds, memory = _in_a_new_process(ours, source, path, count)
    plain_seconds, _ = _in_a_new_process(plain, source, path, count)
    numbers = f"{seconds:.1f}", f"{1000 * seconds / count:.2f}", f"{plain_seconds / seconds:.1f}", f"{memory:.2f}"
    return [title, f"{count:,}", *numbers]


def compare_datasets(cub: Path) -> Table:
    rows = [_row("CUB", "cub", cub, USUAL_SIZE)]
    for count in (USUAL_SIZE, 10 * USUAL_SIZE):
        with tempfile.TemporaryDirectory() as folder:
            _write_crops(cub, Path(folder), count)
            rows.append(_row("Crops of CUB, in a folder", "images", Path(folder), count))
    return Table(["Source", "Images", "Ours (s)", "For each image (ms)", "Plain / ours", "Peak memory (GB)"], rows)
