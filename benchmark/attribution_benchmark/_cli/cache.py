from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .._base.errors import BenchmarkError
from . import options

app = Typer(help="Inspect, clear or move the cache's content. BENCHMARK_HOME moves it.", no_args_is_help=True)
_REBUILDABLE = ("models", "scores", "index")


@app.command()
def info(debug: options.Debug = False) -> None:
    """Show where the cache is, and what it holds."""
    from .._store.cache import SECTIONS, Store
    from .._views.table import Table

    store = Store()
    usage = {name: store.usage(name) for name in SECTIONS}
    rows = [[name, SECTIONS[name], str(files), f"{size / 1e6:,.1f}"] for name, (files, size) in usage.items()]
    print(Table(["Section", "Holds", "Files", "MB"], rows, f"The cache is in {store.home}", left=2).text())


@app.command()
def clear(
    sections: Annotated[
        list[str] | None, Argument(metavar="[SECTION]...", help="As `cache info` names them.", show_default=False)
    ] = None,
    debug: options.Debug = False,
) -> None:
    """Delete models and scores. Saved `runs`, fetched `data` and `imported` models go only if named."""
    from .._store.cache import SECTIONS, Store
    from .._store.clearing import IMPORTED, clear

    valid = (*SECTIONS, IMPORTED)
    for name in sections or ():
        if name not in valid:
            raise BenchmarkError.unknown("section", name, valid)
    store = Store()
    chosen = sections or _REBUILDABLE
    for name in chosen:
        files, size = clear(store, name)
        print(f"Cleared {name}: {files} files, {size / 1e6:,.1f} MB")
    for name in chosen:
        if name not in ("models", "runs", "data"):
            continue
        files_left, _ = store.usage(name)
        if files_left:
            print(f"Kept {files_left} files in {store.home / name}, which this cache did not create.")
            if name == "models":
                print("`benchmark cache clear imported` deletes imported models, and those of earlier releases.")


@app.command()
def export(
    file: Annotated[Path, Argument(metavar="FILE.zip")],
    task: options.Tasks = None,
    suite: options.Suite = None,
    data: options.Data = None,
    debug: options.Debug = False,
) -> None:
    """Write the models of some tasks, or all that were trained here, to one file."""
    from .._engine.executors.local import LocalExecutor
    from .._engine.step import Runtime
    from .._engine.train.models import Models
    from .._store.cache import Store
    from .._store.transfer import damaged_models, export_models
    from .._views.console import ConsoleProgress

    store = Store()
    progress = ConsoleProgress()
    if task or suite:
        keys: list[str] = []
        for job in options.request(task, suite, data).jobs(store, progress):
            keys += job.model_keys.values()
            with closing(LocalExecutor(Runtime(store, "auto", progress))) as executor:
                models = Models(store, executor, progress)
                damaged = damaged_models(store, job.model_keys.values())
                models.train(job, [trial for trial in job.trials if job.model_keys[trial.name] in damaged])
    else:
        keys = sorted(path.stem for path in (store.home / "models").glob("*.json"))
        damaged = damaged_models(store, keys)
        if damaged:
            progress.note(
                f"Left out {len(damaged)} models whose weights are damaged. With --task, they are trained again."
            )
            keys = [key for key in keys if key not in damaged]
    count = export_models(store, keys, file)
    print(f"Wrote {count} models to {file}")


@app.command("import")
def import_(
    file: Annotated[Path, Argument(metavar="FILE.zip")],
    replace: Annotated[bool, Option("--replace", help="Use its models even where the cache has others.")] = False,
    debug: options.Debug = False,
) -> None:
    """Add exported models to the cache. They are certified here when first used."""
    from .._store.cache import Store
    from .._store.transfer import import_models

    imported, kept = import_models(Store(), file, replace=replace)
    message = f"Imported {imported} models"
    if kept:
        message += f"; kept the cache's own for {kept} others (see --replace)"
    print(message)
