"""The files that `size` writes: a one-page briefing with its figures, and the plan for a map program."""

import base64
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hoverbench.files import write_atomic
from hoverbench.log import log
from hoverbench.reports import figures, flight_plan, maps, sizing
from hoverbench.reports.document import Plot, save_plot
from hoverbench.reports.pages import render_page
from hoverbench.results.rows import Row, spelt
from hoverbench.results.statistics import share_with_bounds
from hoverbench.simulation.frames import Backdrop
from hoverbench.workflows.sizing.size import Sizing, Target

PAGE, PLOT, _PLAN = "briefing.html", "missions-by-fleet-size", "plan"


def write_briefing(found: Sizing, target: Target, options: Sequence[str], folder: Path) -> None:
    world, summary = found.world, found.summary
    marks = flight_plan.marks(world.mission, found.frames)
    stations_m = np.concatenate([mark.xy_m for mark in marks if mark.kind == "station"])

    def shares(rows: list[Row]) -> list[figures.Share]:
        return [
            figures.Share(
                spelt({key.rpartition(".")[2]: row.settings[key] for key in options}),
                row.settings["drones.count"],
                **share_with_bounds(target.met(row.scores("coverage")[0]), row.scores("coverage").size),
            )
            for row in rows
        ]

    plots = [
        Plot(
            "map",
            "The base, and where each drone spent most of one mission.",
            partial(maps.site_map, "", found.frames, Backdrop.of(world), stations_m),
        ),
        Plot(
            PLOT,
            f"The share of missions with at least {target.coverage:.0%} coverage. Filled marks decide the "
            "answer.",
            partial(figures.missions_met, shares(found.searched), shares(found.confirmed), target.confidence),
        ),
    ]
    page = render_page(
        "briefing.html",
        title=f"Fleet plan: {summary['scenario']}",
        verdict=sizing.verdict(summary),
        tables=[sizing.fleet_cells(summary), sizing.assumption_cells(summary["assumptions"])],
        basis=sizing.basis(summary),
        images={plot.caption: base64.b64encode(save_plot(plot, folder)).decode() for plot in plots},
    )
    write_atomic(folder / PAGE, page)
    if (frame := world.frame) and summary["drones"]:
        write_atomic(folder / f"{_PLAN}.geojson", flight_plan.as_geojson(marks, world.mission, frame))
        write_atomic(folder / f"{_PLAN}.kml", flight_plan.as_kml(marks, summary["scenario"], frame))
    else:
        if summary["drones"]:
            log.info("No GeoJSON or KML is written, as nothing places the area on Earth; set site.origin.")
        for suffix in ("geojson", "kml"):  # an earlier plan must not pass for this one's
            (folder / f"{_PLAN}.{suffix}").unlink(missing_ok=True)
