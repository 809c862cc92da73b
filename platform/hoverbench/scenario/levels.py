"""The one table of observation levels. Each level also sees the fields of those before it."""

from dataclasses import dataclass
from typing import Literal

from hoverbench.errors import InputError, suggest

Level = Literal["local", "nearby", "global", "oracle"]


@dataclass(frozen=True)
class View:
    fields: tuple[str, ...]  # that this level adds
    own_row_only: bool = False  # drone u's action may depend on row u alone
    ranked: bool = True
    needs_sensing: bool = False


LEVELS: dict[Level, View] = {
    "local": View(
        (
            "drone_xy_m",
            "altitude_m",
            "tx_power_dbm",
            "battery",
            "on_air",
            "has_backhaul",
            "served_xy_m",
            "served_mask",
            "served_sinr",
        ),
        own_row_only=True,
    ),
    "nearby": View(
        ("near_user_xy_m", "near_user_mask", "near_user_served", "near_drone_xy_m", "near_drone_mask"),
        own_row_only=True,
        needs_sensing=True,
    ),
    "global": View(("user_xy_m", "user_active", "server", "rate_mbps")),
    "oracle": View(("future_xy_m", "future_active"), ranked=False),
}


def require_level(level: str, sensing_m: float | None) -> None:
    if level not in LEVELS:
        raise InputError(f"sees: unknown value {level!r}; {suggest(level, LEVELS)}")
    if LEVELS[level].needs_sensing and sensing_m is None:
        raise InputError(f'sees = "{level}" needs the scenario key drones.sensing_m: how far a drone can see')


def visible_fields(level: str, sensing_m: float | None) -> list[str]:
    require_level(level, sensing_m)
    views = list(LEVELS.values())[: list(map(str, LEVELS)).index(level) + 1]
    return [name for view in views if sensing_m or not view.needs_sensing for name in view.fields]
