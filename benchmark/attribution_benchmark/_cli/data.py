import ast
import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, confirm

from .._base.errors import BenchmarkError
from . import options

app = Typer(help="Build a semi-natural dataset, or download real data.", no_args_is_help=True)


@app.command()
def build(
    source: Annotated[
        str,
        Option(
            "--source",
            metavar="NAME",
            help="cub, zhou-birds, beer, the demo data photos or reviews, your images or texts, circles or windmill.",
        ),
    ],
    out: Annotated[Path, Option("--out", metavar="DIR", help="A new or empty folder.")],
    manipulation: Annotated[
        list[str] | None,
        Option(
            "--manipulation",
            metavar="NAME",
            help="A name or file.py, with parameters in brackets: 'noise[probability=0.1]'. Repeat it to give one "
            "for each class. Default: watermark, or article for texts.",
        ),
    ] = None,
    r: Annotated[
        str | None,
        Option(
            "--r",
            metavar="R",
            help="The probability of keeping a label, or a matrix: '[[0.9,0.1],[0.2,0.8]]'. Default: random labels.",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME,...", help="The species or labels of one class; repeat for each class."),
    ] = None,
    path: Annotated[
        str | None, Option("--path", metavar="PATH", help="The path of the data, unless it is built in or fetched.")
    ] = None,
    resolution: Annotated[int | None, Option("--resolution", metavar="N", help="In pixels. Default: 64.")] = None,
    seed: Annotated[int, Option("--seed", metavar="N", help="Of the labels and the manipulation.")] = 0,
    train_size: Annotated[int | None, Option("--train-size", metavar="N", help="The most training inputs.")] = None,
    label_column: Annotated[
        str | None, Option("--label-column", metavar="NAME", help="The column of the original labels.")
    ] = None,
    text_column: options.TextColumn = None,
    group: Annotated[
        str | None,
        Option(
            "--group", metavar="GROUP", help="Keep groups within one split: a column, or a pattern on an image's path."
        ),
    ] = None,
    fit: Annotated[str | None, Option("--fit", metavar="crop|pad", help="How images become square.")] = None,
    max_words: Annotated[
        int | None, Option("--max-words", metavar="N", help="Where texts are cut. Default: 96.")
    ] = None,
    cased: Annotated[bool, Option("--cased", help="Keep the texts' capitals.")] = False,
    beta: Annotated[
        float | None, Option("--beta", metavar="B", help="Circles and Windmill: the observational share. Default: 0.")
    ] = None,
    standard_data: Annotated[
        bool, Option("--standard-data", help="Read only the part of cub or beer that the leaderboard uses.")
    ] = False,
    encoding: options.Encoding = None,
    header: options.Header = None,
    debug: options.Debug = False,
) -> None:
    """Reassign a source's labels, apply a manipulation, and save the splits as files. Trains nothing."""
    from .._api.datasets.saving import require_empty

    require_empty(out.expanduser())
    reassignment = _parse_r(r)

    from .._api.datasets.build import build_dataset

    # A list means one manipulation for each class, so a single one is passed on its own.
    one_or_more = manipulation[0] if manipulation and len(manipulation) == 1 else manipulation
    class_names = None
    if classes:
        class_names = [_split_names(names) for names in classes]
    dataset = build_dataset(
        source,
        manipulation=one_or_more,
        r=reassignment,
        classes=class_names,
        path=path,
        resolution=resolution,
        seed=seed,
        train_size=train_size,
        label_column=label_column,
        text_column=text_column,
        group=group,
        fit=fit,
        max_words=max_words,
        cased=cased or None,
        beta=beta,
        standard_data=standard_data or None,
        encoding=encoding,
        header=header,
    )
    dataset.save(out)
    print(f"Wrote {out}: {dataset._summary()}")
    print(textwrap.fill(f"Terms of use: {dataset.terms}", 100))


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _parse_r(text: str | None) -> Any:
    if text is None:
        return None
    try:
        return ast.literal_eval(text.strip())
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        raise BenchmarkError(
            f"--r {text:.60}: give a number such as 0.5, or a matrix: [[0.9,0.1],[0.2,0.8]]."
        ) from None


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
    suite = registry.load("suite", "standard")
    tasks = [registry.load("task", name) for name in suite.tasks]
    for name in dict.fromkeys(task.sources[0] for task in tasks):
        _fetch(name, yes)
    locator = Locator({}, Store())
    located = [locator.source_for(task) for task in tasks]  # this also fetches what their models start from
    notes: list[str] = []
    for main_source in located:
        for located_source in (main_source, *main_source.companions):
            notes.extend(located_source.survey.notes)
    for note in dict.fromkeys(notes):  # each note once, in order
        print(note, file=sys.stderr)


def _fetch(source: str, yes: bool) -> None:
    from .._base import registry
    from .._base.files import files_under
    from .._store.cache import Store
    from .._store.fetch import fetch
    from .._views.console import ConsoleProgress

    plugin = registry.load("source", source)
    if plugin.download is None:
        how = "it is built in" if plugin.built_in else f"pass --data {source}=PATH"
        raise BenchmarkError(f"The source {source} has nothing to download: {how}.")
    destination = Store().download_folder(source)
    if destination.exists():
        print(f"Keeping what was fetched before. To fetch it again, move {destination} away.", file=sys.stderr)
    else:
        print(textwrap.fill(plugin.download.terms, 100), file=sys.stderr)
        # A script has nobody to ask; it has been shown the terms.
        if not yes and sys.stdin.isatty():
            confirm("Download?", abort=True, err=True)
        Store().require_writable()
        fetch(plugin, plugin.download, destination, ConsoleProgress())
        Store().record_making(files_under(destination))
    print(f"{source} is in {destination}: {plugin.describe(destination)}")
