"""The geometry of the chart of score against cost. A template draws it as SVG, so it is the same on any machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from ..._scores.standings import Standings
from ..._store.records import Estimate
from ..names import method_title

WIDTH, HEIGHT = 480, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 472, 14, 336
_LETTER, _LINE, _LONGEST_NAME = 6.4, 13, 26
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Entry:
    name: str
    link: str
    calls: float
    score: Estimate


@dataclass(frozen=True)
class Point:
    entry: Entry
    x: float
    y: float
    low: float
    high: float
    text: str
    text_x: float
    text_y: float
    text_ends: bool
    """Whether its name stands to its left."""


@dataclass(frozen=True)
class Chart:
    points: Sequence[Point]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    frame: Box = (_LEFT, _TOP, _RIGHT, _BOTTOM)
    size: tuple[int, int] = (WIDTH, HEIGHT)


def cost_chart(standings: Standings, link: Callable[[str], str]) -> Chart | None:
    """Only of shares. Cost is in model calls, which do not depend on the submitter's hardware."""
    entries = [
        Entry(method_title(row.label), link(row.label), row.cost.calls, row.score)
        for row in standings.rows
        if row.cost and row.score and not row.control
    ]
    if not (entries and standings.metric.is_share):
        return None
    decades = max(ceil(log10(max(1, *(entry.calls for entry in entries))) - 0.01), 1)
    least = floor(5 * min(0, *(entry.score.mean for entry in entries))) / 5

    def across(calls: float) -> float:
        return round(_LEFT + 14 + (_RIGHT - _LEFT - 34) * log10(max(calls, 1)) / decades, 1)

    def down(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (min(max(score, least), 1) - least) / (1 - least), 1)

    places = [(across(entry.calls), down(entry.score.mean)) for entry in entries]
    taken: list[Box] = [(x - 4, y - 4, x + 4, y + 4) for x, y in places]
    points = []
    for entry, (x, y) in sorted(zip(entries, places, strict=True), key=lambda pair: pair[1][::-1]):
        text = entry.name if len(entry.name) <= _LONGEST_NAME else entry.name[: _LONGEST_NAME - 1] + "…"
        taken.append(box := _free_box(x, y, _LETTER * len(text), taken))
        ends, score = box[0] < x, entry.score
        low, high = (down(score.mean if end is None else end) for end in (score.low, score.high))
        points.append(Point(entry, x, y, low, high, text, round(box[2 * ends], 1), round(box[3] - 3, 1), ends))
    x_ticks = [(across(10**power), f"{10**power:,}") for power in range(decades + 1)]
    return Chart(points, x_ticks, [(down(at / 5), str(20 * at)) for at in range(round(5 * least), 6)])


def _free_box(x: float, y: float, width: float, taken: Sequence[Box]) -> Box:
    """The nearest place for a name that covers no point and no other name."""
    shifts = sorted(range(-120, 121, 2), key=lambda shift: (abs(shift), -shift))
    boxes = [
        (left, y + shift - _LINE / 2, left + width, y + shift + _LINE / 2)
        for shift in shifts
        for left in (x + 9, x - 9 - width)
    ]
    inside = [box for box in boxes if box[0] >= _LEFT and box[2] <= WIDTH and box[1] >= 0 and box[3] <= _BOTTOM]
    return next((box for box in inside if not any(_overlap(box, other) for other in taken)), inside[0])


def _overlap(first: Box, second: Box) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]
