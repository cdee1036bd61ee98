"""A table as LaTeX that needs no package and fits the page of an ``article``."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

Rows = Sequence[Sequence[str]]

# In points, for the 10 pt article class. A small table is set in \footnotesize, with less padding.
PAGE_WIDTH, PADDING, LINES = 345.0, 12.0, 40
SMALL_SCALE, SMALL_PADDING, SMALL_LINES = 0.85, 6.0, 50
WIDEST_COLUMN = 130.0  # wider text wraps
_BOLD_SCALE = 1.15
_WIDTHS = (
    dict.fromkeys("iljf.,:;|![]'", 3.1)
    | dict.fromkeys("rst()- ", 3.95)
    | dict.fromkeys("0123456789aceogz*/^~", 5.0)
    | dict.fromkeys("bdhknpquvxy_", 5.6)
    | dict.fromkeys("MW", 10.3)
)
_OTHER_WIDTH = 8.35
_NUMBER = r"[<>]?-?(?:[\d,]+(?:\.\d+)?(?:e-?\d+)?|inf)%?"
_ONLY_NUMBERS = re.compile(rf"(?:gap |value )?{_NUMBER}(?: to {_NUMBER}| \({_NUMBER}\))?")
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {letter: f"$\\{n.title() if letter.isupper() else n}$" for letter, n in _GREEK.items()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row these would be read as arguments of the row break before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


def latex_lines(rows: Rows, numeric: Sequence[bool], bold: Sequence[Sequence[bool]]) -> list[str]:
    """``rows`` begin with the headings.

    What is too large for a page is set smaller. If that is not enough, it is cut into several
    ``tabular``s, each with the headings and the columns that name a row.
    """
    widths = [
        [_width(cell) * (_BOLD_SCALE if heavy else 1) for cell, heavy in zip(*pair, strict=True)]
        for pair in zip(rows, bold, strict=True)
    ]
    columns = [max(column) for column in zip(*widths, strict=True)]
    if sum(columns) + PADDING * len(columns) <= PAGE_WIDTH and len(rows) <= LINES:
        cells = _typeset(rows, bold, [False] * len(columns))
        return _tabular(cells, ["r" if right else "l" for right in numeric])

    wraps = [SMALL_SCALE * width > WIDEST_COLUMN for width in columns]
    cells = _typeset(rows, bold, wraps)
    kinds = [
        f"p{{{WIDEST_COLUMN:g}pt}}" if wrap else "r" if right else "l"
        for wrap, right in zip(wraps, numeric, strict=True)
    ]
    room = [min(SMALL_SCALE * width, WIDEST_COLUMN) + SMALL_PADDING for width in columns]
    heights = [math.ceil(SMALL_SCALE * max([1, *row]) / WIDEST_COLUMN * 1.1) for row in widths]
    naming = list(range(2 if list(numeric[:2]) == [True, False] else 1))
    lines = [rf"\begingroup\footnotesize\setlength{{\tabcolsep}}{{{SMALL_PADDING / 2:g}pt}}"]
    for down in _pieces(heights, [0], SMALL_LINES):
        for across in _pieces(room, naming, PAGE_WIDTH):
            piece = [[cells[row][column] for column in across] for row in down]
            tabular = _tabular(piece, [kinds[column] for column in across])
            lines += [r"\noindent", *tabular, r"\par\medskip"]
    return [*lines[:-1], r"\par\endgroup"]


def _pieces(sizes: Sequence[float], repeated: list[int], room: float) -> Iterator[list[int]]:
    """Runs of indices that fit the room, each led by the ``repeated`` ones."""
    piece = list(repeated)
    for index in range(len(repeated), len(sizes)):
        if len(piece) > len(repeated) and sum(sizes[at] for at in (*piece, index)) > room:
            yield piece
            piece = list(repeated)
        piece.append(index)
    yield piece


def _width(cell: str) -> float:
    """A little more than a cell takes at 10 pt."""
    width = sum(_WIDTHS.get(character, _OTHER_WIDTH) for character in cell)
    if _ONLY_NUMBERS.fullmatch(cell):
        width += (
            17 * len(re.findall(r"\de", cell))
            + 4 * cell.count("-")
            + 3 * cell.startswith(("<", ">"))
        )
    return width


def _typeset(rows: Rows, bold: Sequence[Sequence[bool]], wraps: Sequence[bool]) -> list[list[str]]:
    return [
        [_cell(*cell) for cell in zip(row, heavy, wraps, strict=True)]
        for row, heavy in zip(rows, bold, strict=True)
    ]


def _cell(text: str, bold: bool, wraps: bool) -> str:
    if _ONLY_NUMBERS.fullmatch(text):
        text = re.sub(_NUMBER, _number, text)
    elif wraps:  # a formula has no spaces to break at
        pieces = (piece.translate(_ESCAPES) for piece in re.findall(r"\w{1,16}\W?|\W", text))
        text = r"\raggedright\let\\\tabularnewline " + r"\allowbreak{}".join(pieces)
    else:
        text = text.translate(_ESCAPES)
    return rf"\textbf{{\boldmath {text}}}" if bold else text


def _number(match: re.Match[str]) -> str:
    text = re.sub(r"e(-?\d+)", r"\\times10^{\1}", match[0].replace("inf", r"\infty"))
    return "$" + text.replace("%", r"\%").replace(",", "{,}") + "$"


def _tabular(cells: Rows, kinds: Sequence[str]) -> list[str]:
    lines = [" & ".join(row) + r" \\" for row in cells]
    begin, end = rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\end{tabular}"
    return [begin, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", end]
