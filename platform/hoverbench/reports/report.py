"""The sections of `hoverbench report`."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from hoverbench.files import digest
from hoverbench.reports import figures, tables
from hoverbench.reports.document import Plot, Section, provenance_section, slug, write_document
from hoverbench.reports.figures import Series, by_controller
from hoverbench.reports.style import Palette
from hoverbench.results.aggregate import aggregate
from hoverbench.results.boards import Board, Results
from hoverbench.results.rows import titled


def write_report(results: Results, folder: Path) -> Path:
    palette = Palette(row.controller for row in results.rows)
    sections = [_board_section(board, palette) for board in results.boards]
    sections += [*_sweep_sections(results.boards, palette), *_across_sections(results.boards, palette)]
    return write_document(folder, "hoverbench report", [*sections, provenance_section(results.rows)])


def _board_section(board: Board, palette: Palette) -> Section:
    first, series, metric = board.first, by_controller(board.scored), board.metric
    name = f"{slug(first.scenario):.30}-{first.fingerprint}"
    plots = [
        Plot(
            f"{name}-intervals",
            "Means and 95% intervals.",
            partial(figures.intervals, series, metric, palette),
        ),
        Plot(f"{name}-pareto", "Coverage against energy.", partial(figures.pareto, series, palette)),
        Plot(
            f"{name}-mission",
            "Coverage over the mission.",
            partial(figures.mission, series, "coverage", palette),
        ),
    ]
    if learners := [one for one in series if one.row.trials[0].curve]:
        words = "Learning curves: the mean and range over seeds."
        plots.append(Plot(f"{name}-learning", words, partial(figures.learning, learners, palette)))
    gaps = [tables.figure(p.behind, board.columns[metric].digits) if p.behind else "" for p in board.places]
    cells = [
        [*line[:7], gap, *line[7:]]
        for line, gap in zip(tables.board_cells(board), ["paired gap to first", *gaps], strict=True)
    ]
    return Section(
        board.title, first.description, cells, tables.caption(board), plots=plots if series else []
    )


def _sweep_sections(boards: list[Board], palette: Palette) -> Iterator[Section]:
    """Boards that differ in one overridden key alone make a curve, whichever commands made them."""
    for key in dict.fromkeys(key for board in boards for key in board.first.settings):
        families: dict[str, list[Board]] = {}
        for board in boards:
            rest = {
                k: v
                for k, v in board.first.identity.items()
                if not f"{k}.".startswith((f"{key}.", "version."))
            }
            families.setdefault(json.dumps(rest, sort_keys=True), []).append(board)
        for rest_text, family in families.items():
            series = [Series(r.controller, r, r.controller, _value(b, key)) for b in family for r in b.scored]
            if len(family) > 1 and series:
                first = family[0].first
                title = titled(first.scenario, {k: v for k, v in first.settings.items() if k != key})
                name = f"{slug(key):.25}-{digest(rest_text):.6}"
                plots = [
                    Plot(
                        f"sweep-{name}-{m}",
                        f"Mean {series[0].row.columns[m].title} by {key}.",
                        partial(figures.sweep, series, key, m, palette),
                    )
                    for m in dict.fromkeys(["coverage", "energy_kj", family[0].metric])
                ]
                yield Section(f"{title}, by {key}", plots=plots)


def _value(board: Board, key: str) -> Any:
    identity = board.first.identity
    return board.first.settings.get(key, identity.get(key, identity.get(f"{key}.name")))


def _across_sections(boards: list[Board], palette: Palette) -> Iterator[Section]:
    found = aggregate(boards)
    if found is None:
        return
    cells = [["controller", "interquartile mean", "optimality gap"]]
    for name, runs in found.runs.items():
        cells.append([name, _bounded(*runs.interquartile_mean()), _bounded(*runs.optimality_gap())])
    yield Section(
        "Across scenarios",
        "The normalised score is users served over the hard bound. Scenarios: "
        + "; ".join(board.title for board in found.boards),
        cells,
        "95% stratified bootstrap intervals, for these scenarios. "
        "Only controllers that ran on all of them are shown.",
        plots=[
            Plot(
                "across-iqm",
                "Higher is better.",
                partial(figures.across, found, "interquartile_mean", palette),
            ),
            Plot("across-gap", "Lower is better.", partial(figures.across, found, "optimality_gap", palette)),
            Plot(
                "across-improvement",
                "Each controller against the next.",
                partial(figures.improvement, found, palette),
            ),
            Plot("across-profiles", "Performance profiles.", partial(figures.profiles, found, palette)),
        ],
    )


def _bounded(value: float, low: float, high: float) -> str:
    return f"{value:.3f} [{low:.3f}, {high:.3f}]" if high - low > 1e-12 else f"{value:.3f}"
