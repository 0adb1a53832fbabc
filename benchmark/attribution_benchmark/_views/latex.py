"""A table as LaTeX that fits a two-column page. It needs the packages booktabs and graphicx."""

import re
from collections.abc import Iterator, Sequence

from .table import Table, printable

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after a row's \\ they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "±": r"$\pm$",
}
_SCORE = re.compile(r"(?P<mean>-?[\d.]+(?:e[+-]\d+)?)(?P<interval> ± \S+| \(.*\))?")
# In points, at \footnotesize. They are those of the narrowest usual styles.
_COLUMN, _PAGE, _LETTER, _SMALL_LETTER, _PADDING = 225, 470, 4.3, 3.0, 8


def as_latex(table: Table) -> str:
    """One that is wider than a column spans the page, and one that is wider than the page is split."""
    widths = [_width(table, column) for column in range(len(table.header))]
    parts = list(_parts(widths, table.left))
    caption = " ".join([f"{table.title}." if table.title else "", *table.notes]).strip()
    captions = [caption, *[f"{table.title}, continued."] * (len(parts) - 1)]
    return "\n\n".join(
        _float(table, columns, each, wide=sum(widths[column] for column in columns) > _COLUMN)
        for columns, each in zip(parts, captions, strict=True)
    )


def latex_text(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in printable(text))


def _float(table: Table, columns: Sequence[int], caption: str, *, wide: bool) -> str:
    def line(cells: Iterator[str]) -> str:
        return " & ".join(cells) + r" \\"

    rows = [line(_cell(table, row, column) for column in columns) for row in range(len(table.rows))]
    if table.rule_before and table.rule_before < len(rows):
        rows.insert(table.rule_before, r"\midrule")
    kind = "table*" if wide else "table"
    return "\n".join(
        [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{latex_text(caption)}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('l' if column < table.left else 'r' for column in columns)}}}",
            r"\toprule",
            line(_heading(table.header[column]) for column in columns),
            *(r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\end{{{kind}}}",
        ]
    )


def _heading(text: str) -> str:
    first, *others = map(latex_text, text.split("\n"))
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join([first, *others]) + r"\end{tabular}" if others else first


def _cell(table: Table, row: int, column: int) -> str:
    text, interval = _split(table, table.rows[row][column], column)
    written = latex_text(text)
    if column >= table.left:
        written = "--" if text == "-" else re.sub(r"(?<![\w-])-(?=\d)", "$-$", written)
    if (row, column) in table.bold:
        written = rf"\textbf{{{written}}}"
    small = re.sub(r"(?<!e)-", "$-$", latex_text(interval.replace("± ", "±")))
    return rf"{written}\,{{\tiny {small}}}" if interval else written


def _split(table: Table, text: str, column: int) -> tuple[str, str]:
    """A score, and its interval if it has one."""
    match = _SCORE.fullmatch(text) if column >= table.left else None
    return (match["mean"], (match["interval"] or "").strip()) if match else (text, "")


def _width(table: Table, column: int) -> float:
    cells = [_split(table, row[column], column) for row in table.rows]
    cells += [(line, "") for line in table.header[column].split("\n")]
    return _PADDING + max(_LETTER * len(text) + _SMALL_LETTER * len(interval) for text, interval in cells)


def _parts(widths: Sequence[float], repeated: int) -> Iterator[list[int]]:
    part = list(range(repeated))
    for column in range(repeated, len(widths)):
        if len(part) > repeated and sum(widths[each] for each in (*part, column)) > _PAGE:
            yield part
            part = list(range(repeated))
        part.append(column)
    yield part
