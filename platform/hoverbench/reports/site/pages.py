"""The site's three pages: the front page, a leaderboard, and two rows side by side."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from hoverbench.errors import InputError, suggest
from hoverbench.reports import tables
from hoverbench.reports.document import Plot, provenance_section
from hoverbench.reports.pages import render_page
from hoverbench.reports.replay import replay_script
from hoverbench.reports.site import plots
from hoverbench.reports.site.addresses import Addresses, Link, View
from hoverbench.reports.site.overview import Standing, leaders
from hoverbench.reports.style import Palette
from hoverbench.results.aggregate import Aggregate, aggregate
from hoverbench.results.boards import Board, Place, Results
from hoverbench.results.rows import Row, counted, spelt
from hoverbench.scenario.levels import LEVELS
from hoverbench.simulation.frames import Backdrop, Frame

Recorded = Callable[[Row], tuple[Backdrop, list[Frame]] | None]  # a row's first test episode


@dataclass(frozen=True)
class Picture:
    caption: str
    png: str
    pdf: str


class Site:
    def __init__(self, results: Results, recorded: Recorded, metric: str = "reward") -> None:
        self.results, self.metric, self._recorded = results, metric, recorded
        self.boards = {board.first.fingerprint: board for board in results.boards}
        self._palette = Palette(row.controller for row in results.rows)
        self._keys = {id(row): row.key for row in results.rows}
        self._cells: dict[tuple[int, str], str] = {}
        self._viewed, self._script = cache(self._view), cache(self._script_of)

    def front_page(self, addresses: Addresses) -> str:
        families = [
            (self._card(plain, addresses), [self._card(variant, addresses) for variant in variants])
            for plain, *variants in self.results.families.values()
        ]
        pictures = _pictures(self.plots(None), None, addresses)
        values = {
            "standing": self._standing,
            "families": families,
            "pictures": pictures,
            "metric": self.metric,
        }
        return self._page("front.html", "hoverbench leaderboard", addresses, None, values)

    def board_page(self, view: View, addresses: Addresses) -> str:
        whole, board = self._whole(view), self._viewed(view)
        shown = [metric for metric in (board or whole).headline if metric in whole.columns]
        comparable = {id(row) for row in whole.scored[: addresses.most_compared]}
        present = {row.sees for row in whole.rows}
        values = {
            "view": view,
            "description": whole.first.description,
            "variants": [
                Link(self._variant(other), addresses.board(self._same_view(view, other)), other is whole)
                for other in self.results.families[whole.first.scenario]
            ],
            "metrics": [
                Link(column.title, addresses.board(replace(view, metric=name)), name == view.metric)
                for name, column in whole.columns.items()
            ],
            "levels": [
                Link(level or "any", addresses.board(replace(view, sees=level)), level == view.sees)
                for level in [None, *(level for level in LEVELS if level in present)]
            ],
            "columns": {metric: whole.columns[metric].title for metric in shown},
            "lines": [self._line(board, place, shown, comparable, addresses) for place in board.places]
            if board
            else [],
            "caption": tables.caption(board or whole),
            "mlflow_view": addresses.mlflow_view(whole.first),
            "pictures": _pictures(self.plots(addresses.drawn(view)), addresses.drawn(view), addresses),
            "figures_follow": addresses.drawn(view) == view,
            "provenance": provenance_section(whole.rows).code,
        }
        return self._page("board.html", whole.title, addresses, whole, values)

    def comparison_page(self, view: View, addresses: Addresses) -> str:
        whole, (first, second) = self._whole(view), self._pair(view)
        lines = {
            metric: self._difference(first, second, metric)
            for metric in first.columns
            if metric in second.columns
        }
        drawn = addresses.drawn(view)
        mission = [plot for plot in self.plots(drawn) if plot.name.endswith("-mission")]
        has_replays = all(self.replay(view.fingerprint, key) for key in view.rows)
        values = {
            "board": Link(whole.title, addresses.board(replace(view, rows=()))),
            "names": [first.controller, second.controller],
            "verdict": _verdict(first, second, view.metric if view.metric in lines else "reward"),
            "lines": lines.values(),
            "pictures": _pictures(mission, drawn, addresses),
            "scripts": [addresses.replay(first), addresses.replay(second)] if has_replays else [],
        }
        return self._page(
            "comparison.html", f"{first.controller} against {second.controller}", addresses, whole, values
        )

    def problem_page(self, cause: str, addresses: Addresses) -> str:
        return self._page("problem.html", "This page cannot be shown", addresses, None, {"cause": cause})

    def plots(self, view: View | None) -> list[Plot]:
        if view is None:
            return plots.across_plots(
                self._overall, self._palette_for(self._overall.boards if self._overall else [])
            )
        if view.rows:
            return plots.board_plots(Board(self._pair(view)), self._palette_for([self._whole(view)]))
        board = self._viewed(view)
        if board is None:
            return []
        family = self.results.families[board.first.scenario]
        palette = self._palette_for(family)
        return [*plots.board_plots(board, palette), *plots.sweep_plots(board, family, view.sees, palette)]

    def replay(self, fingerprint: str, key: str) -> str | None:
        return self._script(fingerprint, key)

    def _script_of(self, fingerprint: str, key: str) -> str | None:
        row = self._row(View(fingerprint), key)
        found = self._recorded(row)
        return replay_script(found[0], {row.controller: found[1]}) if found else None

    @cached_property
    def _overall(self) -> Aggregate | None:
        return aggregate(self.results)

    @cached_property
    def _standing(self) -> Standing:
        return Standing([plain for plain, *_ in self.results.families.values()], self._overall)

    def _palette_for(self, boards: list[Board]) -> Palette:
        """A controller keeps its colour across the site, as long as there are colours enough."""
        return (
            self._palette
            if self._palette.is_distinct
            else Palette(row.controller for board in boards for row in board.scored)
        )

    def _whole(self, view: View) -> Board:
        if view.fingerprint not in self.boards:
            raise InputError(f"The store has no leaderboard with the fingerprint {view.fingerprint}.")
        return self.boards[view.fingerprint]

    def _view(self, view: View) -> Board | None:
        """None if the filter leaves no row."""
        whole = self._whole(view)
        if view.metric not in {self.metric, *whole.columns}:
            raise InputError(
                f"This leaderboard has no metric '{view.metric}'; {suggest(view.metric, whole.columns)}"
            )
        rows = [row for row in whole.rows if view.sees in (None, row.sees)]
        return Board(rows, view.metric) if rows else None

    def _same_view(self, view: View, board: Board) -> View:
        """As much of the view as another leaderboard has."""
        sees = view.sees if any(row.sees == view.sees for row in board.rows) else None
        return View(
            board.first.fingerprint, view.metric if view.metric in board.columns else self.metric, sees
        )

    def _row(self, view: View, key: str) -> Row:
        for row in self._whole(view).rows:
            if self._keys[id(row)] == key and row.status == "ok":
                return row
        raise InputError(
            "One of the chosen rows has failed, is outdated, or is no longer on this leaderboard."
        )

    def _pair(self, view: View) -> list[Row]:
        if len(set(view.rows)) != 2:
            raise InputError("A comparison needs exactly two rows. Go back, and tick two controllers.")
        rows = [self._row(view, key) for key in view.rows]
        return Board(
            rows, view.metric if all(view.metric in row.columns for row in rows) else "reward"
        ).scored

    def _cell(self, row: Row, metric: str) -> str:
        if (id(row), metric) not in self._cells:
            self._cells[id(row), metric] = tables.score_cell(row, metric)
        return self._cells[id(row), metric]

    def _line(
        self, board: Board, place: Place, shown: list[str], comparable: set[int], addresses: Addresses
    ) -> dict[str, Any]:
        row = place.row
        return {
            "row": row,
            "key": self._keys[id(row)],
            "rank": place.label,
            "scores": {metric: self._cell(row, metric) for metric in shown},
            "gap": tables.figure(place.behind, row.columns[board.metric].digits) if place.behind else "",
            "notes": "; ".join(board.notes(row)),
            "links": addresses.in_mlflow(row),
            "comparable": id(row) in comparable,
        }

    def _difference(self, first: Row, second: Row, metric: str) -> dict[str, Any]:
        column, found = first.columns[metric], first.compare(second, metric)
        return {
            "title": column.title,
            "first": self._cell(first, metric),
            "second": self._cell(second, metric),
            "difference": tables.figure(found, column.digits),
            "is_clear": found.excludes_zero,
        }

    def _card(self, board: Board, addresses: Addresses) -> dict[str, str]:
        is_plain = board is self.results.families[board.first.scenario][0]
        led = f" Led by {leaders(board)[0]}." if is_plain and leaders(board) else ""
        episodes = counted(board.first.identity["evaluation.episodes"], "episode")
        return {
            "text": board.title if is_plain else self._variant(board),
            "address": addresses.board(View(board.first.fingerprint, self.metric)),
            "description": board.first.description,
            "summary": f"{counted(len(board.rows), 'controller')} on {episodes}.{led}",
        }

    def _variant(self, board: Board) -> str:
        """What sets it apart from its scenario's plain leaderboard."""
        plain = self.results.families[board.first.scenario][0]
        changes = {key: value for key, value in board.settings.items() if plain.settings.get(key) != value}
        return spelt(changes or board.settings) if board is not plain and board.settings else "plain"

    def _page(
        self, template: str, title: str, addresses: Addresses, board: Board | None, values: dict[str, Any]
    ) -> str:
        scenarios = [
            Link(
                name,
                addresses.board(View(family[0].first.fingerprint, self.metric)),
                board in family,
                spelt(family[0].settings),
            )
            for name, family in self.results.families.items()
        ]
        return render_page(template, title=title, addresses=addresses, scenarios=scenarios, **values)


def _verdict(first: Row, second: Row, metric: str) -> str:
    column, found = first.columns[metric], first.compare(second, metric)
    gap = f"The paired difference in {column.title} is {tables.figure(found, column.digits)}"
    if found.excludes_zero:
        return f"{gap}, so {first.controller} is better."
    return (
        f"{gap}, so the two cannot be told apart."
        if found.bounds
        else f"{gap}, with too little data for an interval."
    )


def _pictures(found: Iterable[Plot], view: View | None, addresses: Addresses) -> list[Picture]:
    return [
        Picture(
            plot.caption, addresses.figure(view, plot.name, "png"), addresses.figure(view, plot.name, "pdf")
        )
        for plot in found
    ]
