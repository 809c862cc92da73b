"""Figures of one episode seen from above."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from hoverbench.reports.style import COLUMN_IN, styled, wrapped
from hoverbench.simulation.frames import INACTIVE, Backdrop, Frame, station_colour


def draw_backdrop(axes: Axes, backdrop: Backdrop) -> None:
    """In kilometres."""
    if backdrop.no_fly:
        rings = [Path(np.array([*ring, ring[0]]) / 1000, closed=True) for ring in backdrop.no_fly]
        axes.add_patch(
            PathPatch(
                Path.make_compound_path(*rings), fc="#B3261E30", ec="#B3261E", lw=0.6, label="no-fly zone"
            )
        )
    if backdrop.towers_m:
        axes.plot(
            *np.transpose(backdrop.towers_m) / 1000, "s", color="black", mfc="white", zorder=3, label="tower"
        )


@styled
def paths(flights: Mapping[str, list[Frame]], backdrop: Backdrop, *, drones: bool = True) -> Figure:
    """One panel a flight. Users' tracks are grey; a drone goes from its circle to its triangle."""
    area_m = backdrop.area_m
    columns = min(len(flights), 2)
    rows, aspect = -(-len(flights) // columns), min(max(area_m[1] / area_m[0], 0.4), 1.5)
    figure = Figure((COLUMN_IN, rows * ((COLUMN_IN - 0.5) / columns * aspect + 0.2) + 0.35))
    grid = figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)
    for axes in grid.flat[len(flights) :]:
        axes.set_visible(False)
    for axes, (title, frames) in zip(grid.flat, flights.items(), strict=False):
        draw_backdrop(axes, backdrop)
        present = np.stack([frame.server != INACTIVE for frame in frames], axis=1)
        users_km = np.where(
            present[..., None], np.stack([f.user_xy_m for f in frames], axis=1) / 1000, np.nan
        )
        axes.add_collection(
            LineCollection(list(users_km), colors="#C4C4C4" if drones else "#777777", lw=0.25)
        )
        axes.plot(*users_km[:, -1].T, ".", color="#444444", ms=1)
        for u, track_km in enumerate(
            np.stack([f.drone_xy_m for f in frames], axis=1) / 1000 if drones else ()
        ):
            colour = station_colour(u)
            axes.plot(*track_km.T, color=colour, lw=0.9)
            axes.plot(*track_km[0], "o", color=colour, mfc="white", ms=3, clip_on=False)
            axes.plot(*track_km[-1], "^", color=colour, clip_on=False)
        axes.set(xlim=(0, area_m[0] / 1000), ylim=(0, area_m[1] / 1000), aspect="equal")
        axes.set_title(wrapped(title, 56 // columns))
        axes.spines[:].set_visible(True)
    figure.supxlabel("x (km)", fontsize=8)
    figure.supylabel("y (km)", fontsize=8)
    return figure
