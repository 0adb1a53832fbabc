"""Arrays that are slow to make, such as decoded photographs, kept in the cache between runs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from .._base.files import atomic_file, digest
from .._code.dependencies import package_digest
from .cache import Store


def cached_array(name: object, depends_on: object, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """Return `make()`, or else what it returned in an earlier run of the same release.

    `name` and `depends_on` are JSON values that together decide the array. The cache keeps one copy for each `name`.
    """
    store = Store()
    file = store.home / "index" / f"{digest(name)}.npz"
    key = digest(package_digest(), depends_on)
    # A zip file has checksums, so a damaged copy is made again.
    with suppress(BadZipFile, EOFError, KeyError, OSError, ValueError), np.load(file, allow_pickle=False) as stored:
        return stored[key]
    array = make()
    with suppress(OSError):  # the run does not need the copy
        with atomic_file(file, durable=False) as stream:
            np.savez(stream, **{key: array})  # type: ignore[arg-type]
        store.record_making([file])
    return array
