"""Which figures each page has."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from hoverbench.files import digest
from hoverbench.reports import figures
from hoverbench.reports.document import Plot, slug
from hoverbench.reports.figures import Series, by_controller
from hoverbench.reports.style import Palette
from hoverbench.results.aggregate import Aggregate
from hoverbench.results.boards import Board


def file_stem(board: Board) -> str:
    return slug(f"{slug(board.first.scenario):.30}-{board.first.fingerprint}")


def board_plots(board: Board, palette: Palette) -> list[Plot]:
    series, name = by_controller(board.scored), file_stem(board)
    if not series:
        return []
    title = board.columns[board.metric].title
    plots = [
        Plot(
            f"{name}-intervals",
            f"Mean {title}, with 95% intervals.",
            partial(figures.intervals, series, board.metric, palette),
        ),
        Plot(f"{name}-pareto", "Coverage against energy.", partial(figures.pareto, series, palette)),
        Plot(
            f"{name}-mission",
            "Coverage over the mission.",
            partial(figures.mission, series, "coverage", palette),
        ),
    ]
    if timed := [one for one in series if one.row.decide_ms]:
        words = f"Mean {title} against the time to decide, as measured where each row was run."
        plots.append(Plot(f"{name}-speed", words, partial(figures.speed, timed, board.metric, palette)))
    if learners := [one for one in series if one.row.trials[0].curve]:
        words = "Learning curves: the mean and range over seeds."
        plots.append(Plot(f"{name}-learning", words, partial(figures.learning, learners, palette)))
    return plots


def sweep_plots(board: Board, family: list[Board], sees: str | None, palette: Palette) -> Iterator[Plot]:
    """A curve joins boards that differ in one overridden key alone, whichever commands made them."""
    keys = dict.fromkeys(key for other in family for key in other.first.settings)
    keys.pop("evaluation.episodes", None)  # which changes only the precision
    for key in keys:
        rest = _without(board, key)
        line = [other for other in family if _without(other, key) == rest]
        rows = [
            (other, row)
            for other in line
            for row in other.scored
            if board.metric in row.columns and sees in (None, row.sees)
        ]
        series = [Series(row.controller, row, row.controller, _value(other, key)) for other, row in rows]
        for metric in (
            dict.fromkeys(["coverage", "energy_kj", board.metric]) if len(line) > 1 and series else ()
        ):
            yield Plot(
                slug(f"sweep-{slug(key):.25}-{digest(rest):.6}-{metric}"),
                f"Mean {series[0].row.columns[metric].title} by {key}.",
                partial(figures.sweep, series, key, metric, palette),
            )


def _without(board: Board, key: str) -> str:
    ignored = (f"{key}.", "version.")
    return json.dumps(
        {k: v for k, v in board.first.identity.items() if not f"{k}.".startswith(ignored)}, sort_keys=True
    )


def _value(board: Board, key: str) -> Any:
    identity = board.first.identity
    return board.first.settings.get(key, identity.get(key, identity.get(f"{key}.name", "default")))


def across_plots(found: Aggregate | None, palette: Palette) -> list[Plot]:
    if found is None:
        return []
    return [
        Plot(
            "across-iqm",
            "The overall score. Higher is better.",
            partial(figures.across, found, "interquartile_mean", palette),
        ),
        Plot(
            "across-gap",
            "The mean shortfall from the bound. Lower is better.",
            partial(figures.across, found, "optimality_gap", palette),
        ),
        Plot(
            "across-improvement",
            "Each controller against the next.",
            partial(figures.improvement, found, palette),
        ),
        Plot("across-profiles", "Performance profiles.", partial(figures.profiles, found, palette)),
    ]
