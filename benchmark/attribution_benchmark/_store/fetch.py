"""Downloading a source: verified, unpacked safely, and in place either whole or not at all."""

import tarfile
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

import pooch

from .._base.errors import BenchmarkError
from .._base.files import file_digest
from .._base.progress import Advance, Progress
from .._contracts.source import Download, Source

MAX_UNPACKED_BYTES = 20 * 2**30


def fetch(source: Source, download: Download, destination: Path, progress: Progress) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".partial-") as scratch:
        archive = Path(scratch, "archive")
        unpacked = Path(scratch, "unpacked")
        if download.folder is None:
            unpacked.mkdir()
            for name, urls in _urls_by_file(download).items():
                _download(urls, download.sha256, unpacked / name, progress)
        else:
            _download(download.urls, download.sha256, archive, progress)
            with progress.bar("Unpacking", None):
                _unpack(archive, download.folder, unpacked)
        source.check(unpacked)  # the only check where no checksum is published
        unpacked.rename(destination)


def _urls_by_file(download: Download) -> dict[str, list[str]]:
    """Return the URLs to try for each file of a download that is not an archive."""
    if not download.files:
        name = PurePosixPath(download.urls[0]).name
        return {name: list(download.urls)}
    urls = {}
    for name in download.files:
        urls[name] = [f"{url.rstrip('/')}/{name}" for url in download.urls]
    return urls


def _download(urls: Sequence[str], sha256: str | None, archive: Path, progress: Progress) -> None:
    faults = []
    for url in urls:
        try:
            with ExitStack() as stack:
                downloader = pooch.HTTPDownloader(_Bar(progress, stack), chunk_size=2**18, timeout=60)
                downloader(url, str(archive), None)
        except OSError as error:  # requests' errors are OSErrors too
            faults.append(f"{url}: {error}")
            continue
        actual = file_digest(archive)
        if sha256 is None or sha256 == actual:
            return
        faults.append(f"{url}: its SHA-256 is {actual}, not {sha256}")
    raise BenchmarkError("The download failed, and nothing was kept.\n" + "\n".join(faults))


def _unpack(archive: Path, folder: PurePosixPath, destination: Path) -> None:
    """Extract one folder of a tar archive. pooch's own Untar applies no filter on Python 3.11."""
    total = 0
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                _, inside, name = f"/{member.name}".partition(f"/{folder}/")
                if not inside or member.isdir():
                    continue
                if not member.isfile():
                    raise BenchmarkError(f"The archive holds {member.name}, which is not a plain file.")
                total += member.size
                if total > MAX_UNPACKED_BYTES:
                    raise BenchmarkError(f"The archive unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB.")
                tar.extract(member.replace(name=name), destination, filter="data")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise BenchmarkError(f"The archive is damaged or unsafe, and nothing was kept: {error}") from error
    if not destination.exists():
        raise BenchmarkError(f"The archive has no folder {folder}.")


class _Bar:
    """The part of tqdm's interface that pooch drives."""

    def __init__(self, progress: Progress, stack: ExitStack) -> None:
        self.total = 0
        self._open = lambda: stack.enter_context(progress.bar("Downloading", self.total or None))
        self._advance: Advance | None = None

    def update(self, amount: int) -> None:
        if not self._advance:
            self._advance = self._open()
        self._advance(amount)

    def reset(self) -> None: ...

    def close(self) -> None: ...
