"""Tasks, and what they are made of: trials, suites, modalities, controls and task files."""

from ._code.own import OwnCode
from ._core.context import InputForm
from ._core.method import control
from ._core.plot import Plot
from ._core.task import Suite, Task, Trial
from ._data.modality import Modality
from ._data.task_file import EditTable, ManipulationTable, TaskFile

__all__ = [
    "EditTable",
    "InputForm",
    "ManipulationTable",
    "Modality",
    "OwnCode",
    "Plot",
    "Suite",
    "Task",
    "TaskFile",
    "Trial",
    "control",
]
