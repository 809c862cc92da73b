"""What every reader shares: decoding, caching, and errors that name the line."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import hoverbench as hb

Result = TypeVar("Result")
TRACE_FORMATS = "a trace must be CSV, GPX, SUMO FCD, ns-2 or BonnMotion"


def decode(path: Path, data: bytes) -> str:
    """Bytes that are not UTF-8 can only be in names, which stay distinct when escaped."""
    if kind := hb.binary_kind(data):
        advice = "save its sheet as CSV" if "workbook" in kind else TRACE_FORMATS
        raise hb.InputError(f"{path}: this is {kind}; {advice}")
    text = data.decode("utf-8-sig", "backslashreplace")
    if "\0" in text[:2000:2] and "\0" in text[1:2000:2] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise hb.InputError(f"{path}: this is a binary file of a kind that cannot be read")
    if "\0" in text:
        raise hb.InputError(
            f"{path}: not plain UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
        )
    return text


def fault(path: Path, line: int, cause: str) -> hb.InputError:
    return hb.InputError(f"{path}, line {line}: {cause}")


def cached(read: Callable[[], Result], paths: Sequence[Path], *inputs: object) -> Result:
    """`read()`, repeated only when one of its files or other inputs has changed."""
    slot = _slot(repr((read.__qualname__, [hb.stamp(path) for path in paths], inputs)))
    if not slot:
        slot.append(read())
    result: Result = slot[0]
    return result


@lru_cache(maxsize=4)
def _slot(key: str) -> list[Any]:
    return []
