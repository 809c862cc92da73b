"""Placing a file's coordinates in the area."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

import hoverbench as hb

DEGREES = "OGC:CRS84"


@dataclass(frozen=True)
class Placement:
    """From a file's coordinates to the area's."""

    crs: str | None  # None if they are the area's metres already
    frame: hb.LocalFrame | None
    offset_m: tuple[float, float]

    def __call__(self, points: hb.Array) -> hb.Array:
        xy_m: hb.Array = (
            self.frame.to_metres(points, self.crs) if self.frame and self.crs else points
        ) + self.offset_m
        return xy_m

    @property
    def on_earth(self) -> hb.LocalFrame | None:
        if self.frame is None:
            return None
        x_m, y_m = np.add(self.frame.at_m, self.offset_m).tolist()
        return hb.LocalFrame(self.frame.latitude, self.frame.longitude, (x_m, y_m))


class Placed(hb.Mobility):
    """The parameters of a model that reads positions from a file."""

    units: Literal["auto", "metres", "degrees"] = "auto"
    """What the coordinates are, if the file does not say. `auto` goes by its format and column names."""
    crs: str | None = Field(None, pattern=r"^[A-Za-z]+:\w+$")
    """The coordinate system of a file that declares none, such as `EPSG:32633`."""
    origin: hb.LatLon | None = None
    """Like `site.origin`, for this file alone. Without either, its positions are centred in the area."""
    offset_m: tuple[float, float] = (0, 0)
    """Added to every position."""
    columns: dict[Literal["id", "time", "date", "x", "y", "lat", "lon"], str] = Field({})
    """Names of CSV columns that are not recognised, as in `{id: badge, time: logged}`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a CSV file, if its numbers leave that open."""

    def guess_crs(self, points: hb.Array, degrees: bool | None, source: str) -> str | None:
        """For a file that declares no coordinate system. `degrees` is what its format or columns suggest."""
        if self.crs:
            return self.crs
        could_be_degrees = bool((abs(points) <= (360, 90)).all())
        if self.units != "auto":
            degrees = self.units == "degrees"
        elif degrees is None and could_be_degrees and np.ptp(points, axis=0).max() < 2 and (points % 1).any():
            raise hb.InputError(
                f"{source}: x and y look like longitude and latitude; set units: degrees or metres"
            )
        if degrees and not could_be_degrees:
            raise hb.InputError(
                f"{source}: positions are beyond the range of longitude and latitude; set crs, or units: "
                "metres"
            )
        if self.origin and not degrees:
            raise hb.InputError(
                f"{source}: origin places a file on Earth, but this is read as the area's own metres; set "
                "crs or units"
            )
        return DEGREES if degrees else None

    def placement(self, crs: str | None, focus: hb.Array, mission: hb.Mission, source: str) -> Placement:
        """`focus` holds the positions that matter, which are the ones to be centred."""
        frame = hb.LocalFrame(*self.origin) if self.origin else mission.site.frame
        if mission.site.frame not in (None, frame):
            raise hb.InputError(
                f"{source}: origin differs from site.origin, which places every file; leave it out"
            )
        try:
            found = Placement(
                crs,
                frame or (hb.LocalFrame.centred(focus, crs, mission.area_m) if crs else None),
                self.offset_m,
            )
            found(focus[:1])  # refuses an unknown coordinate system here, where the file can be named
        except hb.InputError as error:
            raise hb.InputError(f"{source}: {error}") from None
        return found


def wrap_degrees(degrees: hb.Array) -> hb.Array:
    wrapped: hb.Array = (degrees + 180) % 360 - 180
    return wrapped


def require_inside(
    xy_m: hb.Array,
    inside_share: float,
    area_m: tuple[float, float],
    where: Placement,
    source: str,
    advice: str = "",
) -> None:
    """Refuses positions (n, 2) of which too few lie in the area, and says what would fit."""
    outside = ((xy_m < 0) | (xy_m > area_m)).any(1).mean()
    if outside > 1 - inside_share:
        low, high = np.floor(xy_m.min(0)), np.ceil(xy_m.max(0))
        move = f"add offset_m: [{-low[0]:z.0f}, {-low[1]:z.0f}] if they are metres, or else name their crs"
        if where.crs and where.on_earth:
            low, high = low - 5, high + 5
            ((longitude, latitude),) = where.on_earth.from_metres(low)
            move = f"set the origin to [{latitude:.5f}, {longitude:.5f}]"
        raise hb.InputError(
            f"{source}: {max(outside, 0.01):.0%} of the positions fall outside the area of {area_m[0]:g} "
            f"x {area_m[1]:g} m. "
            f"To hold them all, set area_m to at least [{max(high[0] - low[0], 1):.0f}, "
            f"{max(high[1] - low[1], 1):.0f}], and {move}{advice}"
        )
