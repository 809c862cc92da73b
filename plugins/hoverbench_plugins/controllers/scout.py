import math
from typing import ClassVar

import numpy as np
from pydantic import Field

import hoverbench as hb

_MOST_CELLS = 24  # along a side


class Scout(hb.Controller):
    """Explore until a crowd is in sight that no other drone is nearer to, and then stay with it.

    Each drone keeps its own map of what it has seen, and flies to where it expects to serve most
    for the rest of the mission. Ground that it has not seen lately is expected to be worth `hope`.
    """

    name = "scout"
    sees = "nearby"
    search_space: ClassVar[dict[str, str]] = {"hope": "0.1..2", "memory_steps": "5..200"}

    hope: float = Field(0.4, ge=0, le=10)
    """What unseen ground is expected to give, as a share of a drone's fair load. It falls as time runs out.
    """
    memory_steps: float = Field(60, gt=0, le=1e9)
    """Steps after which a sighting counts for 1/e, and the ground is as good as unseen."""

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> hb.Act:
        fleet, sight_m = mission.drones, mission.drones.sensing_m or 0
        cells_m, shape = _cell_centres(mission.area_m, sight_m), (len(rngs), fleet.count)
        reach_m, stride_m = min(sight_m, _radio_range_m(mission, sight_m)), max(fleet.max_move_m, 1e-6)
        found, trust = np.zeros((2, *shape, len(cells_m)))
        # Each drone has tastes of its own, so that two which start together part.
        taste = np.array([rng.uniform(0.9, 1.1, found.shape[1:]) for rng in rngs])
        fair_load = min(fleet.capacity, mission.users.count / fleet.count)

        def act(obs: hb.Observation) -> hb.Array:
            centre_m, load = _best_crowds(
                obs.drone_xy_m,
                obs.near_user_xy_m,
                obs.near_user_mask,
                obs.near_user_served,
                obs.served_xy_m,
                obs.served_mask,
                obs.near_drone_xy_m,
                obs.near_drone_mask,
                reach_m,
            )
            load = np.minimum(load, fleet.capacity)[..., None]
            gaps_m = np.linalg.norm(cells_m - obs.drone_xy_m[:, :, None], axis=3)
            in_sight = gaps_m <= np.maximum(0.8 * sight_m, gaps_m.min(2, keepdims=True))
            at_crowd = np.linalg.norm(cells_m - centre_m[:, :, None], axis=3).argmin(2)[
                ..., None
            ] == np.arange(len(cells_m))
            found[:] = np.where(at_crowd, load, np.where(in_sight, 0, found))
            trust[:] = np.where(in_sight | at_crowd, 1, trust * math.exp(-1 / self.memory_steps))
            left = mission.steps - obs.step
            hoped = self.hope * fair_load * math.sqrt(left / mission.steps) * taste
            worth = (
                (trust * found + (1 - trust) * hoped) * (left - gaps_m / stride_m) * ~(in_sight | at_crowd)
            )
            stays = load * left >= worth.max(2, keepdims=True)
            moves_m: hb.Array = np.where(stays, centre_m, cells_m[worth.argmax(2)]) - obs.drone_xy_m
            return moves_m

        return act


def _cell_centres(area_m: tuple[float, float], sight_m: float) -> hb.Array:
    counts = [min(_MOST_CELLS, math.ceil(side_m / sight_m * 1.5)) for side_m in area_m]
    axes = [(np.arange(count) + 0.5) * side_m / count for count, side_m in zip(counts, area_m, strict=True)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def _radio_range_m(mission: hb.Mission, most_m: float) -> float:
    """How far a drone that is alone in the air is heard."""
    distances_m = np.linspace(most_m / 50, most_m, 50)
    users_m = np.column_stack([distances_m, np.zeros(50)]).astype(np.float32)[None]
    links = hb.Links(np.zeros((1, 1, 2)), users_m, np.square(users_m).sum(2)[None], mission.height_gap_m)
    radio = mission.radio
    budget_db = radio.tx_power_dbm - radio.noise_dbm - radio.sinr_threshold_db
    return float(
        distances_m[mission.channel.loss_db(mission, links)[0, 0] < budget_db].max(initial=distances_m[0])
    )


@hb.kernel
def _best_crowds(
    xy_m: hb.Array,
    user_xy_m: hb.Array,
    user_mask: hb.Array,
    user_served: hb.Array,
    own_xy_m: hb.Array,
    own_mask: hb.Array,
    drone_xy_m: hb.Array,
    drone_mask: hb.Array,
    reach_m: float,
) -> tuple[hb.Array, hb.Array]:
    """The centre (B, U, 2) and size (B, U) of the largest crowd that each drone may claim."""
    centres_m, sizes = xy_m.copy(), np.zeros(xy_m.shape[:2])
    for b in range(len(xy_m)):
        for u in range(xy_m.shape[1]):
            free = user_mask[b, u] & ~user_served[b, u]
            for n in np.flatnonzero(free):
                gap_m2 = _gap_m2(user_xy_m[b, u, n], xy_m[b, u])
                for v in np.flatnonzero(drone_mask[b, u]):
                    free[n] &= gap_m2 <= _gap_m2(user_xy_m[b, u, n], drone_xy_m[b, u, v])
            users_m = np.concatenate((own_xy_m[b, u][own_mask[b, u]], user_xy_m[b, u][free]))
            # Mean shift, from a few of them. The first is one of its own, and wins a tie.
            for first in range(0, len(users_m), max(1, len(users_m) // 8)):
                centre_m, size = users_m[first].astype(np.float64), 0
                for _ in range(4):
                    x, y, size = 0.0, 0.0, 0
                    for user_m in users_m:
                        if _gap_m2(user_m, centre_m) <= reach_m**2:
                            x, y, size = x + user_m[0], y + user_m[1], size + 1
                    if size:
                        centre_m[0], centre_m[1] = x / size, y / size
                if size > sizes[b, u]:
                    sizes[b, u], centres_m[b, u, 0], centres_m[b, u, 1] = size, centre_m[0], centre_m[1]
    return centres_m, sizes


@hb.kernel
def _gap_m2(first_m: hb.Array, second_m: hb.Array) -> float:
    return float((first_m[0] - second_m[0]) ** 2 + (first_m[1] - second_m[1]) ** 2)
