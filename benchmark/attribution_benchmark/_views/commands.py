"""The commands that repeat some results. What those do not hold, such as the place of a file, has a placeholder."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from .._base import registry
from .._store.records import Result

Option = tuple[str, ...]


def commands_for(results: Sequence[Result]) -> list[str]:
    """Return as few commands as give these results and no others."""
    files = _placeholders(results)
    methods: dict[tuple[tuple[Option, ...], tuple[Option, ...]], list[Option]] = defaultdict(list)
    for result in results:
        options = _options(result)
        of_the_task = tuple(option for option in options if option[0] in ("--task", "--model", "--data"))
        shared = tuple(option for option in options if option not in of_the_task)
        methods[of_the_task, shared].append(_method(result, files))

    tasks: dict[tuple[tuple[Option, ...], tuple[Option, ...]], list[Option]] = defaultdict(list)
    for (of_the_task, shared), method_options in methods.items():
        if of_the_task[0][0] == "--model":  # which takes no task beside it
            shared = (*of_the_task, *shared)
        tasks[tuple(sorted(method_options)), shared] += of_the_task

    commands = []
    for (sorted_methods, shared), task_options in tasks.items():
        words = ["benchmark", "evaluate"]
        for option in dict.fromkeys([*sorted_methods, *task_options, *shared]):
            words += option
        commands.append(shlex.join(words))
    return commands


def command_for(result: Result) -> str:
    (command,) = commands_for([result])
    return command


def _placeholders(results: Sequence[Result]) -> dict[str, str]:
    """Return what stands for each method that is not installed, by its name: FILE.py, FILE2.py, or maps:DIR."""
    installed = registry.entries("method") | registry.entries("control")
    placeholders: dict[str, str] = {}
    for result in results:
        method = result.method
        if method.name not in placeholders and (method.supplied or method.name not in installed):
            number = len(placeholders) + 1 if placeholders else ""
            placeholders[method.name] = f"maps:DIR{number}" if method.supplied else f"FILE{number}.py"
    return placeholders


def _method(result: Result, placeholders: dict[str, str]) -> Option:
    method = result.method
    return "--method", placeholders.get(method.name, method.name) + method.row_name.brackets


def _options(result: Result) -> list[Option]:
    options = list(_inferred_options(result) if result.options is None else result.options)
    if not any(option[0] == "--model" for option in options):
        options.insert(0, _task(result))
    for metric in result.metrics:
        if metric.name not in result.task.metrics:
            is_installed = metric.name in registry.entries("metric")
            options.append(("--metric", metric.name if is_installed else f"METRICS.py:{metric.name}"))
    return options


def _task(result: Result) -> Option:
    task = result.task
    installed = task.name in registry.entries("task") and registry.load("task", task.name).own_data == task.own_data
    return "--task", f"{task.name}@{task.version}" if installed else "TASK.toml"


def _inferred_options(result: Result) -> list[Option]:
    """Return what can be told of the options of a result that does not hold them, as a published one does not."""
    task = result.task
    options: list[Option] = []
    if task.own_data and task.pretrained:
        options.append(("--model", "MODEL"))
    if task.own_data and not result.source.stand_in and (task.pretrained or "TASK.toml" not in _task(result)):
        options.append(("--data", f"{result.source.name}=PATH"))
    samples = [len(trial.scores.samples) for trial in result.trials if trial.scores]
    if samples and not task.complete:
        options += [("--trials", str(len(result.trials))), ("--samples", str(max(samples)))]
    return options
