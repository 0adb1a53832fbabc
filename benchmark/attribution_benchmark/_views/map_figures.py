"""One method's maps on several models, drawn as Zhou et al. draw them."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .._base.text import printable
from .._contracts.illustration import Role
from .._contracts.metric import ATTR, PRECISION
from .._store.records import Case
from .figures import COLOURS, styled
from .sheet import sheet
from .table import percent

_BARS: dict[Role, tuple[str, str]] = {
    "region": (COLOURS[1], "effective region"),
    "noncorrelating": (COLOURS[0], "non-correlating"),
    "other": ("#aaaaaa", "other words"),
}
_INCHES_A_WORD = 0.11
_SELECTION_KEY = "Filled: selected. Solid outline: the effective region. Dashed outline: non-correlating."


@styled
def maps_figure(title: str, cases: Sequence[Case]) -> Figure:
    """Draw images beside their maps, rationales as marked text, and other maps of words as bars."""
    cells = [(_caption(case), case.illustration) for case in cases]
    if cases[0].illustration.pictures:
        return sheet(title, cells)
    if "selected" in cases[0].sample.metrics:
        return sheet(title, cells, _SELECTION_KEY)
    return _bars(title, cases)


def _caption(case: Case) -> str:
    scores = case.sample.metrics
    if "selected" in scores:
        return f"{case.trial}: precision {percent(scores[PRECISION], 0)}, recall {percent(scores['recall'], 0)}"
    return f"{case.trial}: Attr% {percent(scores[ATTR], 0)}, chance {percent(case.sample.chance[ATTR], 0)}"


def _bars(title: str, cases: Sequence[Case]) -> Figure:
    longest = max(len(case.illustration.tokens) for case in cases)
    figure = Figure(figsize=(max(1 + _INCHES_A_WORD * longest, 6), 0.7 + 2 * len(cases)), layout="constrained")
    roles = set()
    for axes, case in zip(figure.subplots(len(cases), squeeze=False).flat, cases, strict=True):
        tokens = case.illustration.tokens
        roles |= {token.role for token in tokens}
        total = sum(token.weight or 0 for token in tokens) or 1
        shares = [100 * (token.weight or 0) / total for token in tokens]
        colours = [_BARS[token.role][0] for token in tokens]
        axes.bar(range(len(tokens)), shares, color=colours)
        axes.set_xticks(range(len(tokens)), [printable(token.text) for token in tokens], rotation=90, size=6.5)
        for label, token, colour in zip(axes.get_xticklabels(), tokens, colours, strict=True):
            if token.role != "other":
                label.set(color=colour, weight="bold")
        axes.set(xlim=(-1, longest), ylabel="Share (%)")
        axes.set_title(_caption(case), loc="left", size=9)
    key = [Patch(color=colour, label=label) for role, (colour, label) in _BARS.items() if role in roles]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    figure.suptitle(title)
    return figure
