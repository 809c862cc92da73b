"""Any trace file as a recording. The format is told from the content, as ns-2 has no file ending."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.bonnmotion import read_bonnmotion
from hoverbench_plugins.datafiles.csv_trace import HEADERLESS, read_csv
from hoverbench_plugins.datafiles.ns2 import read_ns2
from hoverbench_plugins.datafiles.options import TraceOptions
from hoverbench_plugins.datafiles.recording import Recording
from hoverbench_plugins.datafiles.text import TRACE_FORMATS, decode
from hoverbench_plugins.datafiles.xml_traces import UntimedError, read_fcd, read_gpx

_XML_KINDS = {"kml": "a KML map", "TrainingCenterDatabase": "a Garmin TCX file"}


def read_traces(options: TraceOptions) -> Recording:
    """All files as one recording, in order, with times from 0. Each file brings users of its own."""
    hb.limits.enforce(
        "the size of the files in bytes", sum(p.stat().st_size for p in options.path), hb.limits.DATA_BYTES
    )
    parts = list(_read_all(options))
    if len({(part.parked, bool(part.degrees)) for part in parts}) > 1:
        raise hb.InputError("the files mix formats or units; give files of one kind, as in tracks/*.gpx")
    firsts = np.cumsum([0] + [part.users for part in parts])
    user = np.concatenate([part.user + first for part, first in zip(parts, firsts, strict=False)])
    time_s = np.concatenate([part.time_s for part in parts])
    if options.align_starts:
        starts_s = np.full(firsts[-1], np.inf)
        np.minimum.at(starts_s, user, time_s)
        time_s -= starts_s[user]
    elif not parts[0].parked:  # simulators' files count from the start of their simulation
        time_s -= time_s.min()
    radio_on = np.concatenate(
        [np.ones(len(p.user), bool) if p.radio_on is None else p.radio_on for p in parts]
    )
    points = np.concatenate([part.points for part in parts])
    return Recording(user, time_s, points, parts[0].degrees, parts[0].parked, radio_on).in_order()


def _read_all(options: TraceOptions) -> Iterator[Recording]:
    """A planned route among the logs has no times, and is left out."""
    untimed = []
    for path in options.path:
        try:
            yield _read(path, options)
        except UntimedError as error:
            untimed.append(error)
    if len(untimed) == len(options.path):
        raise untimed[0]
    for cause in untimed:
        hb.notify(f"left out {cause}")


def _read(path: Path, options: TraceOptions) -> Recording:
    data = hb.read_bytes(path)
    kind = options.format or _recognise(path, data)
    if kind in ("gpx", "fcd"):
        return read_gpx(path, data) if kind == "gpx" else read_fcd(path, data)
    text = decode(path, data)
    if kind == "csv":
        return read_csv(path, text, options)
    return read_ns2(path, text) if kind == "ns2" else read_bonnmotion(path, text)


def _recognise(path: Path, data: bytes) -> str:
    head = decode(path, data[:65_536])
    if head.lstrip().startswith("<"):
        root = re.search(r"<(gpx|fcd)[\s>-]", re.sub(r"(?s)<!--.*?(?:-->|$)", "", head))
        if root is None:
            tag = re.search(r"<(?:\w+:)?([A-Za-z][\w-]*)", head)
            kind = _XML_KINDS.get(tag[1], f"XML of the kind <{tag[1]:.40}>") if tag else "XML"
            raise hb.InputError(f"{path}: this is {kind}; {TRACE_FORMATS}")
        return root[1]
    if re.match(r'\s*\[?\s*\{\s*"', head):
        raise hb.InputError(f"{path}: this is JSON or GeoJSON; {TRACE_FORMATS}")
    if re.match(r"\$G[A-Z]{4},", head):
        raise hb.InputError(f"{path}: this is an NMEA log; {TRACE_FORMATS}")
    if b"$node_(" in data:
        return "ns2"
    first = next((line for line in map(str.strip, head.splitlines()) if line and line[0] != "#"), "")
    numbers_only = re.fullmatch(r"[-+.\deE\s]+", first) and not HEADERLESS.match(head)
    return (
        "bonnmotion"
        if ".movements" in path.name or (numbers_only and ".csv" not in path.name.lower())
        else "csv"
    )
