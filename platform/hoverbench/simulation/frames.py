"""A simulator's state in the form that is drawn and stored."""

import colorsys
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation.simulator import Simulator

# Paul Tol's muted scheme, which colour-blind readers can tell apart.
_COLOURS = ("#332288", "#117733", "#CC6677", "#44AA99", "#AA4499", "#999933", "#882255", "#88CCEE")
UNSERVED, INACTIVE = -1, -2
_MOST_USERS = 1000


def station_colour(index: int) -> str:
    """Beyond the scheme, hues turn by the golden angle, so that none repeats."""
    if index < len(_COLOURS):
        return _COLOURS[index]
    channels = colorsys.hls_to_rgb(index * 0.381966 % 1, (0.3, 0.42, 0.55)[index % 3], 0.7)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)


@dataclass(frozen=True)
class Backdrop:
    """What stays the same in every frame, as plain data."""

    area_m: Any  # width and height
    step_s: float
    users: int
    no_fly: Any = ()  # rings of corners
    towers_m: Any = ()  # their positions

    @classmethod
    def of(cls, mission: Mission) -> "Backdrop":
        towers_m = [tower.xy_m for tower in mission.site.towers]
        return cls(mission.area_m, mission.step_s, mission.users.count, mission.site.no_fly, towers_m)


@dataclass
class Frame:
    step: int
    coverage: float
    drone_xy_m: Array  # (U, 2)
    battery: Array  # (U,)
    on_air: Array  # (U,)
    user_xy_m: Array  # (n, 2), an even sample of a large crowd
    server: Array  # (n,), a station, UNSERVED or INACTIVE
    altitude_m: Array | None = None  # (U,), where it can be set
    tx_power_dbm: Array | None = None  # (U,), where it can be set


def take_frame(simulator: Simulator) -> Frame:
    """The first episode of the batch."""
    active, server = simulator.active[0], simulator.service.server[0]
    pose = simulator.pose.rows(0)
    shown = slice(None, None, -(-len(active) // _MOST_USERS))
    return Frame(
        step=simulator.step_count,
        coverage=float((server >= 0).sum() / active.sum()) if active.any() else 1.0,
        drone_xy_m=pose.xy_m.copy(),
        battery=simulator.battery[0],
        on_air=simulator.service.offers.on_air[0, : len(pose.xy_m)].copy(),
        user_xy_m=simulator.user_xy_m[0, shown].copy(),
        server=np.where(active, server, INACTIVE)[shown],
        altitude_m=pose.altitude_m,
        tx_power_dbm=pose.tx_power_dbm,
    )
