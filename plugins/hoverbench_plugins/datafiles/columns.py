"""Finding the columns of a table by their usual names, and reading positions from them."""

import re
from typing import Literal

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placed
from hoverbench_plugins.datafiles.table import Table, plain

_OWNER = r"(?:(?:person|vehicle|container|node|user|pos|position|gps|timestep)_?)?"
_USUAL = {
    "x": rf"{_OWNER}(?:x|east|easting)(?:_(?:m|metres|meters|coord|pos))?",
    "y": rf"{_OWNER}(?:y|north|northing)(?:_(?:m|metres|meters|coord|pos))?",
    "lat": rf"{_OWNER}(?:lat|latitude)(?:_(?:deg|degrees))?",
    "lon": rf"{_OWNER}(?:lon|lng|long|longitude)(?:_(?:deg|degrees))?",
    "id": r"id|(?:node|user|ue|person|vehicle|container|device|track|unit|agent|rescuer)"
    r"(?:_?(?:id|name))?|name",
    "time": rf"{_OWNER}(?:t|time|time_?stamp|date_?time|seconds|secs?)"
    r"(?:_(?:s|sec|seconds|ms|min|minutes|h|hours|utc))?",
    "date": r"(?:utc_|local_)?date",
}
_NO_VALUE, _ZERO, _NEAR_ZERO = r"|nan|n/a|null|none|-", r"-?0+(?:[.,]0*)?", r"-?0+(?:[.,]\d*)?"
Role = Literal["id", "time", "date", "x", "y", "lat", "lon"]


def candidates(names: list[str], role: Role, options: Placed) -> list[str]:
    if given := options.columns.get(role):
        return [name for name in names if name == plain(given)]
    return [name for name in names if re.fullmatch(_USUAL[role], name)]


def find(table: Table, role: Role, options: Placed) -> str | None:
    if given := options.columns.get(role):
        return given
    found = list(dict.fromkeys(candidates(table.names, role, options)))
    if len(found) > 1 and role == "id":
        found = [name for name in found if not name.endswith("name")] or found
    if len(found) > 1:
        raise hb.InputError(
            f"{table.path}: the {role} could be {' or '.join(found)}; set columns: {{{role}: NAME}}"
        )
    return found[0] if found else None


def position_roles(names: list[str], options: Placed) -> tuple[Role, Role] | None:
    """Of a table that has both, metres are taken unless the options speak of degrees."""
    pairs: list[tuple[Role, Role]] = [("x", "y"), ("lon", "lat")]
    if options.units == "degrees" or options.origin or options.columns.keys() & {"lat", "lon"}:
        pairs.reverse()
    return next((pair for pair in pairs if all(candidates(names, role, options) for role in pair)), None)


def _skip_rows_without_a_fix(table: Table, names: list[str], degrees: bool) -> None:
    """A logger without a fix leaves both coordinates empty, or writes latitude and longitude as 0."""
    first, second = (table.column(name).str.lower() for name in names)
    lost = first.str.fullmatch(_NO_VALUE) & second.str.fullmatch(_NO_VALUE)
    if degrees and not (first.str.fullmatch(_NEAR_ZERO) & second.str.fullmatch(_NEAR_ZERO))[~lost].all():
        lost |= first.str.fullmatch(_ZERO) & second.str.fullmatch(_ZERO)
    if lost.all():
        raise hb.InputError(f"{table.path}: no row has a position")
    if lost.any():
        hb.notify(
            f"{table.path}: skipped {lost.sum():,} of its rows for having no fix, the first on line "
            f"{lost.idxmax()}"
        )
        table.frame = table.frame[~lost]


def read_positions(table: Table, options: Placed, other_numbers: list[str]) -> tuple[hb.Array, bool | None]:
    """(rows, 2) as x, y or longitude, latitude; and True if the columns' names say degrees."""
    roles = position_roles(table.names, options) or ("x", "y")
    names = [find(table, role, options) or role for role in roles]
    _skip_rows_without_a_fix(table, names, roles[0] == "lon")
    table.settle_decimal_mark(names + other_numbers, options.decimal)
    points = np.stack([table.numbers(name) for name in names], axis=1)
    if roles[0] == "x":
        return points, False if names[0].endswith("_m") else None
    for axis, (sides, limit) in enumerate([("ew", 360), ("ns", 90)]):
        table.refuse(table.column(names[axis]), abs(points[:, axis]) > limit, f"is beyond {limit} degrees")
        for name in {"_".join(sides), sides} & set(table.names):
            letters = table.column(name).str.lower().str[:1]
            table.refuse(
                table.column(name), ~letters.isin(list(sides)), f"is not {' or '.join(sides.upper())}"
            )
            points[:, axis] = np.where(letters == sides[1], -abs(points[:, axis]), points[:, axis])
    return points, True
