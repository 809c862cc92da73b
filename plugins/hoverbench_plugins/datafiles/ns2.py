"""ns-2 movement files, matched line by line. The Tcl is never evaluated."""

import math
import re
from array import array
from pathlib import Path

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.recording import Recording
from hoverbench_plugins.datafiles.text import fault

_NUMBER = r"([-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_COMMAND = re.compile(
    rf"""\s*(?:\$ns_\s+at\s+{_NUMBER}\s+"\s*)?\\?\$node_\(([0-9]{{1,9}})\)\s+
    (?:setdest\s+{_NUMBER}\s+{_NUMBER}\s+{_NUMBER}(\s+{_NUMBER})? | set\s+([XYZ])_\s+{_NUMBER})
    [\s";]*(?:\#.*)?""",
    re.VERBOSE,
)
_IGNORED = re.compile(r"""\s*(?:$|#|set\s|\$god_|\$ns_\s+at\s+\S+\s+"\s*\$god_)""")
_SETDEST, _SET_X, _SET_Y = range(3)


def read_ns2(path: Path, text: str) -> Recording:
    flat = array("d")  # node, time, kind and three values
    for number, line in enumerate(text.splitlines(), 1):
        found = _COMMAND.fullmatch(line)
        if found is None:
            if _IGNORED.match(line):
                continue
            raise fault(path, number, f"not an ns-2 movement command: {line.strip()!r:.100}")
        at, node, x, y, speed, status, _, axis, value = found.groups()
        if status:
            raise fault(
                path, number, "BonnMotion's DisasterArea export has wrong times; use its .movements.gz file"
            )
        if axis == "Z" and at:
            continue  # a change of height does not interrupt a leg
        values = (
            (_SET_X + "XYZ".index(axis), float(value), 0, 0)
            if axis
            else (_SETDEST, float(x), float(y), float(speed))
        )
        # A start position applies before any command, wherever it stands in the file.
        time_s = float(at) if at else -1.0 if axis else 0.0
        if (at and time_s < 0) or float(speed or 0) < 0 or not abs(time_s) + sum(map(abs, values)) < 1e15:
            raise fault(path, number, "a time or speed is negative, or a number is too large")
        flat.extend((int(node), time_s, *values))
    if not flat:
        raise hb.InputError(f"{path}: holds no $node_ commands")
    commands = np.frombuffer(flat).reshape(-1, 6)
    commands = commands[np.lexsort((commands[:, 1], commands[:, 0]))]
    commands[:, 0] = np.unique(commands[:, 0], return_inverse=True)[1]
    rows = _play(commands)
    return Recording(rows[:, 0].astype(np.int64), rows[:, 1].clip(0), rows[:, 2:], degrees=False, parked=True)


@hb.kernel
def _play(commands: hb.Array) -> hb.Array:
    """Commands in order of node and time become waypoints (node, t, x, y)."""
    rows, x, y = [], 0.0, 0.0
    for k in range(len(commands)):
        node, time_s, kind, first, second, speed_mps = commands[k]
        if k == 0 or commands[k - 1, 0] != node:
            x = y = 0.0
        rows.append((node, time_s, x, y))
        next_s = commands[k + 1, 1] if k + 1 < len(commands) and commands[k + 1, 0] == node else np.inf
        length_m = math.hypot(first - x, second - y)
        if kind != _SETDEST:
            x, y = first if kind == _SET_X else x, first if kind == _SET_Y else y
            rows.append((node, time_s, x, y))
        elif speed_mps > 1e-12 and length_m > 0:
            # The next command interrupts the leg wherever the node has got to.
            done = min(1.0, (next_s - time_s) * speed_mps / length_m)
            x, y = x + done * (first - x), y + done * (second - y)
            rows.append((node, min(next_s, time_s + length_m / speed_mps), x, y))
    return np.array(rows)
