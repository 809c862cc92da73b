"""The front page's answer: who is best overall, and each controller's rank on each scenario."""

from dataclasses import dataclass

from hoverbench.results.aggregate import Aggregate
from hoverbench.results.boards import Board, Place
from hoverbench.results.rows import counted


@dataclass(frozen=True)
class MatrixCell:
    rank: str = ""
    detail: str = ""
    strength: float = 0.0  # 1 for the first rank, falling to 0 for the last


@dataclass(frozen=True)
class MatrixLine:
    controller: str
    sees: str
    overall: str
    overall_interval: str
    cells: list[MatrixCell]


class Standing:
    def __init__(self, boards: list[Board], overall: Aggregate | None) -> None:
        """`boards` has one for each scenario."""
        self.has_overall = overall is not None
        self._scores = (
            {name: runs.interquartile_mean() for name, runs in overall.runs.items()} if overall else {}
        )
        self.headline, self.basis = self._across(overall) if overall else _on_one(boards)
        places = [{place.row.controller: place for place in board.places} for board in boards]
        levels = {name: place.row.sees for by_name in places for name, place in by_name.items()}
        ranked = [sum(place.rank is not None for place in board.places) for board in boards]
        lines = [
            self._line(
                name,
                sees,
                [_cell(by_name.get(name), count) for by_name, count in zip(places, ranked, strict=True)],
            )
            for name, sees in levels.items()
        ]
        self.lines = sorted(lines, key=self._order)

    def _across(self, overall: Aggregate) -> tuple[str, str]:
        (best, (_, low, _)), *others = self._scores.items()
        titles = [board.first.scenario for board in overall.boards]
        if len(set(titles)) == 1:  # the variants of one scenario
            titles = [board.title for board in overall.boards]
        where = ", ".join(titles) if len(titles) <= 12 else counted(len(titles), "scenario")
        basis = (
            "The overall score is the interquartile mean of users served, as a share of the most that "
            "the fleet "
            f"could serve. It compares the {len(self._scores)} controllers that have run on all of {where}."
        )
        if close := [name for name, (_, _, high) in others if high >= low]:
            named = " and ".join(close) if len(close) <= 3 else f"{len(close)} others"
            basis = f"Its 95% interval overlaps that of {named}, so the lead is not certain. {basis}"
        return f"{best} is best overall", basis

    def _line(self, name: str, sees: str, cells: list[MatrixCell]) -> MatrixLine:
        if name not in self._scores:
            return MatrixLine(name, sees, "-", "", cells)
        score, low, high = self._scores[name]
        return MatrixLine(name, sees, f"{score:.3f}", f"{low:.3f} to {high:.3f}" if high > low else "", cells)

    def _order(self, line: MatrixLine) -> tuple[float, float]:
        strengths = [cell.strength for cell in line.cells if cell.rank[:1].isdigit()]
        overall = self._scores[line.controller][0] if line.controller in self._scores else -1
        return -overall, -sum(strengths) / len(strengths) if strengths else 1


def leaders(board: Board) -> list[str]:
    return [place.row.controller for place in board.places if place.rank == 1]


def _on_one(boards: list[Board]) -> tuple[str, str]:
    board = max(boards, key=lambda board: len(board.scored), default=None)
    if board is None or not leaders(board):
        return "No controller is ranked yet", "Run `hoverbench run paper`, and reload this page."
    best, *level = leaders(board)
    tie = f"Paired tests cannot tell it from {', '.join(level[:5])}. " if level else ""
    advice = "An overall score needs two controllers that have both run on two scenarios."
    return f"{best} is best on {board.title}", tie + advice


def _cell(place: Place | None, ranked: int) -> MatrixCell:
    if place is None:
        return MatrixCell()
    if place.row.status != "ok":
        return MatrixCell("-", place.row.status)
    middle = (place.rank + place.rank_worst) / 2 if place.rank and place.rank_worst else None
    strength = 1 - (middle - 1) / max(ranked - 1, 1) if middle else 0
    return MatrixCell(place.label, f"{place.row.scores('coverage').mean():.1%}", strength**2)
