"""Tracks, demand and failures. All are drawn up front, so that every controller meets the same ones."""

import math

import numpy as np

from hoverbench.components.mission import Array, Mission, Rngs, Tracks
from hoverbench.errors import ContractError
from hoverbench.scenario.schema import Demand, Failures
from hoverbench.simulation.guards import checked
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.world import World


def whole_steps(duration_s: float, step_s: float) -> int:
    return math.ceil(duration_s / step_s - 1e-9)


def draw_demand(demand: Demand, mission: Mission, rngs: Rngs) -> Array:
    """Who wants service, (B, steps + 1, N): exponential spells, sampled exactly from the steady state."""
    share_on = demand.mean_on_s / (demand.mean_on_s + demand.mean_off_s)
    memory = math.exp(-mission.step_s * (1 / demand.mean_on_s + 1 / demand.mean_off_s))
    draws = np.stack([rng.random((mission.steps + 1, mission.users.count), np.float32) for rng in rngs])
    wanted: Array = draws < share_on
    turns_on, stays_on = draws < share_on * (1 - memory), draws < share_on * (1 - memory) + memory
    for time in range(1, mission.steps + 1):
        wanted[:, time] = turns_on[:, time] | (stays_on[:, time] & wanted[:, time - 1])
    return wanted


def draw_working(failures: Failures, mission: Mission, rngs: Rngs) -> Array:
    """Which drones work in the step that begins at each time, (B, steps + 1, U)."""
    times = mission.steps + 1
    chance = -math.expm1(-failures.rate_per_h * mission.step_s / 3600)
    random = np.stack([rng.random((times, mission.drones.count)) < chance for rng in rngs])
    random[:, 0] = False  # no time has passed yet
    scheduled = np.zeros(random.shape[1:], bool)
    for failure in failures.scheduled:
        scheduled[whole_steps(failure.at_s, mission.step_s) :, failure.drone][:1] = True
    outage = times if failures.replace_s is None else max(1, whole_steps(failures.replace_s, mission.step_s))
    working, back_at = np.empty_like(random), np.zeros(random[:, 0].shape, np.int64)
    for time in range(times):
        # Only a drone that has just flown can fail at random.
        back_at[scheduled[time] | (random[:, time] & (back_at < time))] = time + outage
        working[:, time] = back_at <= time
    return working


def draw_users(world: World, episodes: Episodes) -> tuple[Array, Array]:
    """Positions (B, steps + 1, N, 2), and who is active (B, steps + 1, N)."""
    mission, model, seed = world.mission, world.mobility, world.scenario.evaluation.seed
    shape = (len(episodes), mission.steps + 1, mission.users.count)
    tracks = model.start(mission, episodes.rngs(seed, "users"))
    if not isinstance(tracks, Tracks):
        raise ContractError(f"mobility '{model.name}' must return hb.Tracks, not a {type(tracks).__name__}")
    xy_m = checked(tracks.xy_m, (*shape, 2), np.float32, model, "positions (episodes, steps + 1, users, xy)")
    if not (xy_m.min() > -1e15 and xy_m.max() < 1e15):
        raise ContractError(f"mobility '{model.name}' gave a NaN or infinite position")
    active = np.ones(shape, bool)
    if tracks.active is not None:
        active &= checked(tracks.active, shape, bool, model, "an active mask (episodes, steps + 1, users)")
    if demand := world.scenario.users.demand:
        active &= draw_demand(demand, mission, episodes.rngs(seed, "demand"))
    return xy_m, active
