"""Watching what users' code reads: files, folders and environment variables.

Python announces most of this through audit events, and the rest is wrapped. Each read is credited to the users' files
that are on the stack, and stays with them for the life of the process, since their code may keep what it read.
What cannot be seen, such as another process, is recorded as a doubt, and such code is run again each time.
"""

import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.machinery import EXTENSION_SUFFIXES
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import FrameType
from typing import Any, Literal
from weakref import WeakKeyDictionary

from .dependencies import FILE_MODULES, OUR_PACKAGES, is_installed, is_ours, names_used
from .reads import ALL_VARIABLES, WORKER_MARKER, Kind, Reads, reads_with, state_of

_KNOWN_LIBRARIES = {
    **dict.fromkeys(
        ["numpy", "scipy", "pandas", "sklearn", "skimage", "PIL", "matplotlib", "numba", "yaml", "regex"], ""
    ),
    **dict.fromkeys(["captum", "shap", "safetensors", "timm", "transformers", "huggingface_hub"], ""),
    "torch": r"from_file|PyTorchFileReader|load_library",
    "torchvision": r"(read|decode)_(image|file|video)",
    "tokenizers": r"from_file|from_pretrained",
    "cv2": r"imread\w*|read[A-Z]\w*|VideoCapture|FileStorage|CascadeClassifier",
}
"""Libraries that open files through Python, each with its functions that do not."""
_BOOKKEEPING = re.compile(r"importlib\.(_bootstrap|metadata|util)|(linecache|inspect|platform|uuid|ctypes\.util)$")
"""Modules that look at code or at the machine, and never at a user's data."""
_NOT_DATA = ("/proc/", "/sys/", "/dev/null", "/dev/urandom")
_STARTS_A_PROCESS = frozenset({"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"})
_CHANGED = "changed between two reads"


@dataclass
class _Record:
    """What one file's code has done."""

    states: dict[tuple[Kind, str], str] = field(default_factory=dict)
    read_in_this_run: set[tuple[Kind, str]] = field(default_factory=set)
    imported: set[Path] = field(default_factory=set)
    doubt: str | None = None


_records: dict[Path, _Record] = defaultdict(_Record)
_users_packages: set[str] = set()
_made_here: set[str] = set()
"""Paths that the watched code wrote and variables that it set: it cannot depend on those."""
_started_by: WeakKeyDictionary[threading.Thread, set[Path]] = WeakKeyDictionary()
"""A thread may have none of its starter's code on its stack, as under `pool.map(numpy.load, files)`."""
_watches: list[None] = []
_thread = threading.local()


@contextmanager
def watching() -> Iterator[None]:
    _install()
    _watches.append(None)
    try:
        yield
    finally:
        _watches.pop()


def begin_run() -> None:
    """What an earlier run wrote is an input like any other, and what it read may be read afresh."""
    _made_here.clear()
    for record in _records.values():
        record.read_in_this_run.clear()


def count_as_users(module: str) -> None:
    """For a plugin that is installed, and so lies among the libraries."""
    package = module.partition(".")[0]
    if package not in (*_users_packages, *OUR_PACKAGES, *_KNOWN_LIBRARIES, *sys.stdlib_module_names):
        _users_packages.add(package)
        _role.cache_clear()


def reads_of(files: Iterable[Path]) -> Reads:
    """All that the code in these files has read in this process, with the code that it imported as it ran."""
    states: dict[tuple[Kind, str], str] = {}
    reached = with_imported(files)
    for file in reached:
        for item, state in _records[file].states.items():
            states[item] = state if states.get(item, state) == state else _CHANGED
    doubts = [_records[file].doubt or _unseen_reader(file) for file in sorted(reached)]
    return reads_with(states, next(filter(None, doubts), None))


def with_imported(files: Iterable[Path]) -> set[Path]:
    reached, pending = set(), list(files)
    while pending:
        if (file := pending.pop()) not in reached:
            reached.add(file)
            pending += _records[file].imported
    return reached


def forget(files: Iterable[Path]) -> None:
    """For code that will be imported afresh."""
    for file in files:
        _records.pop(file, None)


def note_import(file: Path, content: str) -> None:
    """Credit a user's file that is being imported, and whose digest is `content`, to the code that imports it."""
    for owner in _callers(importing=True).owners - {file}:
        _records[owner].imported.add(file)
        _records[owner].states["file", str(file)] = content


def _unseen_reader(file: Path) -> str | None:
    """Compiled code can open a file without a word to Python."""
    libraries, names = names_used(file)
    for library in sorted(libraries - {*sys.stdlib_module_names, *OUR_PACKAGES}):
        if library not in _KNOWN_LIBRARIES:
            if _has_compiled_code(library):
                return f"uses {library}, whose compiled code may read files unseen"
        elif readers := sorted(name for name in names if re.fullmatch(_KNOWN_LIBRARIES[library], name)):
            return f"uses {library}'s {readers[0]}, which reads files unseen"
    return None


def _has_compiled_code(library: str) -> bool:
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == library]
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    return any(isinstance(file, str) and file.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)


@dataclass
class _Callers:
    """The stack above an event, up to the engine."""

    owners: set[Path] = field(default_factory=set)
    through: set[str] = field(default_factory=set)
    """The libraries between the event and the nearest of the owners."""


