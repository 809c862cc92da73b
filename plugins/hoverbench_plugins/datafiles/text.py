"""What every reader shares: decoding, caching, and errors that name the line."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import hoverbench as hb

Result = TypeVar("Result")


def decode(path: Path, data: bytes) -> str:
    """Bytes that are not UTF-8 can only be in names, which stay distinct when escaped."""
    text = data.decode("utf-8-sig", "backslashreplace")
    if "\0" in text:
        raise hb.InputError(
            f"{path}: not plain UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
        )
    return text


def fault(path: Path, line: int, cause: str) -> hb.InputError:
    return hb.InputError(f"{path}, line {line}: {cause}")


def cached(read: Callable[..., Result], model: hb.Mobility, paths: tuple[Path, ...], *more: object) -> Result:
    """`read(model, *more)`, repeated only when an argument or one of the files has changed."""
    stamps = [(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size) for stat in map(Path.stat, paths)]
    slot = _slot(repr((read, model, stamps, more)))
    if not slot:
        slot.append(read(model, *more))
    result: Result = slot[0]
    return result


@lru_cache(maxsize=4)
def _slot(key: str) -> list[Any]:
    return []
