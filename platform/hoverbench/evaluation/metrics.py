"""The score of an episode, tallied step by step. docs/model.md defines each metric."""

from dataclasses import dataclass

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.simulator import Outcome, Simulator


@dataclass(frozen=True)
class Metric:
    title: str
    digits: int
    higher_is_better: bool = True

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


METRICS = {
    "served": Metric("users served", 1),
    "coverage": Metric("coverage", 3),
    "energy_kj": Metric("energy (kJ)", 0, higher_is_better=False),
    "reward": Metric("reward", 0),
    "swaps": Metric("battery swaps", 1, higher_is_better=False),
    "rate_mbps": Metric("rate (Mbit/s)", 2),
    "fairness": Metric("Jain's fairness", 3),
    "longest_outage_s": Metric("longest outage (s)", 0, higher_is_better=False),
    "distance_km": Metric("distance flown (km)", 1, higher_is_better=False),
    "user_min_per_kj": Metric("user-minutes per kJ", 2),
    "score": Metric("normalised score", 3),
}
TIMELINES = ("served", "coverage", "energy_kj", "reward")


def ratio(top: Array, bottom: Array, empty: float) -> Array:
    quotient: Array = np.divide(top, bottom, out=np.full(top.shape, empty), where=bottom > 0)
    return quotient


class Tally:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._steps: list[dict[str, Array]] = []
        # For each user: steps active, steps served, the present outage, the longest outage.
        self._users = np.zeros((4, *simulator.active.shape), np.int32)

    def add(self, outcome: Outcome) -> None:
        simulator, fleet = self._simulator, self._simulator.mission.drones
        service, active = simulator.service, simulator.active.sum(1)
        sinr = simulator.airwaves.quality(service)[1]
        shared = _follow_users(self._users, simulator.active, service.server, service.load, np.log2(1 + sinr))
        self._steps.append(
            {
                "served": outcome.served,
                "coverage": ratio(outcome.served, active, 1.0),
                "energy_kj": outcome.energy_kj,
                "reward": outcome.reward,
                "swaps": outcome.swaps,
                "active": active,
                "bound": np.minimum(active, fleet.count * fleet.capacity),
                "flown_m": outcome.flown_m.sum(1),
                "mbps": shared * simulator.mission.radio.bandwidth_mhz,
                **simulator.airwaves.shortfall(service, simulator.active, sinr),
            }
        )

    def by_step(self, key: str) -> Array:
        """(B, steps), so that a sum over the steps adds in the same order at any batch size."""
        return np.stack([step[key] for step in self._steps], axis=1, dtype=np.float64)

    def scores(self) -> dict[str, Array]:
        """Every metric, the hard bound on users served, and the unserved by cause. Each (B,)."""
        mission = self._simulator.mission
        total = {key: self.by_step(key).sum(1) for key in self._steps[0]}
        active_steps, served_steps, _, longest = self._users.astype(np.int64)
        served, spread = total["served"], (active_steps > 0).sum(1) * (served_steps**2).sum(1).astype(float)
        return {
            "served": served / mission.steps,
            "coverage": ratio(served, total["active"], 1.0),
            "energy_kj": total["energy_kj"],
            "reward": total["reward"],
            "swaps": total["swaps"],
            "rate_mbps": ratio(total["mbps"], served, 0.0),
            "fairness": np.where(total["active"] > 0, ratio(served**2, spread, 0.0), 1.0),
            "longest_outage_s": longest.max(1) * mission.step_s,
            "distance_km": total["flown_m"] / 1000,
            "user_min_per_kj": ratio(served * mission.step_s / 60, total["energy_kj"], 0.0),
            "score": ratio(served, total["bound"], 1.0),
            **{key: total[key] / mission.steps for key in total if key.startswith(("bound", "lost_to_"))},
        }


@kernel
def _follow_users(users: Array, active: Array, server: Array, load: Array, bits_per_hz: Array) -> Array:
    """Updates the users' counters. Returns the sum of their spectral efficiency, shared within a drone."""
    shared = np.zeros(len(active))
    for b in range(active.shape[0]):
        for n in range(active.shape[1]):
            served = server[b, n] >= 0
            users[0, b, n] += active[b, n]
            users[1, b, n] += served
            users[2, b, n] = users[2, b, n] + 1 if active[b, n] and not served else 0
            users[3, b, n] = max(users[3, b, n], users[2, b, n])
            if served:
                shared[b] += bits_per_hz[b, n] / load[b, server[b, n]]
    return shared
