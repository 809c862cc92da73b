"""Traces in CSV: one row for each user and time."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import hoverbench as hb
from hoverbench_plugins.datafiles import columns, times
from hoverbench_plugins.datafiles.geography import wrap_degrees
from hoverbench_plugins.datafiles.options import TraceOptions
from hoverbench_plugins.datafiles.recording import Recording, number_users
from hoverbench_plugins.datafiles.table import Table, plain

# BonnMotion's CSV may have no header: a whole number, then time, x and y with decimal points.
HEADERLESS = re.compile(r"\s*\d+(?: +-?\d+\.\d+(?:E-?\d+)?){3} *[\r\n]")
_NO_NAME = r"|nan|n/a|null|-?inf(inity)?|#.*[!?]|#n/a"  # what spreadsheets leave in place of a value
_PACKED_CLOCK = r"[0-2]?\d[0-5]\d[0-5]\d(?:\.\d+)?"
_SAME_PLACE_M, _DEGREE_M = 50, 111_000


def read_csv(path: Path, text: str, options: TraceOptions) -> Recording:
    def is_header(names: list[str]) -> bool:
        timed = columns.candidates(names, "time", options) or columns.candidates(names, "date", options)
        return bool(timed and columns.position_roles(names, options))

    expected = (
        "a time, and x and y or lat and lon (name others with columns: {id: ..., time: ..., x: ..., y: ...})"
    )
    table = Table(path, text, is_header, expected, "node time x y" if HEADERLESS.match(text) else "")
    clock, date, name = (columns.find(table, role, options) for role in ("time", "date", "id"))
    cells = table.column(clock or date or "")
    numeric = not options.time_format and times.looks_numeric(cells)
    points, degrees = columns.read_positions(table, options, [str(cells.name)] if numeric else [])
    cells = table.column(str(cells.name))  # less the rows without a fix
    if numeric:
        if date and table.column(date).nunique() > 1 and table.numbers(str(cells.name)).max() < 1e8:
            table.refuse(cells, np.ones(1, bool), "is a number beside changing dates; set time_format")
        time_s = times.scale_numbers(table.numbers(str(cells.name)), plain(str(cells.name)))
        if date and time_s.max() >= 10_000 and cells.str.fullmatch(_PACKED_CLOCK).all():
            table.refuse(
                cells,
                np.ones(1, bool),
                'may be HHMMSS; set time_format: "%Y-%m-%d %H%M%S", or drop the dates',
            )
        if 30_000 < time_s.min() < time_s.max() < min(70_000, time_s.min() + 1):
            table.refuse(
                cells, np.ones(1, bool), "looks like a spreadsheet's day number; format the column as dates"
            )
    else:
        if clock and date and not re.search(r"\d[-/.]\w+[-/.]\d", cells.iloc[0]):
            cells = (table.column(date) + " " + cells).rename(f"{date} and {clock}")
        time_s = times.parse_times(cells, options.time_format, table.refuse)
    user = _users(table, table.column(name)) if name else np.zeros(len(time_s), np.int64)
    # Sorting by position too makes rows of one time independent of their order in the file.
    order = np.lexsort((points[:, 1], points[:, 0], time_s, user))
    user, time_s, points = user[order], time_s[order], points[order]
    moves = np.diff(points, axis=0)
    apart_m = abs(wrap_degrees(moves) * _DEGREE_M if degrees else moves).max(1)
    clash = (np.diff(user) == 0) & (np.diff(time_s) == 0) & (apart_m > _SAME_PLACE_M)
    hint = "are the times cut short?" if name else "if there are several users, set columns: {id: NAME}"
    table.refuse(cells.iloc[order[1:]], clash, f"finds one user in two places; {hint}")
    if not name:
        _refuse_hidden_users(table, time_s, apart_m, cells.iloc[order[1:]], hint)
    elif len(user) > 2 and user[-1] + 1 == len(user):
        raise hb.InputError(
            f"{path}: '{name}' differs in every row, so it names no users; remove it, or set columns"
        )
    return Recording(user, time_s, points, degrees)


def _users(table: Table, cells: "pd.Series[str]") -> hb.Array:
    """Each row's user. A slip in one cell must not quietly make a user of its own."""
    codes, distinct = pd.factorize(cells)
    merged, names = pd.factorize(pd.Series(distinct).str.normalize("NFKC"))
    codes, loose = merged[codes], pd.Series(names).str.casefold().str.rstrip(".")
    table.refuse(cells, loose.str.fullmatch(_NO_NAME).to_numpy()[codes], "names no user")
    twins = loose.duplicated().to_numpy()[codes]
    table.refuse(
        cells,
        twins,
        "differs from another user's name only in case or a full stop; spell them alike or apart",
    )
    return number_users(list(names))[codes]


def _refuse_hidden_users(
    table: Table, time_s: hb.Array, apart_m: hb.Array, cells: "pd.Series[str]", hint: str
) -> None:
    """Several users read as one show as a track that keeps leaping between them."""
    leaps = apart_m > _SAME_PLACE_M + 100 * np.diff(time_s)
    if leaps.sum() > len(leaps) / 4:
        table.refuse(cells, leaps, f"is reached at over 100 m/s; {hint}")
