"""The table of `--dry-run`."""

from collections.abc import Sequence

from .._engine.estimate import BASIS, WorkEstimate, duration
from .table import Table


def outlook_table(estimates: Sequence[WorkEstimate]) -> Table:
    numbers = [
        (len(each.cached), len(each.to_train), each.to_score, each.seconds, each.megabytes) for each in estimates
    ]
    named = [
        *zip([each.task for each in estimates], numbers, strict=True),
        ("total", [*map(sum, zip(*numbers, strict=True))]),
    ]
    rows = [
        [name, str(cached), str(train), str(score), duration(seconds), f"{megabytes:,.0f} MB"]
        for name, (cached, train, score, seconds, megabytes) in named
    ]
    notes = [
        f"{each.task} would train {', '.join(each.to_train[:5])}"
        + f" and {len(each.to_train) - 5} more" * (len(each.to_train) > 5)
        for each in estimates
        if each.to_train
    ]
    header = ["Task", "Cached models", "To train", "Trials to score", "Time", "Disk"]
    return Table(header, rows, notes=[*notes, BASIS], rule_before=len(estimates))
