"""The answer of `hoverbench size`, in words and as a plot."""

from functools import partial
from pathlib import Path
from typing import Any

from hoverbench.reports import figures
from hoverbench.reports.document import Plot, save_plot
from hoverbench.reports.style import Palette
from hoverbench.reports.text import one_line, text_table
from hoverbench.results.rows import Row, counted

PLOT = "coverage-by-fleet-size"
_ADVICE = {
    "capacity": "The drones are full: allow more with --max-drones, or raise drones.capacity.",
    "interference": "The drones drown each other out: try more --frequencies.",
    "range": "Users are out of reach: try other --altitudes, more power, or more drones with --max-drones.",
}


def describe(summary: dict[str, Any]) -> str:
    best, target = summary["best"], summary["target"]
    goal = f"{100 * target['coverage']:g}% coverage in {100 * target['confidence']:g}% of missions"
    if summary["drones"]:
        verdict = f"{counted(summary['drones'], 'drone')} in the air for {goal}."
    else:
        verdict = (
            f"No fleet of up to {summary['searched_drones'][1]} drones reaches {goal}. "
            f"The limit is {summary['limit']}. {_ADVICE[summary['limit']]} "
            "Another controller (-c) may also do better.\nThe best found:"
        )

    def shown(figure: dict[str, Any], form: str) -> str:
        bounds = f" ({figure['low']:{form}} to {figure['high']:{form}})" if figure["low"] is not None else ""
        return f"{figure['mean']:{form}}{bounds}"

    frequencies = "frequency" if best["frequencies"] == 1 else "frequencies"
    lines = [
        [
            "drones in the air",
            f"{best['drones']}, at {best['altitude_m']:g} m, on {best['frequencies']} {frequencies}",
        ],
        ["missions that meet it", f"{shown(best['share_met'], '.0%')} of {best['missions']} fresh ones"],
        ["coverage", shown(best["coverage"], ".1%")],
        ["battery swaps a mission", shown(best["swaps"], ".1f")],
        ["spare drones", f"{best['spares']}, if a recharge takes {summary['recharge_min']:g} min"],
        ["energy a mission", f"{shown(best['energy_kj'], '.0f')} kJ"],
    ]
    models = ", ".join(f"{name} {kind}" for kind, name in summary["models"].items())
    basis = f"Ranges are 95% intervals. This rests on {summary['controller']}, and on {models}."
    if best["missions"] * (1 - target["confidence"]) < 1 - 1e-9 and target["confidence"] < 1:
        basis += f" {best['missions']} missions are too few to show that share; raise --episodes."
    if summary["same_tracks"]:
        basis += " Every mission replays the same tracks."
    return f"{one_line(summary['scenario'])}: {verdict}\n{text_table(lines)}\n{one_line(basis)}"


def plot(searched: list[Row], options: list[str], coverage: float, folder: Path) -> None:
    def label(row: Row) -> str:
        return ", ".join(f"{key.rpartition('.')[2]}={row.settings[key]}" for key in options) or row.controller

    series = [figures.Series(label(row), row, label(row), row.settings["drones.count"]) for row in searched]
    draw = partial(
        figures.sweep, series, "drones in the air", "coverage", Palette(map(label, searched)), coverage
    )
    save_plot(Plot(PLOT, "", draw), folder)
