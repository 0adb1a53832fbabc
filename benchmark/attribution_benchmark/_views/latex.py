"""A table as LaTeX that fits a two-column page. It needs the packages booktabs and graphicx."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import product

from .._base.text import printable
from .table import Cell, Number, Place, PValue, Score, Table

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
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{GREEK SMALL LETTER FINAL SIGMA}": r"$\varsigma$",
    "\N{GREEK SMALL LETTER OMICRON}": "$o$",
    "\N{GREEK SMALL LETTER EPSILON}": r"$\varepsilon$",
    "\N{GREEK LUNATE EPSILON SYMBOL}": r"$\epsilon$",
    "\N{GREEK SMALL LETTER PHI}": r"$\varphi$",
    "\N{GREEK PHI SYMBOL}": r"$\phi$",
    "\N{GREEK THETA SYMBOL}": r"$\vartheta$",
    "\N{GREEK PI SYMBOL}": r"$\varpi$",
    "\N{GREEK RHO SYMBOL}": r"$\varrho$",
    "\N{MINUS SIGN}": "$-$",
    "∇": r"$\nabla$",
    "∂": r"$\partial$",
    "∞": r"$\infty$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "ℓ": r"$\ell$",
    "⊙": r"$\odot$",
}
_IN_EVERY_FONT = "ßæÆøØœŒłŁ¹²³°·§†→…–—‘’“”"
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}
_CODE_POINT = re.compile(r"\{\[\}U\+([0-9A-F]{4,6})\{\]\}")
_NEEDS = r"% Needs \usepackage{booktabs,graphicx}"
# Widths in points, at \footnotesize. They are those of the narrowest usual styles.
_COLUMN = 225
_PAGE = 470
_LETTER = 4.3
_SMALL_LETTER = 3.0
_PADDING = 8

_LEAST_SCALE = 0.8
_MOST_ROWS = 38  # which leaves room on the page for a long caption


def as_latex(table: Table) -> str:
    """Return a table as LaTeX.

    One that is wider than a column spans the page, and one too wide or too long for the page is split.
    """
    widths = [_width(table, column) for column in range(len(table.header))]
    title = f"{table.title}." if table.title else ""
    caption = " ".join([title, *table.notes_with_bold]).strip()
    floats = []
    for columns, rows in product(_parts(table, widths), _stretches(len(table.rows))):
        wide = sum(widths[column] for column in columns) > _COLUMN
        floats.append(_float(table, columns, rows, caption, wide=wide))
        caption = f"{table.title}, continued."
    return f"{_NEEDS}\n" + "\n\n".join(floats)


def latex_text(text: str) -> str:
    """Escape text for LaTeX.

    What pdflatex has no glyph for is given by its code point, so that one name cannot break a table.
    """
    composed = unicodedata.normalize("NFC", printable(text))
    escaped = "".join(map(_character, composed))
    return re.sub("-(?=-)", "-{}", escaped)  # LaTeX would join two hyphens into a dash


def glyph_warning(latex: str) -> str | None:
    """Return a warning if `latex_text` had to give some characters by their code points."""
    codes = dict.fromkeys(_CODE_POINT.findall(latex))
    if not codes:
        return None
    characters = ", ".join(f"{chr(int(code, 16))} (U+{code})" for code in codes)
    return f"pdflatex has no glyph for {characters}, so the table prints the code point. Rename the method, or edit it."


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii() or character in _IN_EVERY_FONT:
        return character
    kind, *codes = unicodedata.decomposition(character).split() or [""]
    if kind in _SCRIPTS:
        plain = "".join(_character(chr(int(code, 16))) for code in codes)
        return f"{_SCRIPTS[kind]}{{{plain}}}"
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, ""))
    if greek and not accent and "Α" <= letter <= "ω":
        name = greek[2].replace("LAMDA", "LAMBDA")  # Unicode's spelling is not LaTeX's
        command = name.lower() if greek[1] == "SMALL" else name.title()
        return _LIKE_LATIN.get(letter, f"$\\{command}$")
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _float(table: Table, columns: Sequence[int], rows: range, caption: str, *, wide: bool) -> str:
    def line(cells: Iterator[str]) -> str:
        return " & ".join(cells) + r" \\"

    titles = dict(table.group_titles)
    if table.rule_before is not None:
        titles[table.rule_before] = "Controls"
    lines: list[str] = []
    for row in rows:
        if lines and (row in titles or row in table.group_starts):
            lines.append(r"\midrule")
        if row in titles:
            lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{latex_text(titles[row])}}}}} \\")
        lines.append(line(_cell(table.cells[row][column]) for column in columns))
    kind = "table*" if wide else "table"
    alignment = "".join(_alignment(table, column) for column in columns)
    return "\n".join(
        [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{latex_text(caption)}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line(_heading(table.header[column]) for column in columns),
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{kind}}}",
        ]
    )


def _alignment(table: Table, column: int) -> str:
    if table.wrap_at:
        return f"p{{{_LETTER * table.wrap_at[column]:.0f}pt}}"
    return "l" if column < table.left else "r"


def _heading(text: str) -> str:
    lines = [latex_text(line) for line in text.split("\n")]
    if len(lines) == 1:
        return lines[0]
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _cell(cell: Cell) -> str:
    written, small = map(latex_text, cell.pieces)
    if isinstance(cell.value, Score | Number):
        written, small = written.replace("-", "$-$"), small.replace("-", "$-$")
    elif isinstance(cell.value, Place | None):
        written = written.replace("-", "--")
    if cell.bold:
        written = rf"\textbf{{{written}}}"
    return rf"{written}\,{{\tiny {small}}}" if small else written


def _width(table: Table, column: int) -> float:
    if table.wrap_at:
        return _PADDING + _LETTER * table.wrap_at[column]
    pieces = [row[column].pieces for row in table.cells]
    pieces += [(line, "") for line in table.header[column].split("\n")]
    return _PADDING + max(_LETTER * len(text) + _SMALL_LETTER * len(small) for text, small in pieces)


def _stretches(rows: int) -> list[range]:
    """Split the rows evenly into ranges that each fit a page."""
    count = math.ceil(rows / _MOST_ROWS) or 1
    return [range(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def _parts(table: Table, widths: Sequence[float]) -> Iterator[list[int]]:
    """Split the columns into parts that each fit the page's width.

    Each part repeats the columns of words. A column of ranks or of p-values stays with the one before it.
    """
    groups: list[list[int]] = []
    for column in range(table.left, len(widths)):
        if groups and any(isinstance(row[column].value, Place | PValue) for row in table.cells):
            groups[-1].append(column)
        else:
            groups.append([column])
    part = list(range(table.left))
    for group in groups:
        width = sum(widths[column] for column in (*part, *group))
        if len(part) > table.left and _LEAST_SCALE * width > _PAGE:
            yield part
            part = list(range(table.left))
        part += group
    yield part
