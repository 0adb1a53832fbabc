import sys
from collections import deque
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from .._base.errors import BenchmarkError
from .._base.text import printable
from .._base.tuning import collect_rarely
from . import options

app = Typer(help="Submit results, verify them, and publish tables.", no_args_is_help=True)
_FOLDER = Path("leaderboards")
Folder = Annotated[Path, Option("--dir", metavar="DIR", help="The leaderboard's folder.")]


@app.command()
def submit(
    runs: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="Runs' folders or result files. Default: the latest run.")
    ] = None,
    folder: Annotated[
        Path | None,
        Option(
            "--dir", metavar="DIR", help="The leaderboard's folder. Default: leaderboards, but never for your own data."
        ),
    ] = None,
    replace: Annotated[
        bool,
        Option(
            "--replace", help="Overwrite results of the same name. Controls are replaced only with their whole board."
        ),
    ] = False,
    compress: Annotated[bool, Option("--compress", help="Write gzipped files, at a fifth of the size.")] = False,
    debug: options.Debug = False,
) -> None:
    """Copy a run's results into the leaderboard, ready for a pull request."""
    from .._boards.submit import submit
    from .._store.cache import Store
    from .._store.run_folder import RunFolder

    if not runs:
        runs = [RunFolder.latest(Store()).path]
        print(printable(f"Submitting the latest run, {runs[0]}"))
    for line in submit(runs, folder or _FOLDER, replace=replace, compress=compress, named=folder is not None):
        print(printable(line))


@app.command()
def verify(
    paths: Annotated[
        list[Path] | None, Argument(metavar="[PATH]...", help="Result files or folders. Default: the leaderboard.")
    ] = None,
    folder: Folder = _FOLDER,
    rerun: Annotated[bool, Option("--rerun", help="Also run each method again, and compare.")] = False,
    method: Annotated[
        str | None,
        Option("--method", metavar="METHOD", help="For --rerun: the method, unless it is installed by name."),
    ] = None,
    metric: Annotated[
        list[str] | None, Option("--metric", metavar="METRIC", help="For --rerun: the code of a metric that it stores.")
    ] = None,
    data: options.Data = None,
    device: options.Device = "auto",
    debug: options.Debug = False,
) -> None:
    """Check each result against itself, its task and its board."""
    from .._store.record_files import fault_of, read_json, result_files

    if not rerun:
        collect_rarely()
    files: list[Path] = []
    for path in paths or [folder]:
        files.extend(result_files(path))
    # Files that are over a limit are refused before the seconds that importing torch takes, until one needs it.
    readable = deque(files)
    while readable:
        try:
            read_json(readable[0])
            break
        except BenchmarkError as error:
            file = readable.popleft()
            print(printable(f"Rejected {file}: {fault_of(file, error)}"), file=sys.stderr)
    rejected = len(files) - len(readable)
    if readable:
        from .._boards.rerun import rerun_faults
        from .._boards.review import review
        from .._views.console import ConsoleProgress

        progress = ConsoleProgress()
        for reviewed in review(readable, folder):
            faults = reviewed.faults
            if rerun and not faults and reviewed.result and reviewed.result.status == "ok":
                faults = rerun_faults(reviewed.result, method, metric or (), options.data_paths(data), device, progress)
            if faults:
                rejected += 1
            for fault in faults[:3]:
                print(printable(f"Rejected {reviewed.file}: {fault}"), file=sys.stderr)
    print(f"{len(files) - rejected} of {len(files)} results verified")
    if rejected:
        raise Exit(1)


@app.command()
def build(
    folder: Folder = _FOLDER,
    check: Annotated[
        bool, Option("--check", help="Write nothing; fail if a Markdown page, or another built file, is out of date.")
    ] = False,
    manual: Annotated[
        str | None, Option("--manual", metavar="PATH", help="Link the site to a manual at this path within it.")
    ] = None,
    debug: options.Debug = False,
) -> None:
    """Write the tables as Markdown, CSV, JSON and LaTeX, and as a static site."""
    collect_rarely()
    from .._base.files import remove_abandoned_files, write_atomically
    from .._boards.leaderboard import read_leaderboard
    from .._views.markdown_pages import outdated_pages
    from .._views.publish import table_files
    from .._views.site.build import is_built, outdated_files, site_files

    leaderboard = read_leaderboard(folder)
    for label, task, reason in leaderboard.left_out:
        print(printable(f"Left out {label} on {task}: {reason}."), file=sys.stderr)
    tables = table_files(leaderboard)
    site = site_files(leaderboard, manual)
    outdated = [*outdated_pages(folder, tables), *outdated_files(folder, site)]
    changed = {}
    for file, content in (tables | site).items():
        if not file.exists() or file.read_bytes() != content:
            changed[file] = content
    if not check:
        for built in ("tables", "tables/boards", "site"):
            remove_abandoned_files(folder / built)
        for file in outdated:
            file.unlink()
        for file, content in changed.items():
            write_atomically(file, content)
        main_files = [file for file in tables if file.stem == "leaderboard"]
        print("\n".join(f"Wrote {file}" for file in [*main_files, folder / "site/index.html"]))
        return
    # A repository keeps only the Markdown. The rest may be absent, but a site that was built must be whole.
    required = {file for file in tables if file.suffix == ".md"}
    if is_built(folder):
        required.update(site)
    stale = [str(file) for file in [*changed, *outdated] if file in required or file.exists()]
    if stale:
        more = f" and {len(stale) - 5} more" if len(stale) > 5 else ""
        print(f"Out of date: {', '.join(stale[:5])}{more}. Run `benchmark leaderboard build`.", file=sys.stderr)
        raise Exit(1)
    print("The published files match the results")
