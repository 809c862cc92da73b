"""Tables of text for a terminal, Markdown, LaTeX or a spreadsheet. Users' text stays text in each."""

import csv
import io
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}
_NUMBERS, _SHORT_WORD = re.compile(r"[-\d. ±]*"), 10
terminal_width: int | None = None  # set by the command line, if results go to a terminal
Cells = Sequence[Sequence[str]]  # the first line is the header


def one_line(text: str) -> str:
    """Also keeps control characters away from the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def text_table(cells: Cells, wrap: int | None = None) -> str:
    """With `wrap`, a long cell takes several lines. So it does where the table would not fit a terminal."""
    lines: list[Sequence[str]] = []
    widths = _fitted_widths(cells, wrap)
    for line in cells:
        texts = zip(map(one_line, line), widths, strict=True)
        pieces = [textwrap.wrap(text, width) if len(text) > width else [text] for text, width in texts]
        lines += zip_longest(*pieces, fillvalue="")
    columns = []
    for k, column in enumerate(zip(*lines, strict=True)):
        numeric = k and all(_NUMBERS.fullmatch(cell) for cell in column[1:])
        width = max(map(len, column))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in column])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _fitted_widths(cells: Cells, wrap: int | None) -> list[int]:
    """The widest column gives way first, but none below its longest number or a short word."""
    columns = list(zip(*cells, strict=True))
    widths = [min(max(len(one_line(cell)) for cell in column), wrap or sys.maxsize) for column in columns]
    least = [
        max([_SHORT_WORD, *(len(cell) for cell in column if _NUMBERS.fullmatch(cell))]) for column in columns
    ]
    while terminal_width and sum(widths) + 2 * (len(widths) - 1) > terminal_width:
        widest = max(range(len(widths)), key=lambda k: widths[k] if widths[k] > least[k] else 0)
        if widths[widest] <= least[widest]:
            break
        widths[widest] -= 1
    return widths


def markdown_text(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(cells: Cells) -> str:
    lines = [f"| {' | '.join(map(markdown_text, line))} |" for line in cells]
    return "\n".join([lines[0], "|---" * len(cells[0]) + "|", *lines[1:]])


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def csv_table(records: Iterable[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """Spreadsheets run text that starts like a formula."""
        formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
        return f"'{value}" if formula else value

    rows, out = [{key: inert(value) for key, value in record.items()} for record in records], io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().rstrip("\n")
