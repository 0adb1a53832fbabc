"""Writing a dataset's folder whole or not at all, and never over other files."""

import json
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..._base.errors import BenchmarkError

_UNFINISHED = "unfinished"


def require_empty(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BenchmarkError(f"{folder} is a file. Give a new or empty folder.")
    if folder.exists() and any(folder.iterdir()):
        raise BenchmarkError(f"{folder} is not empty, and nothing is overwritten. Give a new or empty folder.")


@contextmanager
def writing_into(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `folder` if the block ends without an error."""
    require_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Of two programs that save to one folder, only one can make this.
    unfinished = folder / _UNFINISHED
    unfinished.mkdir()
    try:
        yield unfinished
        for path in sorted(unfinished.iterdir()):
            path.rename(folder / path.name)
    finally:
        shutil.rmtree(unfinished)


def description_files(record: Mapping[str, Any], summary: str, layout: str) -> dict[str, str]:
    """Return the text of README.md and dataset.json."""
    paragraphs = [
        "# A semi-natural dataset",
        f"Built by attribution-benchmark: {summary}. The source is {record['source']['description']}.",
        "A model whose test accuracy is significantly above p* must use the effective region. "
        "`dataset.json` has the settings that build these data again.",
        "## Files",
        layout,
        "## Terms of use",
        record["terms"],
    ]
    readme = "\n\n".join(textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in paragraphs)
    return {"README.md": readme + "\n", "dataset.json": json.dumps(record, indent=2) + "\n"}
