"""Which stored weights a trial gets, and whether they are still what training would give."""

from dataclasses import dataclass
from pathlib import Path

from .._base.files import digest, file_digest
from .cache import Store
from .entries import Provenance, TrainedModel


@dataclass(frozen=True)
class StoredModel:
    trained: TrainedModel
    provenance: Provenance | None = None
    """None if a package ships the model, or if a release before 0.5 stored it."""
    shipped: bool = False


def stored_model(store: Store, key: str) -> StoredModel | None:
    """Return the model that is stored under a key, if there is one.

    A shipped model comes before one that was trained here, so that only an import can take its place.
    """
    cached = store.read(TrainedModel, key)
    provenance = provenance_of(store, key)
    if cached is None:
        return None
    if provenance and provenance.weights != cached.weights:
        provenance = None
    shipped = store.read_shipped(TrainedModel, key)
    is_imported = provenance is not None and provenance.origin == "imported"
    if shipped and not is_imported:
        return StoredModel(shipped, shipped=True)
    return StoredModel(cached, provenance)


def provenance_of(store: Store, key: str) -> Provenance | None:
    return store.read(Provenance, provenance_key(key))


def provenance_key(key: str) -> str:
    return digest("provenance", key)


def keep_model(store: Store, key: str, trained: TrainedModel, provenance: Provenance) -> None:
    store.write(provenance_key(key), provenance)
    store.write(key, trained)


def keep_trained(store: Store, key: str, trained: TrainedModel, provenance: Provenance) -> None:
    """Store a model that was trained here, unless its key holds an imported one.

    An imported model cannot be made again, so one that is trained in its place only serves its run.
    """
    earlier = provenance_of(store, key)
    if earlier is None or earlier.origin != "imported":
        keep_model(store, key, trained, provenance)


def is_whole(store: Store, trained: TrainedModel) -> bool:
    return all(store.read_weights(weights) for weights in trained.all_weights())


def may_adopt(provenance: Provenance | None) -> bool:
    """Whether a model from users' code that has no lineage yet can be taken for what that code gives now."""
    if provenance is None:
        return True
    if provenance.lineage is not None:
        return False
    if provenance.origin != "trained":  # it may not be possible to train it here
        return True
    if provenance.files_read is None:
        return False
    return all(_is_unchanged(Path(name), state) for name, state in provenance.files_read.items())


def _is_unchanged(path: Path, state: str) -> bool:
    if path.is_file():
        return file_digest(path) == state
    return path.is_dir() or state == "absent"


def earlier_key(store: Store, spec: dict[str, object], source: str) -> str | None:
    """Find the latest model with these settings that was not trained here. Release 0.4.0 gave it another key."""
    keys = [file.stem for file in (store.home / "models").glob("*.json")]
    for key in sorted(keys, key=lambda key: -store.written_at(TrainedModel, key)):
        trained = store.read(TrainedModel, key)
        if trained and (trained.spec, trained.source) == (spec, source):
            provenance = provenance_of(store, key)
            if provenance is None or provenance.origin != "trained":
                return key
    return None
