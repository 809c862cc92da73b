"""The parameters that say how a trace is read."""

from typing import Literal

from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placed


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
