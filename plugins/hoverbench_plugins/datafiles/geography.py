"""Placing a file's coordinates in the area."""

import math
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

import hoverbench as hb

_RADIUS_M, _ECCENTRICITY2 = 6_378_137, 0.00669437999014  # WGS 84


class Placed(hb.Mobility):
    """The parameters of a model that reads positions from a file."""

    units: Literal["auto", "metres", "degrees"] = "auto"
    """What the coordinates are. `auto` goes by the format and the columns' names."""
    origin: tuple[float, float] | None = None
    """[latitude, longitude] of the area's south-west corner. Without it, degrees are centred in the area."""
    offset_m: tuple[float, float] = (0, 0)
    """Added to every position."""
    columns: dict[Literal["id", "time", "date", "x", "y", "lat", "lon"], str] = Field({})
    """Names of CSV columns that are not recognised, as in `{id: badge, time: logged}`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a CSV file, if its numbers leave that open."""

    @field_validator("origin")
    @classmethod
    def _on_earth(cls, origin: tuple[float, float] | None) -> tuple[float, float] | None:
        if origin and not (abs(origin[0]) <= 89 and abs(origin[1]) <= 360):
            raise ValueError("give [latitude, longitude], with the latitude first and within 89 degrees")
        return origin

    def place(
        self,
        points: hb.Array,
        degrees: bool | None,
        area_m: tuple[float, float],
        source: str,
        focus: hb.Array,
    ) -> hb.Array:
        """(x, y) or (longitude, latitude) rows to metres. `degrees` is what the file says, if anything.

        `focus` masks the rows that matter, which are the ones to be centred.
        """
        could_be_degrees = bool((abs(points) <= (360, 90)).all())
        if self.units != "auto":
            degrees = self.units == "degrees"
        elif degrees is None and could_be_degrees and np.ptp(points, axis=0).max() < 2 and (points % 1).any():
            raise hb.InputError(
                f"{source}: x and y look like longitude and latitude; set units: degrees or metres"
            )
        if not degrees:
            if self.origin:
                raise hb.InputError(
                    f"{source}: origin is for degrees, but the positions are read as metres; set units"
                )
            return self._shifted(points)
        if not could_be_degrees:
            raise hb.InputError(
                f"{source}: positions are beyond the range of longitude and latitude; set units: metres"
            )
        if self.origin:
            return self._shifted(project(points, *self.origin))
        lon_deg, lat_deg = points[focus if focus.any() else slice(None)].T
        lon_deg = wrap_degrees(lon_deg - lon_deg[0]) + lon_deg[0]  # continuous across longitude 180
        middle = [(values.min() + values.max()) / 2 for values in (lat_deg, lon_deg)]
        return self._shifted(project(points, *middle) + np.divide(area_m, 2))

    def _shifted(self, xy_m: hb.Array) -> hb.Array:
        shifted_m: hb.Array = xy_m + self.offset_m
        return shifted_m


def project(lon_lat_deg: hb.Array, origin_lat_deg: float, origin_lon_deg: float) -> hb.Array:
    """Metres east and north on a local plane. Within 1 m over 3 km; the error grows with distance squared."""
    latitude = math.radians(origin_lat_deg)
    w = 1 - _ECCENTRICITY2 * math.sin(latitude) ** 2
    east_m = (
        np.radians(wrap_degrees(lon_lat_deg[:, 0] - origin_lon_deg))
        * _RADIUS_M
        * math.cos(latitude)
        / math.sqrt(w)
    )
    north_m = np.radians(lon_lat_deg[:, 1] - origin_lat_deg) * _RADIUS_M * (1 - _ECCENTRICITY2) / w**1.5
    return np.stack([east_m, north_m], axis=1)


def wrap_degrees(degrees: hb.Array) -> hb.Array:
    wrapped: hb.Array = (degrees + 180) % 360 - 180
    return wrapped


def require_inside(xy_m: hb.Array, inside_share: float, area_m: tuple[float, float], source: str) -> None:
    """Refuses positions (n, 2) of which too few lie in the area, and says what would fit."""
    outside = ((xy_m < 0) | (xy_m > area_m)).any(1).mean()
    if outside > 1 - inside_share:
        low, high = np.floor(xy_m.min(0)), np.ceil(xy_m.max(0))
        raise hb.InputError(
            f"{source}: {outside:.0%} of the positions fall outside the area "
            f"of {area_m[0]:g} x {area_m[1]:g} m. "
            f"They span x {low[0]:.0f} to {high[0]:.0f} and y {low[1]:.0f} to {high[1]:.0f}: "
            f"set area_m to at least [{max(high[0] - low[0], 1):.0f}, {max(high[1] - low[1], 1):.0f}], "
            f"and move them into it with offset_m or origin"
        )
