"""The command's entry point, and its exit statuses."""

import io
import sys
from typing import Annotated

import typer

from .._base.errors import BenchmarkError, MethodFailed
from .._base.tuning import tune_process
from . import cache, data, evaluate, leaderboard, listing, outputs, plugins
from .options import Debug

app = typer.Typer(
    help="Score feature attribution methods against a known ground truth.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("evaluate")(evaluate.evaluate)
app.command("list")(listing.list_names)
app.command("train")(evaluate.train)
app.command("preview")(outputs.preview)
app.command("report")(outputs.report)
app.command("compare")(outputs.compare)
app.command("sweep")(evaluate.sweep)
app.command("export")(outputs.export)
app.command("new")(plugins.new)
app.command("check")(plugins.check)
app.add_typer(leaderboard.app, name="leaderboard")
app.add_typer(data.app, name="data")
app.add_typer(cache.app, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        from .._base.registry import DISTRIBUTION, installed_version

        print(DISTRIBUTION, installed_version(DISTRIBUTION))
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Debug = False,
) -> None: ...


def main() -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a character of a user's text
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="benchmark")
    except (BenchmarkError, OSError) as error:
        if "--debug" in sys.argv:
            import traceback

            traceback.print_exc()
        if isinstance(error, OSError) and error.filename:
            print(f"Error: {error.filename}: {error.strerror}", file=sys.stderr)
        else:
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, MethodFailed) else 2)
