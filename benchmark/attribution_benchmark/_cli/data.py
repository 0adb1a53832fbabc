import sys
import textwrap
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from .._base.errors import BenchmarkError
from . import options

app = Typer(help="Download real data.", no_args_is_help=True)


@app.command()
def fetch(
    source: Annotated[
        str | None, Argument(metavar="[SOURCE]", help="See `benchmark list sources`. Default: what `standard` needs.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the terms without being asked.")] = False,
    debug: options.Debug = False,
) -> None:
    """Show a source's terms, then download, verify and unpack it into the cache."""
    from .._base import registry
    from .._store.cache import Store
    from .._store.locate import Locator

    if source is not None:
        _fetch(source, yes)
        return
    tasks = [registry.load("task", name) for name in registry.load("suite", "standard").tasks]
    for name in dict.fromkeys(task.sources[0] for task in tasks):
        _fetch(name, yes)
    locator = Locator({}, Store())
    located = [locator.source_for(task) for task in tasks]  # this also fetches what their models start from
    for note in dict.fromkeys(
        note for main in located for each in (main, *main.companions) for note in each.survey.notes
    ):
        print(note, file=sys.stderr)


def _fetch(source: str, yes: bool) -> None:
    from .._base import registry
    from .._base.files import files_under
    from .._store.cache import Store
    from .._store.fetch import fetch
    from .._views.console import ConsoleProgress

    found = registry.load("source", source)
    if found.download is None:
        how = "it is built in" if found.built_in else f"pass --data {source}=PATH"
        raise BenchmarkError(f"The source {source} has nothing to download: {how}.")
    destination = Store().download_folder(source)
    if destination.exists():
        print(f"Keeping what was fetched before. To fetch it again, move {destination} away.", file=sys.stderr)
    else:
        print(textwrap.fill(found.download.terms, 100), file=sys.stderr)
        # A script has nobody to ask; it has been shown the terms.
        if not yes and sys.stdin.isatty():
            confirm("Download?", abort=True, err=True)
        Store().require_writable()
        fetch(found, found.download, destination, ConsoleProgress())
        Store().record_making(files_under(destination))
    print(f"{source} is in {destination}: {found.describe(destination)}")
