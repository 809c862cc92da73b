"""The parameters that say how sites and traces are read."""

from typing import Annotated, Literal

from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placed


class SiteOptions(Placed):
    path: hb.File | None = None
    """A file of sites: GeoJSON, KML, KMZ, a shapefile or its zip, a GeoPackage, or CSV."""
    layer: str | None = None
    """The file's layer: its name, a part of the name, or a pattern such as `*` that joins several."""
    weight: str | None = None
    """The property or column that weighs the sites. By default `weight`, or else all are equal."""
    weights: dict[Annotated[str, Field(coerce_numbers_to_str=True)], Annotated[float, Field(ge=0)]] | None = (
        None
    )
    """If that property is a category, such as a damage grade: the weight of each. Others are left out."""
    crop: bool | None = None
    """Leave out what lies beyond the area. Without it, such a file is refused."""


class TraceOptions(Placed):
    path: hb.Files = Field(min_length=1)
    """A file, a list of files, a folder, or a pattern such as `tracks/*.gpx`."""
    format: Literal["csv", "gpx", "ns2", "bonnmotion", "fcd"] | None = None
    """By default, told from the content."""
    time_format: str | None = None
    """How a CSV file spells its times, as for strptime, if they leave that open."""
    start_s: float = Field(0, ge=0, le=1e12)
    """How far into the trace the mission starts."""
    align_starts: bool = False
    """Start every user's track at time 0, for recordings from different days."""
    max_gap_s: float | None = Field(None, gt=0)
    """A user is inactive between records further apart than this. By default, gaps are interpolated."""
