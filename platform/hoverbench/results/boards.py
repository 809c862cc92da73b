"""Rows of one fingerprint, ranked; and the results of a command as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hoverbench.errors import InputError, suggest
from hoverbench.evaluation.metrics import METRICS
from hoverbench.results.rows import Row, titled
from hoverbench.results.statistics import Estimate, distinguishable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Place:
    row: Row
    rank: int | None = None  # None for references and failed rows
    tied: bool = False
    behind: Estimate | None = None  # the paired difference from the leader
    level_with: str | None = None  # the row just above, if it has a better rank yet cannot be told apart

    @property
    def label(self) -> str:
        return "-" if self.rank is None else f"{self.rank}{'=' * self.tied}"


class Board:
    def __init__(self, rows: list[Row], metric: str = "reward") -> None:
        self.metric, self.first, self._rows = metric, rows[0], rows
        self.title = self.first.title
        sign = METRICS[metric].sign
        self.scored = sorted(
            (row for row in rows if not row.error),
            key=lambda row: (-sign * row.scores(metric).mean(), row.controller),
        )

    @cached_property
    def places(self) -> list[Place]:
        """A row shares the rank of the best row of its group until it can be told apart from that row."""
        ranked = [row for row in self.scored if row.sees != "oracle"]
        samples = [row.scores(self.metric) for row in ranked]
        leaders: list[int] = []
        level_with: dict[int, str] = {}
        if ranked:
            apart = distinguishable(samples)
            # Two learners cannot be told apart while the spread of either is unknown.
            trained, single = np.array([(row.trained, row.single_seed) for row in ranked]).T
            apart &= ~(np.outer(trained, single) | np.outer(single, trained))
            for k in range(len(ranked)):
                leaders.append(k if k == 0 or apart[leaders[-1], k] else leaders[-1])
                if k and leaders[k] == k and not apart[k - 1, k]:
                    level_with[k] = ranked[k - 1].controller
        tied = {leader for k, leader in enumerate(leaders) if leader != k} | level_with.keys()
        places = [
            Place(
                row,
                leader + 1,
                leader in tied,
                row.compare(ranked[0], self.metric) if k else None,
                level_with.get(k),
            )
            for k, (row, leader) in enumerate(zip(ranked, leaders, strict=True))
        ]
        unranked = [row for row in self.scored if row.sees == "oracle"] + [
            row for row in self._rows if row.error
        ]
        return places + [Place(row) for row in unranked]

    @property
    def bound(self) -> float | None:
        """The mean of min(active users, drones x capacity)."""
        return float(self.scored[0].scores("bound").mean()) if self.scored else None

    @cached_property
    def warnings(self) -> list[str]:
        return [
            f"These rows were scored with different code of the model '{name}'. Rerun them before comparing."
            for name in self.first.model_code
            if len({row.model_code.get(name) for row in self.scored}) > 1
        ]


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
            board.title = titled(board.first.scenario, board.first.settings | differences)


class Results:
    """Iterating gives one flat record for each scenario and controller."""

    def __init__(self, rows: list[Row], metric: str = "reward") -> None:
        if metric not in METRICS:
            raise InputError(f"unknown metric '{metric}'; {suggest(metric, METRICS)}")
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(row.fingerprint, []).append(row)
        self.rows, self.boards = rows, [Board(group, metric) for group in groups.values()]
        _tell_namesakes_apart(self.boards)

    @property
    def ok(self) -> bool:
        return not any(row.error for row in self.rows)

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        """The document that `--json` prints."""
        return {
            "results": [
                place.row.summary()
                | {"rank": place.rank, "tied": place.tied, "level_with": place.level_with, "bound": bound}
                | ({"warnings": board.warnings} if board.warnings else {})
                | {"behind_leader": place.behind and place.behind.to_json()}
                for board, bound in ((board, board.bound) for board in self.boards)
                for place in board.places
            ]
        }

    def __repr__(self) -> str:
        columns = ["scenario", "rank", "controller", "served", "coverage", "energy_kj", "reward"]
        return self.to_dataframe().reindex(columns=columns).to_string(index=False)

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
            yield (
                flat
                | summary["settings"]
                | {"notes": "; ".join([*summary.get("notes", ()), *summary.get("warnings", ())])}
            )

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
                | {key: [value] * len(trial.episodes["served"]) for key, value in row.settings.items()}
                | {"seed": trial.seed, "episode": range(len(trial.episodes["served"])), **trial.episodes}
            )
            for board in self.boards
            for row in board.scored
            for trial in row.trials
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def difference(self, first: str, second: str, metric: str = "reward") -> Estimate:
        """One controller less another, paired by episode, for results of a single scenario."""
        if len(self.boards) != 1:
            raise InputError(f"a difference needs the results of one scenario, not {len(self.boards)}")
        rows = {row.controller: row for row in self.boards[0].scored}
        for name, known in [(first, list(rows)), (second, list(rows)), (metric, list(METRICS))]:
            if name not in known:
                raise InputError(f"there are no scores of '{name}'; {suggest(name, known)}")
        return rows[first].compare(rows[second], metric)
