"""Tasks, and what they are made of: trials, suites, modalities, controls and task files."""

from ._code.own import OwnCode
from ._contracts.finding import Finding
from ._contracts.given_model import GivenModel
from ._contracts.method import InputForm, control
from ._contracts.modality import Modality
from ._contracts.task import Band, Plot, Suite, Task, Trial
from ._contracts.task_file import EditTable, ManipulationTable, TaskFile

__all__ = [
    "Band",
    "EditTable",
    "Finding",
    "GivenModel",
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
