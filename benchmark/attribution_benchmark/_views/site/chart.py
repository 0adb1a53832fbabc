"""The geometry of the chart of score against cost. A template draws it as SVG, so it is the same on any machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import floor, log10

from ..._scores.divisions import CAPS
from ..._scores.standings import Standings
from ..._store.row_name import RowName
from ..names import method_title

WIDTH, HEIGHT = 600, 440
_LEFT, _RIGHT, _TOP, _BOTTOM, _FOR_NAMES = 44, 592, 14, 396, 160
_COLOURS = 6
"""For the methods that have several rows. The style sheet numbers them from 1."""
_LETTER, _LINE, _LONGEST_NAME = 6.4, 13, 26
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float
    high: float
    title: str


@dataclass(frozen=True)
class ChartLine:
    """One method's rows, from the cheapest. Its name stands by the last."""

    link: str
    points: Sequence[Point]
    colour: int
    text: str
    text_x: float
    text_y: float
    text_ends: bool
    """Whether its name stands to its left."""


@dataclass(frozen=True)
class Chart:
    lines: Sequence[ChartLine]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    frame: Box = (_LEFT, _TOP, _RIGHT, _BOTTOM)
    size: tuple[int, int] = (WIDTH, HEIGHT)


def cost_chart(tables: Iterable[Standings], link: Callable[[str], str]) -> Chart | None:
    """Lay out the chart of the rows in any of the tables, if their scores are shares.

    The ticks stand at the compute budgets.
    """
    entries = {}
    for standings in tables:
        if not standings.metric.is_share:
            continue
        for row in standings.rows:
            if row.cost and row.cost.passes is not None and row.score and not row.control:
                entries[row.row_name] = (max(row.cost.passes, 1), row.score)  # the logarithmic axis starts at 1
    if not entries:
        return None
    costliest = max(passes for passes, _ in entries.values())
    most_passes = next((cap for cap in CAPS if cap >= costliest), costliest)
    lowest_mean = min(0, *(score.mean for _, score in entries.values()))
    lowest_tick = floor(5 * lowest_mean) / 5  # there is a tick every 20%

    def x_of(passes: float) -> float:
        return round(_LEFT + 14 + (_RIGHT - _LEFT - _FOR_NAMES) * log10(passes) / log10(most_passes), 1)

    def y_of(score: float) -> float:
        clipped = min(max(score, lowest_tick), 1)
        return round(_BOTTOM - (_BOTTOM - _TOP) * (clipped - lowest_tick) / (1 - lowest_tick), 1)

    methods: dict[RowName, dict[str, Point]] = defaultdict(dict)
    cheapest_first = sorted(entries, key=lambda name: (entries[name][0], name.label))
    for name in cheapest_first:
        passes, score = entries[name]
        low = y_of(score.mean if score.low is None else score.low)
        high = y_of(score.mean if score.high is None else score.high)
        point = Point(x_of(passes), y_of(score.mean), low, high, method_title(name))
        methods[name.without_budget()][name.label] = point

    x_ticks = [(x_of(passes), f"{passes:,}") for passes in (1, *CAPS, 5000, 50_000) if passes <= most_passes]
    y_ticks = [(y_of(fifths / 5), str(20 * fifths)) for fifths in range(round(5 * lowest_tick), 6)]
    return Chart(_named_lines(methods, link), x_ticks, y_ticks)


def _named_lines(methods: dict[RowName, dict[str, Point]], link: Callable[[str], str]) -> list[ChartLine]:
    """Make each method's line from its points, and place the names from the top of the chart down."""
    taken: list[Box] = []
    for points in methods.values():
        taken += [(point.x - 4, point.y - 4, point.x + 4, point.y + 4) for point in points.values()]
    last_labels = {method: list(points)[-1] for method, points in methods.items()}
    last_points = {method: methods[method][label] for method, label in last_labels.items()}

    lines: list[ChartLine] = []
    coloured = 0
    for method in sorted(methods, key=lambda method: last_points[method].y):
        last = last_points[method]
        has_line = len(methods[method]) > 1
        text = _shortened(method_title(method), [line.text for line in lines])
        box = _free_box(last.x, last.y, _LETTER * len(text), taken, has_line=has_line)
        taken.append(box)
        left, _, right, bottom = box
        text_ends = left < last.x
        colour = 0
        if has_line:
            colour = 1 + coloured % _COLOURS
            coloured += 1
        lines.append(
            ChartLine(
                link=link(last_labels[method]),
                points=list(methods[method].values()),
                colour=colour,
                text=text,
                text_x=round(right if text_ends else left, 1),
                text_y=round(bottom - 3, 1),
                text_ends=text_ends,
            )
        )
    return lines


def _shortened(name: str, others: Sequence[str]) -> str:
    """Cut the middle out of a long name. If it then reads as another does, it is numbered."""
    half = _LONGEST_NAME // 2
    text = name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
    unique = text
    number = 2
    while unique in others:
        unique = f"{text} ({number})"
        number += 1
    return unique


def _free_box(x: float, y: float, width: float, taken: Sequence[Box], *, has_line: bool) -> Box:
    """Find the nearest place for a name that covers no point and no other name, or else the nearest of all."""
    shifts = sorted(range(-120, 121, 2), key=lambda shift: (abs(shift), -shift))
    boxes = []
    for shift in shifts:
        for left in (x + 9, x - 9 - width):
            boxes.append((left, y + shift - _LINE / 2, left + width, y + shift + _LINE / 2))
    if has_line:  # the line comes from the left, so try the right first
        boxes.sort(key=lambda box: box[0] < x)
    inside = [box for box in boxes if box[0] >= _LEFT and box[2] <= WIDTH and box[1] >= 0 and box[3] <= _BOTTOM]
    for box in inside:
        if not any(_overlap(box, other) for other in taken):
            return box
    return inside[0]


def _overlap(first: Box, second: Box) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]
