import sys
import textwrap
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from .._core.errors import BenchmarkError
from . import options

app = Typer(help="Download real data.", no_args_is_help=True)


@app.command()
def fetch(
    source: Annotated[str, Argument(metavar="SOURCE", help="See `benchmark list sources`.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the terms without being asked.")] = False,
    debug: options.Debug = False,
) -> None:
    """Show a source's terms, then download, verify and unpack it into the cache."""
    from .._core import registry
    from .._core.store import Store
    from .._data.fetch import fetch
    from .._reporting.console import ConsoleProgress

    found = registry.load("source", source)
    if found.download is None:
        how = "it is built in" if found.built_in else f"pass --data {source}=PATH"
        raise BenchmarkError(f"The source {source} has nothing to download: {how}.")
    destination = Store().download_folder(source)
    if not destination.exists():
        print(textwrap.fill(found.download.terms, 100), file=sys.stderr)
        # A script has nobody to ask; it has been shown the terms.
        if not yes and sys.stdin.isatty():
            confirm("Download?", abort=True, err=True)
        Store().require_writable()
        fetch(found, found.download, destination, ConsoleProgress())
    print(f"{source} is in {destination}: {found.describe(destination)}")
