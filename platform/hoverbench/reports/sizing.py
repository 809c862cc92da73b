"""The answer of `hoverbench size` in words."""

import math
from typing import Any

from hoverbench.reports.text import Cells, one_line, text_table
from hoverbench.results.rows import counted

_CAUSES = {
    "capacity": "at a full station",
    "interference": "drowned by interference",
    "range": "out of radio range",
    "off_air": "under a drone off the air",
    "backhaul": "without backhaul",
    "reach": "too far from the base",
}
_LIMITS = {
    "capacity": "Drones are full: allow more with --max-drones, raise drones.capacity, "
    "or try more --frequencies, so that neighbours can share a crowd.",
    "interference": "The drones drown each other out: try more --frequencies.",
    "range": "Users are out of radio range: try other --altitudes, more power, or more --max-drones.",
    "off_air": "Drones are off the air too often: see drones.failures.",
    "backhaul": "Users are beyond any chain of hops: raise base.backhaul.range_m, move the --base, "
    "or allow more relays with --max-drones.",
    "reach": "Users are further from the base than a drone can fly and return: "
    "move the --base, or use a larger battery.",
}


def assumption_cells(assumptions: list[dict[str, Any]]) -> Cells:
    lines = [
        [one["name"], one["value"] + (" (default)" if one["default"] else ""), one["key"]]
        for one in assumptions
    ]
    return [["the answer rests on", "value", "scenario key"], *lines]


def verdict(summary: dict[str, Any]) -> str:
    target, limit = summary["target"], summary["limit"]
    goal = f"{100 * target['coverage']:g}% coverage in {100 * target['confidence']:g}% of missions"
    if limit is None:
        return (
            f"{counted(summary['drones'], 'drone')} on station for {goal}, "
            f"from {counted(summary['airframes'], 'airframe')} and {_batteries(summary['batteries'])}."
        )
    return (
        f"No fleet of up to {summary['searched_drones'][1]} drones reaches {goal}. The limit is "
        f"{limit.replace('_', ' ')}. "
        f"{_LIMITS[limit]} Another controller (-c) may also do better."
    )


def fleet_cells(summary: dict[str, Any]) -> Cells:
    best = summary["best"]
    frequencies = "frequency" if best["frequencies"] == 1 else "frequencies"
    causes = sorted(best["unserved_by_cause"].items(), key=lambda item: -item[1])
    return [
        ["the best fleet found" if summary["limit"] else "the fleet", ""],
        [
            "drones on station",
            f"{best['drones']}, at {best['altitude_m']:g} m, on {best['frequencies']} {frequencies}",
        ],
        *(
            [["base at", "latitude {:.5f}, longitude {:.5f}".format(*place)]]
            if (place := summary["base_lat_lon"])
            else []
        ),
        ["airframes", str(best["airframes"])],
        ["batteries", f"{best['batteries']}, all full at the start"],
        [
            "chargers",
            f"{best['chargers']}, drawing {best['charging_kw']:g} kW, to charge each battery as it lands",
        ],
        ["missions that meet it", f"{_shown(best['share_met'], '.0%')} of {best['missions']} fresh ones"],
        ["coverage", _shown(best["coverage"], ".1%", most=1)],
        [
            "users unserved, by cause",
            ", ".join(f"{count:.1f} {_CAUSES[cause]}" for cause, count in causes if count >= 0.05) or "none",
        ],
        ["relief flights a mission", _shown(best["swaps"], ".1f")],
        ["energy a mission", f"{_shown(best['energy_kj'], '.0f')} kJ"],
    ]


def basis(summary: dict[str, Any]) -> str:
    missions, confidence = summary["best"]["missions"], summary["target"]["confidence"]
    words = f"Ranges are 95% intervals. The controller is {summary['controller']}."
    words += f" Airframes, batteries and chargers are the most that any of {missions} other missions needed."
    if missions * (1 - confidence) < 1 - 1e-9 and confidence < 1:
        words += f" {missions} missions are too few to show that share; raise --episodes."
    if summary["same_tracks"]:
        words += " Every mission replays the same tracks."
    return words


def describe(summary: dict[str, Any]) -> str:
    heading = f"{one_line(summary['scenario'])}: {verdict(summary)}"
    return "\n\n".join([heading, text_table(fleet_cells(summary)), one_line(basis(summary))])


def _batteries(count: int) -> str:
    return "1 battery" if count == 1 else f"{count:,} batteries"


def _shown(figure: dict[str, Any], form: str, most: float = math.inf) -> str:
    """An interval is cut to what is possible."""
    if figure["low"] is None:
        return f"{figure['mean']:{form}}"
    return f"{figure['mean']:{form}} ({max(figure['low'], 0):{form}} to {min(figure['high'], most):{form}})"
