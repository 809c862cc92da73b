"""GPX tracks and SUMO's floating car data, streamed through expat."""

import re
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np
import pandas as pd

import hoverbench as hb
from hoverbench_plugins.datafiles.recording import Recording, number_users
from hoverbench_plugins.datafiles.text import fault
from hoverbench_plugins.datafiles.times import parse_times

_MOVERS = frozenset(("vehicle", "person", "container"))


class UntimedError(hb.InputError):
    """A GPX file that records no movement."""


def _parse(path: Path, parser: Any, data: bytes, start: Callable[[str, dict[str, str]], None]) -> None:
    def no_entities(*_: object) -> None:
        raise fault(path, parser.CurrentLineNumber, "XML entity declarations are not supported")

    parser.StartElementHandler, parser.EntityDeclHandler, parser.buffer_text = start, no_entities, True
    try:
        parser.Parse(data.lstrip(b" \t\r\n"), True)
    except expat.ExpatError as error:
        raise fault(path, error.lineno, f"not valid XML: {expat.errors.messages[error.code]}") from None
    except KeyError as error:
        raise fault(path, parser.CurrentLineNumber, f"the attribute {error} is missing") from None
    except (ValueError, LookupError) as error:
        raise fault(path, parser.CurrentLineNumber, str(error)) from None


def read_fcd(path: Path, data: bytes) -> Recording:
    flat, time_s = array("d"), np.nan
    names: dict[tuple[str, str], int] = {}  # SUMO numbers vehicles and people alike from 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal time_s
        if tag in _MOVERS:
            user = names.setdefault((attributes["id"], tag), len(names))
            x = float(attributes["x"])
            y = float(attributes["y"])
            if not abs(x) + abs(y) + abs(time_s) < 1e15:
                raise ValueError("a position needs finite numbers, inside a <timestep>")
            flat.extend((user, time_s, x, y))
        elif tag == "timestep":
            parts = reversed(attributes["time"].split(":"))
            time_s = sum(
                float(part) * unit_s for part, unit_s in zip(parts, (1, 60, 3600, 86_400), strict=False)
            )

    _parse(path, expat.ParserCreate(), data, start)
    if not flat:
        raise hb.InputError(f"{path}: holds no <vehicle>, <person> or <container> positions")
    rows = np.frombuffer(flat).reshape(-1, 4)
    # Only the comment at the top says that x and y are longitude and latitude.
    geographic = re.search(rb'<fcd-output\.geo value="(?:true|1)"', data[:65_536]) is not None
    numbers = number_users([name for name, _ in names])
    return Recording(numbers[rows[:, 0].astype(int)], rows[:, 1], rows[:, 2:], geographic or None)


def read_gpx(path: Path, data: bytes) -> Recording:
    """Each track with times is one user. It is inactive between its segments, where the receiver was off."""
    parser, flat, track, in_point = expat.ParserCreate(), array("d"), 0, False
    stamps: list[str] = []
    segment_starts: list[int] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal track, in_point
        if tag == "trkpt":
            lon, lat, in_point = float(attributes["lon"]), float(attributes["lat"]), True
            if not (abs(lon) <= 360 and abs(lat) <= 90):
                raise ValueError(f"lat {lat} and lon {lon} are not a place on Earth")
            flat.extend((track, parser.CurrentLineNumber, lon, lat))
            stamps.append("")
        elif tag == "time" and in_point and not stamps[-1]:
            parser.CharacterDataHandler = add_text
        elif tag == "trkseg":
            segment_starts.append(len(stamps))
        elif tag == "trk":
            track += 1

    def add_text(text: str) -> None:
        stamps[-1] += text.strip()

    def end(tag: str) -> None:
        nonlocal in_point
        parser.CharacterDataHandler, in_point = None, in_point and tag != "trkpt"

    def refuse(cells: "pd.Series[str]", bad: hb.Array, cause: str) -> None:
        if bad.any():
            raise fault(
                path,
                cells.index[int(bad.argmax())],
                f"{cells.iloc[bad.argmax()]!r:.60} is not an ISO 8601 time",
            )

    parser.EndElementHandler = end
    _parse(path, parser, data, start)
    if not stamps:
        raise UntimedError(f"{path}: holds no track points; waypoints and routes are not movement")
    rows = np.frombuffer(flat).reshape(-1, 4)
    tracks, lines, points = rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2:]
    cells = pd.Series(stamps, lines, dtype=str)
    timed = (cells != "").to_numpy()
    has_fix = points.any(1) | (abs(points).max() <= 1)
    kept = timed & has_fix & (np.bincount(tracks, timed) >= np.bincount(tracks) / 2)[tracks]
    if not kept.any():
        raise UntimedError(
            f"{path}: only {timed.sum()} of {len(timed)} track points have a time; export it with times"
        )
    for count, cause in [
        ((~kept & has_fix).sum(), "no time, or in a track with few times"),
        ((~has_fix).sum(), "no fix"),
    ]:
        if count:
            hb.notify(f"{path}: skipped {count:,} track points with {cause}")
    segment = np.searchsorted(segment_starts, np.flatnonzero(kept), "right")
    goes_on = np.diff(segment, append=-1) == 0
    user = np.unique(tracks[kept], return_inverse=True)[1]
    return Recording(
        user, parse_times(cells[kept], "ISO8601", refuse), points[kept], degrees=True, radio_on=goes_on
    )
