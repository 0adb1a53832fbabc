"""Time and peak memory of one trial on generated data of the usual size, and of ten times that.

    python scripts/scale.py

Each run is a new process with an empty cache. Its task file lifts the cap on training inputs, so all are read.
The last run is of a very large text file, with the usual cap.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from attribution_benchmark._views.table import Table
from attribution_tasks.text.sources.base import Columns
from attribution_tasks.text.sources.reviews import REVIEWS


def write_images(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    path.mkdir()
    for number in range(count):
        coarse = Image.fromarray(rng.integers(0, 256, (6, 6, 3), dtype=np.uint8))
        coarse.resize((64, 64), Image.Resampling.BICUBIC).save(path / f"{number}.jpg")


def write_texts(path: Path, count: int) -> None:
    rng, reviews = random.Random(0), [text.text for text in REVIEWS.texts(REVIEWS.bundled_path(), Columns())]
    path.write_text("".join(f"{number} {rng.choice(reviews)} {rng.choice(reviews)}\n" for number in range(count)))


def write_large_text(path: Path, count: int) -> None:
    """A gigabyte for each million lines."""
    rng, reviews = random.Random(0), [text.text for text in REVIEWS.texts(REVIEWS.bundled_path(), Columns())]
    with path.open("w") as file:
        file.writelines(
            f"{number} {' '.join(rng.choices(reviews, k=6))}"[:999].ljust(999) + "\n" for number in range(count)
        )


def write_table(path: Path, count: int) -> None:
    values = np.random.default_rng(0).normal(size=(count, 30))
    np.savetxt(path, values, "%.4f", ",", header=",".join(f"c{number}" for number in range(30)), comments="")


def write_series(path: Path, count: int) -> None:
    values = np.random.default_rng(0).normal(0, 0.1, (count, 3, 64)).cumsum(2).reshape(count, -1)
    np.savetxt(
        path,
        values,
        "%.4f",
        ",",
        header=",".join(f"{name}_{step}" for name in "xyz" for step in range(64)),
        comments="",
    )


def measure(folder: Path, source: str, manipulation: str, count: int, *, capped: bool) -> list[str]:
    size = "" if capped else f", train_size = {count}"
    (task := folder / "task.toml").write_text(
        f'format_version = 1\nseeds = [1]\nmanipulations = [{{ name = "{manipulation}" }}]\n'
        f'source = {{ name = "{source}", path = "data"{size} }}\n'
    )
    command = [
        sys.executable,
        "-P",
        "-m",
        "attribution_benchmark",
        "evaluate",
        "--method",
        "gradient",
        "--task",
        str(task),
    ]
    started = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"BENCHMARK_HOME": str(folder / "home")}, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The run on {count} {source} failed.")
    return [
        f"{source}, one file of {(folder / 'data').stat().st_size / 1e9:.1f} GB" if capped else source,
        f"{count:,}",
        f"{time.perf_counter() - started:.0f}",
        f"{usage.ru_maxrss / 1e6:.2f}",
    ]


def main() -> None:
    cases = [
        ("images", write_images, "watermark", (3000, 30_000)),
        ("texts", write_texts, "article", (12_000, 120_000)),
        ("tables", write_table, "level", (10_000, 100_000)),
        ("series", write_series, "bump", (3000, 30_000)),
        ("texts", write_large_text, "article", (600_000,)),
    ]
    rows = []
    for source, write, manipulation, counts in cases:
        for count in counts:
            with tempfile.TemporaryDirectory() as scratch:
                write(Path(scratch, "data"), count)
                rows.append(measure(Path(scratch), source, manipulation, count, capped=write is write_large_text))
    print(Table(["Data", "Size", "Seconds", "Peak memory (GB)"], rows).markdown())


if __name__ == "__main__":
    main()
