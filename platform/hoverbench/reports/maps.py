"""Figures of one episode seen from above."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from hoverbench.components.mission import Array
from hoverbench.reports.style import COLUMN_IN, add_legend, styled, wrapped
from hoverbench.simulation.frames import INACTIVE, RELIEF_COLOUR, SITE_COLOUR, Backdrop, Frame, station_colour


def draw_backdrop(axes: Axes, backdrop: Backdrop) -> None:
    """In kilometres."""
    if backdrop.ground_m:
        extent_km = 0, backdrop.area_m[0] / 1000, 0, backdrop.area_m[1] / 1000
        axes.imshow(
            backdrop.shade(), "gray", vmin=0, vmax=255, extent=extent_km, interpolation="bilinear", zorder=0
        )
    if backdrop.areas_m:
        rings_km = [np.divide(ring, 1000) for ring in backdrop.areas_m]
        axes.add_collection(PolyCollection(rings_km, fc=f"{SITE_COLOUR}30", ec=SITE_COLOUR, lw=0.4))
    if backdrop.sites_m:
        x_m, y_m, weights = np.transpose(backdrop.sites_m)
        sizes = (3 + 500 / (len(weights) + 10)) * weights / weights.max()
        axes.scatter(
            x_m / 1000, y_m / 1000, sizes.clip(1), SITE_COLOUR, lw=0, alpha=0.7, zorder=2.1, label="site"
        )
    if backdrop.base_m:
        axes.plot(
            *np.divide(backdrop.base_m, 1000),
            "D",
            color="black",
            mfc=RELIEF_COLOUR,
            ms=5,
            zorder=4,
            clip_on=False,
            label="base",
        )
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


def _draw_users(axes: Axes, frames: list[Frame], colour: str) -> None:
    present = np.stack([frame.server != INACTIVE for frame in frames], axis=1)
    users_km = np.where(present[..., None], np.stack([f.user_xy_m for f in frames], axis=1) / 1000, np.nan)
    axes.add_collection(
        LineCollection(list(users_km), colors=colour, lw=0.25, alpha=0.6, label="users' tracks")
    )
    axes.plot(*users_km[:, -1].T, ".", color="#444444", ms=1)


@styled
def site_map(title: str, frames: list[Frame], backdrop: Backdrop, stations_m: Array | None = None) -> Figure:
    """All that is fixed to the ground, with the users' tracks of one episode and any numbered stations."""
    width_km, height_km = np.divide(backdrop.area_m, 1000)
    figure = Figure((1.7 * COLUMN_IN, 1.5 * COLUMN_IN * min(max(height_km / width_km, 0.3), 1.4) + 0.6))
    axes = figure.subplots()
    draw_backdrop(axes, backdrop)
    if backdrop.ground_m and np.ptp(backdrop.ground_m) > 1:
        lines = axes.contour(
            backdrop.ground_m, 8, extent=(0, width_km, 0, height_km), colors="#666666", linewidths=0.3
        )
        axes.clabel(lines, fmt="%.0f m", fontsize=5)
    _draw_users(axes, frames, "#0072B2")
    if stations_m is not None:
        axes.plot(*stations_m.T / 1000, "^", color="black", mfc="white", ms=7, zorder=5, label="station")
        for u, place_km in enumerate(stations_m / 1000):
            axes.annotate(str(u), place_km, (5, 3), textcoords="offset points", weight="bold")
    axes.set(xlim=(0, width_km), ylim=(0, height_km), aspect="equal", xlabel="east (km)", ylabel="north (km)")
    axes.set_title(wrapped(title, 80))
    axes.spines[:].set_visible(True)
    add_legend(figure)
    return figure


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
        _draw_users(axes, frames, "#B0B0B0" if drones else "#777777")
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
