"""The score of an episode, tallied step by step. docs/model.md defines each metric."""

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.simulation.facts import Step
from hoverbench.simulation.guards import finite, shielded
from hoverbench.simulation.jit import kernel
from hoverbench.simulation.shortfall import Shortfall
from hoverbench.simulation.simulator import Outcome, Simulator

TIMELINES = ("served", "coverage", "energy_kj", "reward")


def ratio(top: Array, bottom: Array, empty: float) -> Array:
    quotient: Array = np.divide(top, bottom, out=np.full(top.shape, empty), where=bottom > 0)
    return quotient


class Gauges:
    """The metrics that the scenario asks for."""

    def __init__(self, simulator: Simulator) -> None:
        world, episodes = simulator.world, simulator.episodes
        self._running = [
            (
                metric,
                shielded(
                    metric,
                    metric.start(world.mission, episodes.rngs(world.scenario.evaluation.seed, "metric")),
                ),
            )
            for metric in world.metrics
        ]

    def read(self, step: Step) -> dict[str, Array]:
        return {
            metric.name: finite(value(step), step.served.shape, metric, "values (episodes)")
            for metric, value in self._running
        }


class Tally:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._steps: list[dict[str, Array]] = []
        self._gauges, self._shortfall = Gauges(simulator), Shortfall(simulator.mission)
        self._readings: list[dict[str, Array]] = []
        # For each user: steps active, steps served, the present outage, the longest outage.
        self._users = np.zeros((4, *simulator.active.shape), np.int32)

    def add(self, outcome: Outcome) -> None:
        simulator, facts = self._simulator, outcome.facts
        active = facts.active.sum(1)
        _follow_users(self._users, facts.active, facts.server)
        self._readings.append(self._gauges.read(facts))
        self._steps.append(
            {
                "served": outcome.served,
                "coverage": ratio(outcome.served, active, 1.0),
                "energy_kj": outcome.energy_kj,
                "reward": outcome.reward,
                "objective": outcome.objective,
                "swaps": outcome.swaps,
                "active": active,
                "bound": np.minimum(active, simulator.mission.capacities.sum()),
                "flown_m": outcome.flown_m.sum(1),
                "mbps": facts.rate_mbps.sum(1),
                **self._shortfall.count(simulator.service, simulator.pose),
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
            **self._further_scores(),
        }

    def _further_scores(self) -> dict[str, Array]:
        world = self._simulator.world
        scores = {"objective": self.by_step("objective").mean(1)} if "objective" in world.columns else {}
        if relief := self._simulator.relief:
            scores |= relief.totals()
        for metric in world.metrics:
            values = np.stack([reading[metric.name] for reading in self._readings], axis=1)
            scores[metric.name] = {"mean": values.mean(1), "sum": values.sum(1), "last": values[:, -1]}[
                metric.over_steps
            ]
        return scores


@kernel
def _follow_users(users: Array, active: Array, server: Array) -> None:
    for b in range(active.shape[0]):
        steps_active, steps_served, outage, longest = users[0, b], users[1, b], users[2, b], users[3, b]
        for n in range(active.shape[1]):
            served = server[b, n] >= 0
            steps_active[n] += active[b, n]
            steps_served[n] += served
            outage[n] = outage[n] + 1 if active[b, n] and not served else 0
            longest[n] = max(longest[n], outage[n])
