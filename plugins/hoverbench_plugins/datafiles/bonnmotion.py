"""BonnMotion's .movements files: plain, 3-D, and the DisasterArea layout."""

from pathlib import Path

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.recording import Recording
from hoverbench_plugins.datafiles.text import fault

_RADIO_ON, _RADIO_OFF = 1, 2


def read_bonnmotion(path: Path, text: str) -> Recording:
    lines = {
        n: line for n, line in enumerate(map(str.strip, text.splitlines()), 1) if line and line[0] != "#"
    }
    if not lines:
        raise hb.InputError(f"{path}: holds no waypoints")
    if all(len(line.split(None, 1)) == 1 for line in lines.values()):
        return _read_disaster_area(path, lines)
    width = 4 if text.lstrip().upper().startswith("#3D") else 3
    nodes = []
    for number, line in lines.items():
        values = _numbers(path, line.split(), [number])
        if len(values) % width:
            raise fault(
                path, number, f"{len(values)} numbers do not make waypoints of {'t x y z'[: 2 * width - 1]}"
            )
        if (np.diff(values[::width]) < 0).any():
            raise fault(
                path, number, "the times run backwards; a file of t x y z must begin with the line #3D"
            )
        nodes.append(values.reshape(-1, width))
    rows, user = np.concatenate(nodes), np.repeat(np.arange(len(nodes)), [len(node) for node in nodes])
    return Recording(user, rows[:, 0], rows[:, 1:3], degrees=False, parked=True)


def _read_disaster_area(path: Path, lines: dict[int, str]) -> Recording:
    """One number a line, in groups of t, x, y and status. A node begins where t is 0."""
    numbers = list(lines)
    values = _numbers(path, list(lines.values()), numbers)
    if len(values) % 4:
        raise fault(path, numbers[-1], "the file ends inside a group of t, x, y and status")
    time_s, x_m, y_m, status = values.reshape(-1, 4).T
    previous_s = np.roll(time_s, 1)
    begins = (time_s == 0) & (previous_s > 0)
    begins[0] = True
    if (bad := ~np.isin(status, (0, _RADIO_ON, _RADIO_OFF)) | (~begins & (time_s < previous_s))).any():
        raise fault(
            path, numbers[4 * bad.argmax()], "expected t (rising from 0), x, y and a status of 0, 1 or 2"
        )
    last_change = np.maximum.accumulate(np.where(begins | (status != 0), np.arange(len(status)), 0))
    radio_on = status[last_change] != _RADIO_OFF
    return Recording(
        begins.cumsum() - 1, time_s, np.stack([x_m, y_m], 1), False, parked=True, radio_on=radio_on
    )


def _numbers(path: Path, words: list[str], line_numbers: list[int]) -> hb.Array:
    """`line_numbers` has one entry for all the words, or one for each."""

    def read(word: str) -> float:
        try:
            return float(word)
        except ValueError:
            return np.nan

    values = np.fromiter(map(read, words), np.float64, len(words))
    if (bad := ~(abs(values) < 1e15)).any():
        first = int(bad.argmax())
        raise fault(
            path, line_numbers[first % len(line_numbers)], f"{words[first]!r:.60} is not a usable number"
        )
    return values
