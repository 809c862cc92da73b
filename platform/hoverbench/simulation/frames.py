"""A simulator's state in the form that is drawn and stored."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.terrain import Ground
from hoverbench.simulation.world import World

# Paul Tol's muted scheme, which colour-blind readers can tell apart.
_COLOURS = ("#332288", "#117733", "#CC6677", "#44AA99", "#AA4499", "#999933", "#882255", "#88CCEE")
SITE_COLOUR, RELIEF_COLOUR = "#A6761D", "#E69F00"
UNSERVED, INACTIVE = -1, -2
_MOST_USERS, _MOST_SITES, _MOST_AREAS, _MOST_CORNERS, _RELIEF_CELLS = 1000, 1500, 200, 200, 120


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
    base_m: Any = None
    ground_m: Any = None  # heights on a coarse grid from corner to corner, with rows running north
    sites_m: Any = ()  # x, y and weight
    areas_m: Any = ()  # rings of corners

    @classmethod
    def of(cls, world: World) -> "Backdrop":
        mission, ground_m = world.mission, None
        if terrain := mission.site.terrain:
            axes_m = (np.linspace(0, side_m, _RELIEF_CELLS) for side_m in mission.area_m)
            ground_m = Ground.of(terrain).height_m(np.dstack(np.meshgrid(*axes_m))).round(1).tolist()
        landmarks = world.mobility.landmarks(mission)
        return cls(
            mission.area_m,
            mission.step_s,
            mission.users.count,
            mission.site.no_fly,
            [tower.xy_m for tower in mission.site.towers],
            mission.base.xy_m if mission.base else None,
            ground_m,
            [
                [round(x_m), round(y_m), weight]
                for x_m, y_m, weight in _thinned(landmarks.sites_m, _MOST_SITES)
            ],
            [
                np.round(_thinned(ring, _MOST_CORNERS)).tolist()
                for ring in _thinned(landmarks.areas_m, _MOST_AREAS)
            ],
        )

    def shade(self) -> Array:
        """The hills as if lit from the north-west, from 0 to 255, with rows running south."""
        ground_m = np.array(self.ground_m)
        north, east = np.gradient(ground_m, *(np.array(self.area_m)[::-1] / (len(ground_m) - 1)))
        facing = (east - north) / np.sqrt(2 * (1 + east**2 + north**2))
        height = (ground_m - ground_m.min()) / max(np.ptp(ground_m), 1)
        return np.asarray((240 + 70 * facing - 35 * height).clip(120, 255)[::-1], np.uint8)


def _thinned(items: Sequence[Any], most: int) -> Sequence[Any]:
    return items[:: max(1, -(-len(items) // most))]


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
    relieved: Array | None = None  # (U,), with a base: whether a relief took over in this step
    next_hop: Array | None = None  # (U,), with backhaul: a drone, TO_MAST or CUT_OFF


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
        on_air=simulator.service.flying[0].copy(),
        user_xy_m=simulator.user_xy_m[0, shown].copy(),
        server=np.where(active, server, INACTIVE)[shown],
        altitude_m=pose.altitude_m,
        tx_power_dbm=pose.tx_power_dbm,
        relieved=simulator.relief.relieved[0] if simulator.relief else None,
        next_hop=None if simulator.service.next_hops is None else simulator.service.next_hops[0],
    )
