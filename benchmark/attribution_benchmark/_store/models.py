"""Which stored weights a trial gets, and whether they are still what training would give."""

from dataclasses import dataclass

from .._base.files import digest
from .._code.reads import Reads
from .cache import Store
from .entries import Provenance, TrainedModel


@dataclass(frozen=True)
class StoredModel:
    trained: TrainedModel
    provenance: Provenance | None = None
    """None if a package ships the model, or if a release before 0.5 stored it."""
    shipped: bool = False


def stored_model(store: Store, key: str) -> StoredModel | None:
    """A shipped model comes before one that was trained here, so that only an import can take its place."""
    own, provenance = store.read(TrainedModel, key), provenance_of(store, key)
    if own is None:
        return None
    if provenance and provenance.weights != own.weights:
        provenance = None
    shipped = store.read_shipped(TrainedModel, key)
    if shipped and not (provenance and provenance.origin == "imported"):
        return StoredModel(shipped, shipped=True)
    return StoredModel(own, provenance)


def provenance_of(store: Store, key: str) -> Provenance | None:
    return store.read(Provenance, provenance_key(key))


def provenance_key(key: str) -> str:
    return digest("provenance", key)


def keep_model(store: Store, key: str, trained: TrainedModel, provenance: Provenance) -> None:
    store.write(provenance_key(key), provenance)
    store.write(key, trained)


def keep_retrained(store: Store, key: str, trained: TrainedModel, provenance: Provenance) -> None:
    """An imported model cannot be made again, so one that `--retrain` makes in its place only serves its run."""
    earlier = provenance_of(store, key)
    if earlier is None or earlier.origin != "imported":
        keep_model(store, key, trained, provenance)


def is_whole(store: Store, trained: TrainedModel) -> bool:
    return all(map(store.read_weights, trained.all_weights()))


def is_newer_than(store: Store, key: str, reads: Reads) -> bool:
    """Whether a model with no record of its reads was stored after the last change to all that it reads now."""
    if reads.doubt or reads.states.get("variable"):  # nothing says when those changed
        return False
    stored_at = store.written_at(TrainedModel, key)
    return all(path.stat().st_ctime < stored_at for path in reads.paths() if path.exists())


def earlier_key(store: Store, spec: dict[str, object], source: str) -> str | None:
    """Of the latest model with these settings and no record of its reads. Release 0.4.0 put guesses in keys."""
    keys = [file.stem for file in (store.home / "models").glob("*.json")]
    for key in sorted(keys, key=lambda key: -store.written_at(TrainedModel, key)):
        trained = store.read(TrainedModel, key)
        if trained and (trained.spec, trained.source) == (spec, source):
            provenance = provenance_of(store, key)
            if provenance is None or provenance.reads is None:
                return key
    return None


def is_current(provenance: Provenance, code_state: str) -> bool:
    return provenance.reads is not None and provenance.code_state == code_state and provenance.reads.are_current()
