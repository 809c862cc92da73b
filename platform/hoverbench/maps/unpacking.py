"""Copies of a map for GDAL to read, which hold nothing that it could follow elsewhere.

GDAL picks a driver by a file's content, and some drivers open other files and network addresses.
So it only ever gets a copy whose kind is certain, in a folder of its own.
"""

import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

from hoverbench import limits
from hoverbench.errors import InputError
from hoverbench.files import companions, read_bytes
from hoverbench.maps import kinds

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_ARCHIVED = (
    (".shp",),
    (".gpkg",),
    (".geojson", ".json"),
    (".kml",),
    (".kmz",),
)  # the first kind present is read
_CRS_NAME = re.compile(
    r"(?i)(?:urn:ogc:def:crs:|https?://www\.opengis\.net/def/crs/)?(\w+)[:/]+(?:[\d.]+[:/])?(\w+)"
)
_KML_REFERENCES = frozenset(
    ["NetworkLink", "NetworkLinkControl", "Link", "Url", "Icon", "styleUrl", "Style", "StyleMap"]
)
_BEYOND_SNIFFING = " " * 2**16  # other drivers look for their own tags in a file's first bytes
_FORMATS = "give GeoJSON, KML, KMZ, a shapefile or a GeoPackage"


@dataclass(frozen=True)
class Dataset:
    address: str  # for GDAL
    name: str  # of its layer, unless it names its own
    crs: str | None = None  # of GeoJSON, which GDAL is not told
    is_geojson: bool = False


class Unpacker:
    def __init__(self, folder: Path) -> None:
        self._folder, self._count, self._room = folder, 0, limits.DATA_BYTES

    def file(self, path: Path) -> list[Dataset]:
        beside = {part.suffix.lower(): read_bytes(part) for part in companions(path)}
        if path.suffix.lower() in (".zip", ".kmz"):
            return self._archive(read_bytes(path), depth=1)
        return self._datasets(path.name.partition(".")[0], read_bytes(path), beside, depth=0)

    def _datasets(self, name: str, data: bytes, beside: dict[str, bytes], depth: int) -> list[Dataset]:
        kind, start = kinds.binary_kind(data), data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
        if kind in (kinds.ZIP, kinds.KMZ) and depth < 2:
            return self._archive(data, depth + 1)
        if kind == kinds.SHAPEFILE:
            if 2 * int.from_bytes(data[24:28]) > len(data):  # the header gives the length in words
                raise InputError(f"{name}.shp is damaged: it has been cut short")
            for part in (".shx", ".dbf"):
                if part not in beside:
                    raise InputError(
                        f"the shapefile lacks {name}{part}; keep all its files together, or give their zip"
                    )
            return [Dataset(self._write(beside | {".shp": data}, ".shp"), name)]
        if kind == kinds.GEOPACKAGE:
            return [Dataset(self._write({".gpkg": data}, ".gpkg"), "")]
        if kind is None and start in (b"{", b"["):
            text, crs = _plain_geojson(data)
            return [
                Dataset(f"GeoJSON:{self._write({'.geojson': text}, '.geojson')}", name, crs, is_geojson=True)
            ]
        if kind is None and start == b"<":
            return [Dataset(self._write({".kml": _plain_kml(data)}, ".kml"), "")]
        raise InputError(f"this is {kind or 'no map that can be read'}; {_FORMATS}")

    def _archive(self, data: bytes, depth: int) -> list[Dataset]:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = {
                    PurePosixPath(entry.filename.lower()): entry
                    for entry in archive.infolist()
                    if not PurePosixPath(entry.filename).name.startswith("._")
                }

                def content(member: PurePosixPath) -> bytes:
                    self._room -= members[member].file_size  # beyond which zipfile reads nothing
                    if self._room < 0:
                        raise InputError(
                            f"the unpacked size is above the limit of {limits.DATA_BYTES:,} bytes"
                        )
                    return archive.read(members[member])

                groups = (
                    [member for member in members if member.suffix in suffixes] for suffixes in _ARCHIVED
                )
                chosen = next(filter(None, groups), None)
                if chosen is None:
                    raise InputError(f"the archive holds no map; {_FORMATS}")
                limits.enforce("the number of maps in the archive", len(chosen), limits.LAYERS)
                found = []
                for member in chosen:
                    parts = map(member.with_suffix, _SHAPEFILE_PARTS[1:] if member.suffix == ".shp" else ())
                    beside = {part.suffix: content(part) for part in parts if part in members}
                    found += self._datasets(
                        PurePosixPath(members[member].filename).stem, content(member), beside, depth
                    )
                return found
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            NotImplementedError,
            RuntimeError,
            ValueError,
        ) as error:
            raise InputError(f"the archive is broken or cannot be unpacked: {error}") from None

    def _write(self, parts: dict[str, bytes], main: str) -> str:
        self._count += 1
        for suffix, content in parts.items():
            (self._folder / f"{self._count}{suffix}").write_bytes(content)
        return str(self._folder / f"{self._count}{main}")


def _plain_geojson(data: bytes) -> tuple[bytes, str | None]:
    """Without any `crs`, which may be a link; and the coordinate system that it named."""
    declared: list[Any] = []

    def without_crs(mapping: dict[str, Any]) -> dict[str, Any]:
        for key in [key for key in mapping if key.lower() == "crs" and isinstance(mapping[key], dict)]:
            declared.append(mapping.pop(key))
        return mapping

    try:
        document = json.loads(data.decode("utf-8-sig", "replace"), object_hook=without_crs)
        if isinstance(document, list):
            document = {"features": document}
        if "features" in document:
            document["type"] = "FeatureCollection"
        text = json.dumps(document).encode()
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply, or a number is too long") from None
    names = set(map(_crs_name, declared))
    if len(names) > 1:
        raise InputError(f"its features are in several coordinate systems: {', '.join(sorted(names)):.100}")
    return text, names.pop() if names else None


def _crs_name(crs: dict[str, Any]) -> str:
    given = crs["properties"] if isinstance(crs.get("properties"), dict) else {}
    found = _CRS_NAME.fullmatch(
        str(given.get("name") or given.get("urn") or f"EPSG:{given.get('code') or ''}")
    )
    if found is None:
        raise InputError(
            f"its crs must be a name such as EPSG:32633, and no link is followed: {json.dumps(crs):.100}"
        )
    return f"{found[1]}:{found[2]}".upper()


def _plain_kml(data: bytes) -> bytes:
    try:
        root = ElementTree.fromstring(data.lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {
                key: value
                for key, value in element.items()
                if key in ("name", "id", "type") or (key == "schemaUrl" and value[:1] == "#")
            }
            element[:] = [child for child in element if child.tag.rpartition("}")[2] not in _KML_REFERENCES]
        if root.tag != "kml":
            raise InputError(f"this is XML of the kind <{root.tag:.40}>; {_FORMATS}")
        root.attrib, root.text = {"xmlns": "http://www.opengis.net/kml/2.2"}, _BEYOND_SNIFFING
        return bytes(ElementTree.tostring(root, "utf-8"))
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"not valid XML: {error}") from None