def _callers(*, importing: bool = False) -> _Callers:
    found = _Callers()
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        role = _role(module, frame.f_code.co_filename)
        if isinstance(role, Path):
            found.owners.add(role)
        elif role == "engine" or (role == "bookkeeping" and not (found.owners or importing)):
            return found
        elif role == "library" and not found.owners:
            found.through.add(module.partition(".")[0])
        frame = frame.f_back
    found.owners |= _started_by.get(threading.current_thread(), set())
    return found


@cache
def _role(module: str, file: str) -> Path | Literal["engine", "bookkeeping", "library", "neutral"]:
    """Whose a frame is. A user's is given as its file."""
    package = module.partition(".")[0]
    if module == __name__:
        return "neutral"
    if module == FILE_MODULES or _BOOKKEEPING.match(module) or file.startswith("<frozen importlib"):
        return "bookkeeping"
    if is_ours(module):
        return "engine"
    if file.startswith("<") and package != "__main__":
        return "neutral"
    if package in _users_packages or not is_installed(Path(file).resolve()):
        return Path(file).resolve()
    return "neutral" if package in sys.stdlib_module_names else "library"


def _handle(handler: Callable[..., object], *arguments: Any) -> None:
    """Handlers read files themselves, which must not come back here."""
    if not _watches or getattr(_thread, "busy", False):
        return
    _thread.busy = True
    try:
        handler(*arguments)
    finally:
        _thread.busy = False


def _credit(callers: _Callers, kind: Kind, name: str) -> None:
    if callers.owners:
        item, state = (kind, name), state_of(kind, name)
        for record in map(_records.__getitem__, callers.owners):
            changed = item in record.read_in_this_run and record.states[item] != state
            record.states[item] = _CHANGED if changed else state
            record.read_in_this_run.add(item)


def _path_read(kind: Kind, path: Any) -> None:
    if isinstance(path, str | bytes | os.PathLike) and (callers := _callers()).owners:
        name = os.fsdecode(path)
        absolute = Path(name).absolute()
        if not (name.startswith(_NOT_DATA) or any(str(each) in _made_here for each in (absolute, *absolute.parents))):
            _credit(callers, kind, name)


def _path_made(path: Any, *, overwrites: bool = False) -> None:
    if isinstance(path, str | bytes | os.PathLike):
        made = Path(os.fsdecode(path)).absolute()
        if not os.path.lexists(made) or (overwrites and made.is_file()):
            _made_here.add(str(made))


def _opened(path: Any, mode: Any, flags: int) -> None:
    if flags & os.O_EXCL:
        _path_made(path)
    elif flags & os.O_TRUNC:
        _path_made(path, overwrites=True)
    elif not flags & os.O_WRONLY:
        _path_read("file", path)


def _variable_read(name: Any) -> None:
    if isinstance(name, str) and name != WORKER_MARKER and f"${name}" not in _made_here:
        callers = _callers()
        if not callers.through & _KNOWN_LIBRARIES.keys():
            _credit(callers, "variable", name)


def _doubt(reason: str, harmless: Iterable[str] = ()) -> None:
    """`harmless` are the libraries that do this only for their own ends."""
    callers = _callers()
    if not callers.through.intersection(harmless):
        for owner in callers.owners:
            _records[owner].doubt = _records[owner].doubt or reason


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.listdir": lambda path: _path_read("folder", "." if path is None else path),
    "os.scandir": lambda path: _path_read("folder", "." if path is None else path),
    "os.mkdir": lambda path, *more: _path_made(path),
    "os.putenv": lambda name, value: _made_here.add(f"${os.fsdecode(name)}"),
    "sqlite3.connect": lambda path: _doubt("reads a database"),
    "socket.connect": lambda *given: _doubt("uses the network", ["huggingface_hub"]),
    "ctypes.dlopen": lambda name: _doubt("loads compiled code, which may read files unseen", _KNOWN_LIBRARIES),
    **dict.fromkeys(_STARTS_A_PROCESS, lambda *given: _doubt("starts another process", _KNOWN_LIBRARIES)),
}


def _wrap(owner: Any, name: str, handler: Callable[..., object]) -> None:
    """`handler` gets the call's positional arguments."""
    usual = getattr(owner, name)

    @wraps(usual, updated=())
    def watched(*arguments: Any, **keywords: Any) -> Any:
        _handle(handler, *arguments, *keywords.values())
        return usual(*arguments, **keywords)

    setattr(owner, name, watched)
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if usual in able:
            able.add(watched)


@cache
def _install() -> None:
    """Once and for good, as an audit hook cannot be removed. Outside `watching`, each does nothing."""
    import safetensors

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _HANDLERS:
            _handle(_HANDLERS[event], *arguments)

    sys.addaudithook(audit)
    for name in ("stat", "lstat"):
        _wrap(os, name, lambda path, *more: _path_read("file", path))
    _wrap(os, "getcwd", lambda: _path_read("file", "."))
    _wrap(type(os.environ), "__getitem__", lambda environment, name: _variable_read(name))
    _wrap(type(os.environ), "__iter__", lambda environment: _variable_read(ALL_VARIABLES))
    _wrap(threading.Thread, "start", lambda thread: _started_by.setdefault(thread, _callers().owners))
    _wrap(BaseProcess, "start", lambda process: _doubt("starts another process"))
    for module in (safetensors, *filter(None, map(sys.modules.get, ("safetensors.torch", "safetensors.numpy")))):
        _wrap(module, "safe_open", lambda path, *more: _path_read("file", path))
