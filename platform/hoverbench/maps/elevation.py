"""The heights under the area, from a GeoTIFF, an SRTM tile or an ESRI ASCII grid."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoverbench import limits
from hoverbench.errors import InputError
from hoverbench.files import companions, read_bytes
from hoverbench.maps import kinds
from hoverbench.maps.frame import LocalFrame

_MOST_CELLS = 1000  # along a side of the area
_LOWEST_M, _HIGHEST_M = -500, 9000
_CLIFF_M = 100
_METRES_PER = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200 / 3937}
# Files beside a raster can stand in for its mask or overviews, and may point anywhere.
_ALONE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}


def read_elevation(
    path: Path, frame: LocalFrame | None, area_m: tuple[float, float]
) -> tuple[NDArray[Any], float]:
    """Heights in metres on a square grid from (0, 0), with rows running north; and the grid's spacing."""
    import rasterio

    try:
        with (
            rasterio.Env(**_ALONE),
            warnings.catch_warnings(action="ignore"),
            rasterio.open(path, driver=_driver(path)) as raster,
        ):
            return _resample(raster, _crs(raster, path), frame, area_m)
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path}: the raster is damaged: {error.__cause__ or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _driver(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(4096)
    if path.suffix.lower() == ".hgt":
        if not re.match(r"(?i)[NS]\d\d[EW]\d{3}", path.name):
            raise InputError("an SRTM tile is placed by its name, so it must keep one such as N42E013.hgt")
        return "SRTMHGT"
    kind = kinds.binary_kind(head)
    if kind == kinds.TIFF:
        return "GTiff"
    if re.match(rb"(?i)\s*(ncols|nrows|xllc|yllc|cellsize)", head):
        return "AAIGrid"
    advice = "unpack it" if kind == kinds.ZIP else "give a GeoTIFF, an SRTM .hgt tile or an ESRI ASCII grid"
    raise InputError(f"this is {kind or 'no elevation grid that can be read'}; {advice}")


def _crs(raster: Any, path: Path) -> str:
    if raster.crs and not raster.transform.is_identity:
        return str(raster.crs.to_wkt())
    for part in companions(path):
        return read_bytes(part).decode(errors="replace")
    raise InputError(
        "it declares no coordinate system; a GeoTIFF holds one, and an ASCII grid needs its .prj file "
        "beside it"
    )


def _resample(
    raster: Any, crs: str, frame: LocalFrame | None, area_m: tuple[float, float]
) -> tuple[NDArray[Any], float]:
    from scipy.ndimage import map_coordinates

    if raster.count >= 3:
        raise InputError(f"it has {raster.count} bands, like a photograph; an elevation grid has one")
    if raster.dtypes[0] == "uint8":
        raise InputError(
            "its values are bytes, like those of a shaded picture; give a grid of heights in metres"
        )
    if frame is None:
        raise InputError(
            "needs site.origin, the latitude and longitude of the area's south-west corner. "
            f"{_extent(raster, crs)}"
        )

    def pixels(xy_m: NDArray[Any]) -> NDArray[Any]:
        """Rows and columns, (2, n), with whole numbers at the cells' centres."""
        columns, rows = ~raster.transform * tuple(frame.from_metres(xy_m, crs).T)
        return np.asarray(np.array([rows, columns]) - 0.5)

    corners = pixels(np.array([[0, 0], [area_m[0], 0], [0, area_m[1]], area_m]))
    size = np.array([[raster.height], [raster.width]])
    if (
        (corners < -1.5) | (corners > size + 0.5)
    ).any():  # a cell's leeway, for a grid that was cut to the area
        raise InputError(
            f"it does not cover the whole area of {area_m[0]:g} x {area_m[1]:g} m from site.origin. "
            f"{_extent(raster, crs)}"
        )
    native_m = min(
        area_m[0] / math.dist(corners[:, 0], corners[:, 1]),
        area_m[1] / math.dist(corners[:, 0], corners[:, 2]),
    )
    cell_m = float(f"{max(native_m, max(area_m) / _MOST_CELLS):.2g}")
    xs_m, ys_m = (
        np.minimum(np.arange(math.ceil(side_m / cell_m) + 1) * cell_m, side_m + cell_m) for side_m in area_m
    )
    places = pixels(np.stack(np.meshgrid(xs_m, ys_m), axis=-1)).clip(0, size - 1)
    (top, left), (bottom, right) = np.floor(places.min(1)).astype(int), np.ceil(places.max(1)).astype(int) + 1
    limits.enforce(
        "the number of cells under the area", int((bottom - top) * (right - left)), limits.RASTER_CELLS
    )
    window = raster.read(1, window=((top, bottom), (left, right)), out_dtype="float32")
    missing = window == np.float32(np.nan if raster.nodata is None else raster.nodata)
    if (
        window.any() and window[window != 0].min() > _CLIFF_M
    ):  # then 0 is no coast, but a void that was not declared
        missing |= window == 0
    window = (window * raster.scales[0] + raster.offsets[0]) * _METRES_PER.get(
        (raster.units[0] or "").lower(), 1
    )
    window[missing | ~((window >= _LOWEST_M) & (window <= _HIGHEST_M))] = np.nan
    heights_m = map_coordinates(window, places - [[top], [left]], order=1, mode="nearest").reshape(
        len(ys_m), len(xs_m)
    )
    if len(voids := np.argwhere(np.isnan(heights_m))):
        row, column = voids[0]
        raise InputError(
            f"it has no data under {max(len(voids) / heights_m.size, 0.001):.1%} of the area, as at "
            f"[{xs_m[column]:.0f}, {ys_m[row]:.0f}] m; fill its voids, or move the area"
        )
    return heights_m, cell_m


def _extent(raster: Any, crs: str) -> str:
    west, south, east, north = raster.bounds
    corners = np.array([[west, south], [east, south], [west, north], [east, north]])
    frame = LocalFrame.centred(corners, crs, (0, 0))
    xy_m = frame.to_metres(corners, crs)
    # The largest rectangle inside it, as a projected grid is turned against true north.
    low_m, high_m = np.sort(xy_m, axis=0)[1], np.sort(xy_m, axis=0)[2]
    ((longitude, latitude),), (width_m, height_m) = frame.from_metres(low_m), high_m - low_m
    return (
        f"The grid covers {width_m:.0f} x {height_m:.0f} m from the origin [{latitude:.5f}, {longitude:.5f}]"
    )
