"""A CSV file as spreadsheets and loggers save it: any separator, a title, empty rows, decimal commas."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

import hoverbench as hb
from hoverbench_plugins.datafiles.text import fault

_SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN = 100  # lines
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:MARK\d{3})+"


def plain(name: str) -> str:
    """`Time (s)`, `time_s` and `TIME S` are one name."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


class Table:
    """Cells as text. `frame` has the file's line numbers as its index."""

    def __init__(
        self, path: Path, text: str, is_header: Callable[[list[str]], bool], expected: str, header: str = ""
    ) -> None:
        """`header` stands in for a first line that the file lacks."""
        self.path, self.decimal = path, ""
        lines = io.StringIO(f"{header}\n{text}", newline=None)
        for number, line in enumerate(islice(lines, _HEADER_WITHIN)):
            for separator in _SEPARATORS if len(line) < 100_000 else ():
                cells = (
                    line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])
                )
                names = [plain(cell) for cell in cells]
                if is_header(names):
                    self.names, self.separator = names, separator
                    self.frame = self._read_rows(lines, number)
                    return
        first = next((line for line in text[:1000].splitlines() if line.strip()), "")
        raise hb.InputError(f"{path}: found no header row with {expected}. The file begins {first!r:.120}")

    def _read_rows(self, lines: io.StringIO, header_line: int) -> pd.DataFrame:
        width = len(self.names) + 1  # one spare, which shows whether a row has too many cells
        try:
            raw = pd.read_csv(
                # A first row of full width, or pandas would take it from the data.
                io.StringIO(self.separator.join("-" * width) + "\n" + lines.read()),
                sep=r"\s+" if self.separator == " " else self.separator,
                header=None,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            found = re.search(r"(?:line|row) (\d+)", str(error))
            cause = "more cells than the header has, or a quote that never closes"
            raise fault(self.path, header_line + int(found[1] if found else 2) - 1, cause) from None
        raw.index += header_line
        frame: pd.DataFrame = raw.iloc[1:].fillna("").apply(lambda column: column.str.strip())
        frame = frame[(frame != "").any(axis=1)]
        if len(frame) and frame.iloc[-1].str.fullmatch(r"(?i)(grand )?(totals?|sum):?").any():
            frame = frame.iloc[:-1]
        if (spare := frame[width - 1] != "").any():
            raise fault(
                self.path,
                frame.index[int(spare.argmax())],
                "more cells than the header has; is a comma inside a number?",
            )
        if frame.empty:
            raise hb.InputError(f"{self.path}: there are no rows under the header")
        return frame

    def column(self, name: str) -> "pd.Series[str]":
        if plain(name) not in self.names:
            raise hb.InputError(
                f"{self.path}: there is no column '{name}'; {hb.suggest(name, filter(None, self.names))}"
            )
        if self.names.count(plain(name)) > 1:
            raise hb.InputError(f"{self.path}: two columns are called '{name}'; rename one")
        return self.frame[self.names.index(plain(name))].rename(name)

    def refuse(self, cells: "pd.Series[str]", bad: "hb.Array | pd.Series[bool]", cause: str) -> None:
        if bad.any():
            row = int(np.argmax(np.asarray(bad)))
            raise fault(self.path, cells.index[row], f"{cells.name}: {cells.iloc[row]!r:.60} {cause}")

    def settle_decimal_mark(self, names: list[str], given: str | None) -> None:
        """One mark for the whole file, from the first cell in these columns that can be read only one way."""
        cells = pd.concat([self.column(name) for name in names]).rename(", ".join(names))
        marked = {mark: cells[cells.str.contains(mark, regex=False)] for mark in ".,"}
        sure = [m for m, found in marked.items() if not found.str.fullmatch(_grouped(m)).all()]
        both = marked["."][marked["."].str.contains(",", regex=False)]
        if given:
            self.decimal = given
        elif len(both):
            self.decimal = max(".,", key=both.iloc[0].rfind)
        elif sure:
            self.decimal = sure[0]
        elif len(marked[","]) or (len(marked["."]) and self.separator == ";"):
            doubtful = marked[","] if len(marked[","]) else marked["."]
            cause = 'may have a decimal mark or a thousands separator; set decimal: "." or decimal: ","'
            self.refuse(doubtful, np.ones(1, bool), cause)
        else:
            self.decimal = "."

    def numbers(self, name: str) -> hb.Array:
        cells = self.column(name)
        cleaned, thousands = cells.str.replace("\N{MINUS SIGN}", "-"), "," if self.decimal == "." else "."
        grouping = f"[{thousands}' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
        grouped = cleaned.str.fullmatch(_GROUPED.replace("MARK", grouping) + f"(?:[{self.decimal}]\\d*)?")
        if grouped.any():
            cleaned = cleaned.mask(grouped, cleaned.str.replace(grouping, "", regex=True))
        numeric = cleaned.str.fullmatch(
            rf"[-+]?(?:[0-9]+[{self.decimal}]?[0-9]*|[{self.decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
        )
        self.refuse(
            cells,
            ~numeric,
            "is not a number with a decimal comma" if self.decimal == "," else "is not a number",
        )
        values = cleaned.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(np.float64)
        self.refuse(cells, ~(abs(values) < 1e30), "is too large")
        return values


def _grouped(mark: str) -> str:
    return _GROUPED.replace("MARK", f"[{mark}]")
