from typing import Annotated

from typer import Argument, Typer

from .._core.errors import unknown
from . import options

app = Typer(help="Inspect or clear the cache. BENCHMARK_HOME moves it.", no_args_is_help=True)
_REBUILDABLE = ("models", "scores", "index")


@app.command()
def info(debug: options.Debug = False) -> None:
    """Show where the cache is, and what it holds."""
    from .._core.store import SECTIONS, Store
    from .._reporting.table import Table

    store = Store()
    usage = {name: store.usage(name) for name in SECTIONS}
    rows = [[name, SECTIONS[name], str(files), f"{size / 1e6:,.1f}"] for name, (files, size) in usage.items()]
    print(Table(["Section", "Holds", "Files", "MB"], rows, f"The cache is in {store.home}", left=2).text())


@app.command()
def clear(
    sections: Annotated[
        list[str] | None,
        Argument(metavar="[SECTION]...", help="As `cache info` names them.", show_default=False),
    ] = None,
    debug: options.Debug = False,
) -> None:
    """Delete models and scores. Saved runs and fetched data go only if named."""
    from .._core.store import SECTIONS, Store

    for name in sections or ():
        if name not in SECTIONS:
            raise unknown("section", name, SECTIONS)
    store = Store()
    for name in sections or _REBUILDABLE:
        files, size = store.clear(name)
        print(f"Cleared {name}: {files} files, {size / 1e6:,.1f} MB")
