"""Rows of one fingerprint, ranked; and the results of a command as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hoverbench.components.columns import CORE_COLUMNS
from hoverbench.errors import InputError, suggest
from hoverbench.results.rows import Row, titled
from hoverbench.results.statistics import Estimate, distinguishable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Place:
    row: Row
    rank: int | None = None  # 1 + the rows that are significantly better. None for a row that is not ranked.
    rank_worst: int | None = None  # the rows that are ranked, less those that are significantly worse
    behind: Estimate | None = None  # the paired difference from the leader

    @property
    def label(self) -> str:
        if self.rank is None:
            return "-"
        return str(self.rank) if self.rank == self.rank_worst else f"{self.rank}-{self.rank_worst}"


class Board:
    def __init__(self, rows: list[Row], metric: str = "reward") -> None:
        self.metric, self.rows = metric, rows
        # The plainest way to ask for this board, in its newest words.
        self.first = min(rows, key=lambda row: (len(row.settings), -row.logged_ms))
        self.settings = self.first.settings  # and what else tells it from a namesake
        self.columns = {name: column for row in rows for name, column in row.columns.items()}
        self.scored = self._best_first([row for row in rows if row.status == "ok" and metric in row.columns])

    @property
    def title(self) -> str:
        return titled(self.first.scenario, self.settings)

    def _best_first(self, rows: list[Row]) -> list[Row]:
        def key(row: Row) -> tuple[float, str]:
            return -row.columns[self.metric].sign * row.scores(self.metric).mean(), row.controller

        return sorted(rows, key=key)

    def notes(self, row: Row) -> list[str]:
        if row.error or self.metric in row.columns:
            return row.notes
        return [*row.notes, f"it has no {self.metric}: run it with that among the scenario's metrics"]

    @property
    def headline(self) -> list[str]:
        """The metrics that a table shows."""
        further = [name for name in self.columns if name not in CORE_COLUMNS]
        return list(dict.fromkeys(["served", "coverage", "energy_kj", "reward", *further, self.metric]))

    @cached_property
    def places(self) -> list[Place]:
        """Each row gets the range of ranks that the paired tests allow."""
        ranked = [row for row in self.scored if row.is_ranked]
        places = []
        if ranked:
            apart = distinguishable([row.scores(self.metric) for row in ranked])
            # Two learners cannot be told apart while the spread of either is unknown.
            learned, single = np.array([(row.learned, row.single_seed) for row in ranked]).T
            apart &= ~(np.outer(learned, single) | np.outer(single, learned))
            for k, row in enumerate(ranked):
                better, worse = int(apart[k, :k].sum()), int(apart[k, k:].sum())
                behind = row.compare(ranked[0], self.metric) if k else None
                places.append(Place(row, 1 + better, len(ranked) - worse, behind))
        unranked = [
            *(row for row in self.scored if not row.is_ranked),
            *self._best_first(
                [row for row in self.rows if row.status == "outdated" and self.metric in row.columns]
            ),
            *(row for row in self.rows if not row.error and self.metric not in row.columns),
            *(row for row in self.rows if row.error),
        ]
        return places + [Place(row) for row in unranked]

    @property
    def bound(self) -> float | None:
        """The mean of min(active users, drones x capacity)."""
        return float(self.scored[0].scores("bound").mean()) if self.scored else None


def _tell_namesakes_apart(boards: list[Board]) -> None:
    """An edited scenario file makes a new board of the same name. Titles then say what differs."""
    by_title: dict[str, list[Board]] = {}
    for board in boards:
        by_title.setdefault(board.title, []).append(board)
    for namesakes in by_title.values():
        identities = [board.first.identity for board in namesakes]
        keys = dict.fromkeys(
            key for one in identities for key in one if any(one[key] != o.get(key) for o in identities)
        )
        for board, identity in zip(namesakes, identities, strict=True):
            differences = {
                key: f"{identity[key]!s:.24}" if isinstance(identity[key], list | str) else identity[key]
                for key in list(keys)[:4]
                if key in identity
            }
            board.settings = board.first.settings | differences


class Results:
    """Iterating gives one flat record for each scenario and controller."""

    def __init__(self, rows: list[Row], metric: str = "reward") -> None:
        known = {*CORE_COLUMNS, *(name for row in rows for name in row.columns)}
        if metric not in known:
            raise InputError(
                f"unknown metric '{metric}' (a scenario adds further ones with its key `metrics`); "
                f"{suggest(metric, known)}"
            )
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(row.fingerprint, []).append(row)
        self.rows, self.boards = rows, [Board(group, metric) for group in groups.values()]
        _tell_namesakes_apart(self.boards)

    @cached_property
    def families(self) -> dict[str, list[Board]]:
        """By scenario name: the newest board with the fewest settings, and then its variants."""

        def plainness(board: Board) -> tuple[int, int, int]:
            changes = board.first.settings.keys() - {"evaluation.episodes"}
            return len(changes), len(board.first.settings), -max(row.logged_ms for row in board.rows)

        families: dict[str, list[Board]] = {}
        for board in self.boards:
            families.setdefault(board.first.scenario, []).append(board)
        plain = {name: min(boards, key=plainness) for name, boards in families.items()}
        return {
            name: sorted(boards, key=lambda board: board is not plain[name])
            for name, boards in families.items()
        }

    @property
    def ok(self) -> bool:
        return not any(row.error for row in self.rows)

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        """The document that `--json` prints."""
        results = []
        for board in self.boards:
            bound = board.bound
            results += [
                place.row.summary()
                | {"rank": place.rank, "rank_worst": place.rank_worst, "tied": place.rank != place.rank_worst}
                | {"bound": bound, "behind_leader": place.behind and place.behind.to_json()}
                for place in board.places
            ]
        return {"results": results}

    def __repr__(self) -> str:
        places = [(board, place) for board in self.boards for place in board.places]
        table = self.to_dataframe().assign(
            scenario=[board.title for board, _ in places], rank=[place.label for _, place in places]
        )
        metrics = dict.fromkeys(name for board in self.boards for name in board.headline)
        columns = ["scenario", "rank", "controller", *metrics, "notes"]
        return table.reindex(columns=columns).to_string(index=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for summary in self.to_json()["results"]:
            flat = {key: value for key, value in summary.items() if not isinstance(value, dict | list)}
            flat.pop("behind_leader", None)
            for metric, figures in summary["metrics"].items():
                flat |= {
                    metric: figures["mean"],
                    f"{metric}_low": figures["low"],
                    f"{metric}_high": figures["high"],
                }
            yield flat | summary["settings"] | {"notes": "; ".join(summary.get("notes", ()))}

    def to_dataframe(self) -> "pd.DataFrame":
        """One line for each scenario and controller."""
        import pandas as pd

        return pd.DataFrame(list(self))

    def episodes(self) -> "pd.DataFrame":
        """One line for each scenario, controller, training seed and episode."""
        import pandas as pd

        frames = [
            pd.DataFrame(
                {"scenario": row.scenario, "fingerprint": row.fingerprint, "controller": row.controller}
                | {"status": row.status}
                | {key: [value] * len(trial.episodes["served"]) for key, value in row.settings.items()}
                | {"seed": trial.seed, "episode": range(len(trial.episodes["served"])), **trial.episodes}
            )
            for board in self.boards
            for row in (place.row for place in board.places if not place.row.error)
            for trial in row.trials
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def difference(self, first: str, second: str, metric: str = "reward") -> Estimate:
        """One controller less another, paired by episode, for results of a single scenario."""
        if len(self.boards) != 1:
            raise InputError(f"a difference needs the results of one scenario, not {len(self.boards)}")
        rows = {row.controller: row for row in self.boards[0].scored}
        for row in self.rows:
            if row.outdated and row.controller in (first, second):
                raise InputError(f"{row.controller} is {row.notes[0]}")
        for name in (first, second):
            if name not in rows:
                raise InputError(f"there are no scores of '{name}'; {suggest(name, rows)}")
            if metric not in rows[name].columns:
                raise InputError(f"there are no scores of '{metric}'; {suggest(metric, rows[name].columns)}")
        return rows[first].compare(rows[second], metric)
