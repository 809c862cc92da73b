"""Reading users' files within the limits, and writing ours atomically."""

import gzip
import hashlib
import json
import os
import site
import sys
import sysconfig
import uuid
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from hoverbench import limits
from hoverbench.errors import InputError


def read_bytes(path: Path, limit: int = limits.DATA_BYTES) -> bytes:
    """The content of a file, gunzipped if its name ends in .gz."""
    try:
        limits.enforce(f"{path}: the size in bytes", path.stat().st_size, limit)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > limit:
        raise InputError(f"{path}: the unpacked size is above the limit of {limit:,} bytes")
    return data


def write_atomic(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """A reader sees the old file or the new one, never a part. A `durable` one also outlasts a power cut."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        if temporary.exists():
            temporary.unlink()


def map_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """A copy of nested dicts and lists, with every Path in it changed."""
    if isinstance(value, dict):
        return {key: map_paths(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_paths(item, change) for item in value]
    return change(value) if isinstance(value, Path) else value


def paths_in(value: Any) -> set[Path]:
    found: set[Path] = set()
    map_paths(value, found.add)
    return found


def companions(path: Path) -> list[Path]:
    """The files beside a shapefile or an ASCII grid that belong to it."""
    suffixes = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".asc": (".prj",)}.get(path.suffix.lower(), ())
    spellings = ([path.with_suffix(suffix), path.with_suffix(suffix.upper())] for suffix in suffixes)
    return [found for paths in spellings if (found := next(filter(Path.is_file, paths), None))]


def stamp(path: Path) -> list[tuple[int, int, int]]:
    """Changes whenever the file does, for the key of a cache."""
    return [
        (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
        for stat in map(Path.stat, [path, *companions(path)])
    ]


def file_digest(path: Path) -> str:
    if path.is_dir():
        return digest(sorted(inner for inner in path.rglob("*") if inner.is_file()))
    if not path.is_file():
        return f"no file: {path}"
    with path.open("rb") as file:
        own = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return digest([own, beside]) if (beside := companions(path)) else own


def digest(value: Any) -> str:
    """A short hash of plain data. A Path counts by its content, so files can move."""
    text = json.dumps(map_paths(value, file_digest), sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    # Nix and the modules of a cluster put each library's own such folder on PYTHONPATH.
    folders += [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return tuple(f"{folder}{os.sep}" for folder in folders)


def is_installed(path: Path | str) -> bool:
    """Whether a file is part of Python or of an installed library, as opposed to someone's own work."""
    return str(path).startswith(_library_folders())
