"""Leaderboards as text, Markdown, LaTeX, CSV and marl-eval's JSON."""

import json
import math
from collections.abc import Callable

from hoverbench.reports.marl_eval import marl_eval_json
from hoverbench.reports.text import (
    csv_table,
    latex_text,
    markdown_table,
    markdown_text,
    one_line,
    text_table,
)
from hoverbench.results.boards import Board, Results
from hoverbench.results.rows import Row, counted
from hoverbench.results.statistics import Estimate


def figure(estimate: Estimate, digits: int) -> str:
    half = estimate.half_width()
    if 0 < abs(estimate.mean) < 10**-digits:  # a small gap must not print as -0
        digits = min(digits + 3, math.ceil(-math.log10(abs(estimate.mean))))
    return f"{estimate.mean:z.{digits}f}" + ("" if half is None else f" ± {half:.{digits}f}")


def score_cell(row: Row, metric: str) -> str:
    return (
        "-"
        if row.error or metric not in row.columns
        else figure(row.estimate(metric), row.columns[metric].digits)
    )


def board_cells(board: Board) -> list[list[str]]:
    metrics = board.headline
    lines = [
        ["rank", "controller", "sees", *(m.replace("energy_kj", "energy (kJ)") for m in metrics), "notes"]
    ]
    for place in board.places:
        row = place.row
        figures = [score_cell(row, metric) for metric in metrics]
        lines.append(
            [
                place.label,
                row.controller,
                row.sees,
                *figures,
                "; ".join(board.notes(row)),
            ]
        )
    return lines if any(line[-1] for line in lines[1:]) else [line[:-1] for line in lines]


def caption(board: Board) -> str:
    episodes = board.first.identity["evaluation.episodes"]
    sentences = [f"Ranked by {board.metric} on {counted(episodes, 'episode')}, with 95% intervals."]
    if any(place.rank != place.rank_worst for place in board.places):
        sentences.append("A range gives the ranks that paired tests cannot rule out.")
    if board.bound is not None:
        sentences.append(f"Hard bound: {board.bound:.1f} users served.")
    return " ".join([*sentences, f"Fingerprint {board.first.fingerprint}."])


def _text(board: Board) -> str:
    heading = ": ".join(filter(None, [board.title, board.first.description]))
    return f"{one_line(heading)}\n{text_table(board_cells(board))}\n{caption(board)}"


def _markdown(board: Board) -> str:
    heading, description = f"### {markdown_text(board.title)}", markdown_text(board.first.description)
    return "\n\n".join(
        filter(
            None, [heading, description, markdown_table(board_cells(board)), markdown_text(caption(board))]
        )
    )


def _latex(board: Board) -> str:
    cells = board_cells(board)
    # Notes go into the caption, since a column of them would overrun the page.
    notes = [f"{line[1]}: {line[-1]}." for line in cells[1:] if cells[0][-1] == "notes" and line[-1]]
    cells = [line[:-1] for line in cells] if notes else cells
    header, *body = (" & ".join(map(latex_text, line)) + r" \\" for line in cells)
    words = latex_text(" ".join([f"{board.title}.", board.first.description, caption(board), *notes]))
    columns = "lll" + "r" * (len(cells[0]) - 3)
    opening = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{words}}}",
        rf"\begin{{tabular}}{{{columns}}}",
    ]
    return "\n".join(
        [*opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    )


def _each(render: Callable[[Board], str]) -> Callable[[Results], str]:
    return lambda results: "\n\n".join(map(render, results.boards))


FORMATS: dict[str, Callable[[Results], str]] = {
    "text": _each(_text),
    "json": lambda results: json.dumps(results.to_json(), default=str),
    "markdown": _each(_markdown),
    "latex": _each(_latex),
    "csv": csv_table,
    "marl-eval": marl_eval_json,
}
