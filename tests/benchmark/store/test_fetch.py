import gzip
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from attribution_benchmark._store import fetch
from attribution_tasks.image.sources.birds import CUB
from attribution_tasks.text.sources.beer import BEER
from attribution_tasks.text.sources.pretrained import EncoderSource
from support import command

LAYOUT = {
    "images.txt": b"1 a/x.jpg",
    "image_class_labels.txt": b"1 1",
    "train_test_split.txt": b"1 1",
    "images/a/x.jpg": b"x",
}


def archive(files=LAYOUT, link=None):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for name, data in {"attributes.txt": b"", **{f"CUB_200_2011/{k}": v for k, v in files.items()}}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        if link:
            member = tarfile.TarInfo("CUB_200_2011/link")
            member.type, member.linkname = tarfile.SYMTYPE, link
            tar.addfile(member)
    return content.getvalue()


@pytest.fixture
def serve(monkeypatch):
    """Point a source at a loopback server, behind a first address that is dead."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if "dead" in self.path else 200)
            self.send_header("Content-Length", str(len(served["body"]) + served["missing"]))
            self.end_headers()
            self.wfile.write(served["body"])

        def log_message(self, *arguments): ...

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def point(body, source=CUB, missing=0, sha256=None):
        served.update(body=body, missing=missing)
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{name}/file.txt.gz" for name in ("dead", "live"))
        checksum = sha256 or (source.download.sha256 and hashlib.sha256(body).hexdigest())
        monkeypatch.setattr(source, "download", replace(source.download, urls=urls, sha256=checksum))

    yield point
    server.shutdown()
    server.server_close()


def test_it_shows_the_terms_tries_the_mirror_and_unpacks_one_folder(home, serve):
    serve(archive())
    outcome = command("data", "fetch", "cub")
    assert "non-commercial" in outcome.err and "a subset of CUB-200-2011" in outcome.out
    folder = home / "data/cub"
    assert {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()} == set(LAYOUT)


def test_files_with_no_checksum_are_checked_by_reading_them(home, serve):
    serve(b"<html>gone</html>", BEER)
    assert "is not BeerAdvocate" in command("data", "fetch", "beer", expect=2).err
    serve(gzip.compress(b"0.5 0.5 0.5 0.5 0.5\ta fine beer\n"), BEER)
    assert "withdrawn" in command("data", "fetch", "beer").err
    assert sorted(file.name for file in (home / "data/beer").iterdir()) == [
        f"reviews.aspect{number}.heldout.txt.gz" for number in range(3)
    ]


def test_with_no_source_it_fetches_what_the_standard_suite_needs(home, serve, monkeypatch, encoder):
    monkeypatch.setattr(EncoderSource, "bundled_path", lambda self: encoder)
    serve(archive())
    command("data", "fetch", "cub")
    serve(gzip.compress(b"0.5 0.5 0.5 0.5 0.5\ta fine beer\n"), BEER)
    said = command("data", "fetch").err
    assert sorted(path.name for path in (home / "data").iterdir()) == ["beer", "cub"]
    assert "Keeping what was fetched" in said and "cub is not the standard data" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"body": archive(), "sha256": "0" * 64}, "SHA-256"),
        ({"body": archive(), "missing": 100}, "download failed"),
        ({"body": b"not an archive"}, "damaged"),
        ({"body": archive({**LAYOUT, "../../../outside": b"x"})}, "unsafe"),
        ({"body": archive(link="../outside")}, "not a plain file"),
        ({"body": archive({"images.txt": b"1 a/x.jpg"})}, "image_class_labels.txt"),
        ({"body": archive({**LAYOUT, "large": bytes(2000)})}, "unpacks to over"),
    ],
    ids=["checksum", "cut", "garbage", "escape", "link", "layout", "size"],
)
def test_a_bad_download_leaves_nothing(home, serve, monkeypatch, options, cause):
    monkeypatch.setattr(fetch, "MAX_UNPACKED_BYTES", 1000)
    serve(**options)
    assert cause in command("data", "fetch", "cub", expect=2).err
    assert [path.name for path in home.rglob("*")] == ["data"]
