"""The geometry of the chart of score against cost. A template draws it as SVG, so it is the same on any machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from math import floor, log10

from ..._scores.divisions import CAPS, without_budget
from ..._scores.standings import Standings
from ..names import method_title

WIDTH, HEIGHT = 600, 440
_LEFT, _RIGHT, _TOP, _BOTTOM, _FOR_NAMES = 44, 592, 14, 396, 160
_COLOURS = 6
"""For the methods that have several rows. The style sheet numbers them from 1."""
_LETTER, _LINE, _LONGEST_NAME = 6.4, 13, 26
Box = tuple[float, float, float, float]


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
    """Of the rows in any of some tables, if their scores are shares. The ticks stand at the divisions' caps."""
    entries = {
        row.label: (max(row.cost.passes, 1), row.score)
        for standings in tables
        for row in standings.rows
        if standings.metric.is_share and row.cost and row.cost.passes is not None and row.score and not row.control
    }
    if not entries:
        return None
    most = max(CAPS[-1], *(passes for passes, _ in entries.values()))
    least = floor(5 * min(0, *(score.mean for _, score in entries.values()))) / 5

    def across(passes: float) -> float:
        return round(_LEFT + 14 + (_RIGHT - _LEFT - _FOR_NAMES) * log10(passes) / log10(most), 1)

    def down(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (min(max(score, least), 1) - least) / (1 - least), 1)

    methods: dict[str, dict[str, Point]] = defaultdict(dict)
    for label, (passes, score) in sorted(entries.items(), key=lambda entry: (entry[1][0], entry[0])):
        low, high = (down(score.mean if end is None else end) for end in (score.low, score.high))
        methods[without_budget(label)][label] = Point(across(passes), down(score.mean), low, high, method_title(label))
    taken: list[Box] = [(p.x - 4, p.y - 4, p.x + 4, p.y + 4) for own in methods.values() for p in own.values()]
    lines: list[ChartLine] = []
    for method, own in sorted(methods.items(), key=lambda item: [*item[1].values()][-1].y):
        (label, last), name = [*own.items()][-1], method_title(method)
        text = _shortened(name, [line.text for line in lines])
        taken.append(box := _free_box(last.x, last.y, _LETTER * len(text), taken, has_line=len(own) > 1))
        ends, colour = box[0] < last.x, 1 + sum(line.colour > 0 for line in lines) % _COLOURS if len(own) > 1 else 0
        lines.append(
            ChartLine(link(label), [*own.values()], colour, text, round(box[2 * ends], 1), round(box[3] - 3, 1), ends)
        )
    x_ticks = [(across(passes), f"{passes:,}") for passes in (1, *CAPS, 5000, 50_000) if passes <= most]
    return Chart(lines, x_ticks, [(down(at / 5), str(20 * at)) for at in range(round(5 * least), 6)])


def _shortened(name: str, others: Sequence[str]) -> str:
    """Its middle is cut. If it then reads as another does, it is numbered."""
    half = _LONGEST_NAME // 2
    text = name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
    return next(each for each in chain([text], (f"{text} ({at})" for at in count(2))) if each not in others)


def _free_box(x: float, y: float, width: float, taken: Sequence[Box], *, has_line: bool) -> Box:
    """The nearest place for a name that covers no point and no other name."""
    shifts = sorted(range(-120, 121, 2), key=lambda shift: (abs(shift), -shift))
    boxes = [
        (left, y + shift - _LINE / 2, left + width, y + shift + _LINE / 2)
        for shift in shifts
        for left in (x + 9, x - 9 - width)
    ]
    if has_line:  # which comes from the left
        boxes.sort(key=lambda box: box[0] < x)
    inside = [box for box in boxes if box[0] >= _LEFT and box[2] <= WIDTH and box[1] >= 0 and box[3] <= _BOTTOM]
    return next((box for box in inside if not any(_overlap(box, other) for other in taken)), inside[0])


def _overlap(first: Box, second: Box) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]
