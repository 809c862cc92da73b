"""What a file is, by its first bytes, so that a message can name it."""

import re

_SIGNATURES = {
    rb"PK\x03\x04|PK\x05\x06": "a zip archive",
    rb"SQLite format 3\0": "a GeoPackage or SQLite database",
    rb"\0\0\x27\x0a": "a shapefile",
    rb"II[*+]\0|MM\0[*+]": "a TIFF image",
    rb"\x89PNG|\xff\xd8\xff|GIF8": "a picture",
    rb"%PDF": "a PDF document",
    rb"\xd0\xcf\x11\xe0": "an Excel 97 workbook or another Office file",
    rb".{8}\.FIT": "a Garmin FIT file",
    rb"PAR1": "a Parquet table",
    rb"\x89HDF|CDF[\x01\x02]": "an HDF5 or NetCDF file",
    rb"\x93NUMPY": "a NumPy array",
    rb"fgb\x03": "a FlatGeobuf map",
    rb"7z\xbc\xaf|Rar!|BZh\d1AY|\xfd7zXZ": "an archive other than zip",
    rb"\x1f\x8b": "gzipped, though its name does not end in .gz",
}
ZIP, GEOPACKAGE, SHAPEFILE, TIFF, *_ = _SIGNATURES.values()
WORKBOOK, KMZ = "an Excel or OpenDocument workbook", "a KMZ map"


def binary_kind(data: bytes) -> str | None:
    """None for text, and for what is not known."""
    kind = next(
        (name for signature, name in _SIGNATURES.items() if re.match(signature, data[:20], re.DOTALL)), None
    )
    if kind is None and b"PK\x05\x06" in data[-100:]:  # some servers put a few lines before an archive
        kind = ZIP
    if kind == ZIP and re.search(rb"xl/workbook|opendocument\.spreadsheet", data[:200] + data[-4096:]):
        return WORKBOOK
    return KMZ if kind == ZIP and re.search(rb"^.{30}[^/\0]*\.kml", data[:200], re.DOTALL) else kind
