"""Scenarios that the rules can run, but that no real fleet could fly."""

from hoverbench.components.mission import Mission
from hoverbench.simulation.flight import Flight


def too_fast(mission: Mission) -> str | None:
    reach_m = mission.drones.speed_mps * mission.step_s
    if mission.drones.max_move_m <= reach_m:
        return None
    return (
        f"a move of {mission.drones.max_move_m:g} m takes longer than a step, while users wait; "
        f"for real speeds, set drones.max_move_m to at most {reach_m:g}"
    )


def too_long(mission: Mission) -> str | None:
    if Flight(mission).hover_kj <= mission.drones.battery_wh * 3.6 * (1 - mission.drones.reserve) / 2:
        return None
    return "a step uses over half of the usable battery, so too few swaps are counted; shorten step_s"
