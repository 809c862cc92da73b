"""The area's own coordinates: metres east and north of a point on Earth."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoverbench.errors import InputError

Points = NDArray[Any]  # (n, 2), with east or longitude first
DEGREES = "OGC:CRS84"


@dataclass(frozen=True)
class LocalFrame:
    """An azimuthal equidistant projection. Its centre, `latitude` and `longitude`, lies at `at_m`."""

    latitude: float
    longitude: float
    at_m: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def centred(cls, points: Points, crs: str, area_m: tuple[float, float]) -> "LocalFrame":
        """With the middle of the points' extent in the middle of the area."""
        longitudes, latitudes = _transformed(points, crs, DEGREES).T
        longitudes = (longitudes - longitudes[0] + 180) % 360 - 180 + longitudes[0]  # continuous across 180
        middles = (float(values.min() + values.max()) / 2 for values in (latitudes, longitudes))
        return cls(next(middles), next(middles), (area_m[0] / 2, area_m[1] / 2))

    @property
    def _projection(self) -> str:
        centre = f"+lat_0={self.latitude} +lon_0={self.longitude} +x_0={self.at_m[0]} +y_0={self.at_m[1]}"
        return f"+proj=aeqd {centre} +datum=WGS84 +units=m"

    def to_metres(self, points: Points, crs: str = DEGREES) -> Points:
        return _transformed(points, crs, self._projection)

    def from_metres(self, xy_m: Points, crs: str = DEGREES) -> Points:
        return _transformed(xy_m, self._projection, crs)


def _transformed(points: Points, source: str, target: str) -> Points:
    given = np.asarray(points, np.float64).reshape(-1, 2)
    found = np.column_stack(
        _transformer(source, target).transform(given[:, 0].tolist(), given[:, 1].tolist())
    )
    if not np.isfinite(found).all():
        raise InputError(f"positions are beyond the range of their coordinate system, {source:.60}")
    return found


@lru_cache(16)
def _transformer(source: str, target: str) -> Any:
    import pyproj

    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(f"the coordinate system {source:.80} cannot be placed on Earth") from None
