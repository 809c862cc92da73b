"""One episode batch of the planner: choose where the fleet should be, then the best move towards it."""

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.gain_table import tabulated_gain
from hoverbench_plugins.planning.motion import mean_by_drone
from hoverbench_plugins.planning.outlook import TRIES, Outlook, ground_distance
from hoverbench_plugins.planning.search import Value, Worth, best_of, improve

_PULL = 0.3  # share of its load that a travelling drone gives up for a step of progress
_FRESH_STARTS, _FIRST_STARTS = 6, 40  # of k-means, in each step and in the first
_LINKS_A_TRY = 2_000_000  # bounds the work of a round


class Plan:
    def __init__(self, mission: hb.Mission, rngs: hb.Rngs, rounds: int) -> None:
        self._mission, self._rounds = mission, rounds
        self._outlook = Outlook(mission, rngs, tabulated_gain(mission))
        self._scene = self._outlook.scene
        self._goal: hb.Array | None = None
        self._step, self._drift_m = 0, np.zeros((len(rngs), mission.drones.count, 2))

    def action(self, obs: hb.Observation, user_xy_m: hb.Array, active: hb.Array) -> hb.Action:
        """`user_xy_m` and `active` are the users as they are expected to be when the step is scored."""
        self._step = obs.step
        self._outlook.begin(obs, user_xy_m, active)
        self._drift_m = mean_by_drone(user_xy_m - obs.user_xy_m, obs.server, self._mission.drones.count)
        self._goal = self._choose_goal()
        return self._scene.commit(self._choose_next(self._goal))

    def _choose_goal(self) -> hb.Array:
        """The best placement with no move limit. A search within reach alone sticks in poor optima."""
        outlook, here = self._outlook, self._scene.here
        starts = [here] if self._goal is None else [self._goal, here, self._drifted(self._goal)]
        starts += [
            outlook.clustered(starts[0], fresh=k > 0)
            for k in range(_FRESH_STARTS if self._step else _FIRST_STARTS)
        ]
        placements = outlook.allowed(np.stack(starts, 1), here)
        self._scene.set_scale(placements)
        goal, worth = best_of(placements, outlook.worth)
        for turn in range(max(1, 3 * self._rounds // 4) if self._step else 4 * self._rounds):
            offers = outlook.around(goal, outlook.cell_m / 2)
            offers[:, 0, :, :2] = outlook.unserved_spots(self._scene.forecast(goal[:, None]))
            goal, worth = improve(
                goal, worth, outlook.allowed(offers, goal), self._movers(turn), outlook.worth
            )
            if "altitude_m" in self._mission.controls:
                goal, worth = self._adjust("altitude_m", goal, worth, turn, outlook.worth)
        return outlook.traded(goal)

    def _choose_next(self, goal: hb.Array) -> hb.Array:
        outlook, scene, here, heading = self._outlook, self._scene, self._scene.here, goal.copy()
        heading[..., :2], way_m = scene.what_if.route(here[..., :2], goal[..., :2])
        travelling = ((way_m > outlook.stride_m) | (heading != goal).any(2))[:, None]

        def cost(placements: hb.Array) -> hb.Array:
            steps_to_go = ground_distance(placements, heading) * travelling / outlook.stride_m
            found: hb.Array = (
                scene.energy_cost(placements)
                + _PULL * outlook.load * scene.user_worth[..., None] * steps_to_go
            )
            return found

        # Moves that are safe alone may be cancelled together.
        value = Worth(scene, cost, flown=scene.reachable if self._mission.drones.separation_m else None)
        # The altitude heads for the goal's at once, so that one step need not repay a whole climb.
        hover = np.dstack([here[..., :2], goal[..., 2:]])
        plan, worth = best_of(scene.reachable(np.stack([heading, hover, self._drifted(hover)], 1)), value)
        for turn in range(self._rounds):
            offers = outlook.around(plan, min(outlook.stride_m, outlook.cell_m / 2))
            offers[:, 0, :, :2] = (plan + here)[..., :2] / 2
            plan, worth = improve(plan, worth, scene.reachable(offers), self._movers(turn), value)
            # Power changes at once, so it is chosen anew in each step. In a goal, a drone that had
            # turned itself down would look useless everywhere else.
            if "tx_power_dbm" in self._mission.controls:
                plan, worth = self._adjust("tx_power_dbm", plan, worth, turn, value)
        return plan

    def _drifted(self, placement: hb.Array) -> hb.Array:
        """With each drone moved as its users are about to move."""
        return np.dstack([placement[..., :2] + self._drift_m, placement[..., 2:]])

    def _adjust(
        self, control: str, plan: hb.Array, worth: hb.Array, turn: int, value: Value
    ) -> tuple[hb.Array, hb.Array]:
        """Tries other values of a control: for each drone alone, then for the whole fleet at once."""
        low, high = self._mission.controls[control]
        draws = self._outlook.draw(TRIES // 2, self._mission.drones.count)
        changes = np.concatenate([30.0**-draws, -(30.0**-draws)], axis=1) * (high - low)

        def changed(plan: hb.Array, changes: hb.Array) -> hb.Array:
            offers = plan[:, None].repeat(changes.shape[1], 1)
            targets = self._scene.targets(offers)[control]
            targets[...] = (targets + changes).clip(low, high)
            return offers

        plan, _ = improve(plan, worth, changed(plan, changes), self._movers(turn), value)
        return best_of(np.concatenate([plan[:, None], changed(plan, changes[:, :, :1])], axis=1), value)

    def _movers(self, turn: int) -> hb.Array:
        """The drones that a round tries to move. In a large fleet they take turns."""
        drones = self._mission.drones.count
        links = self._mission.users.count * (1 if self._scene.can_screen else drones)
        count = min(drones, max(1, _LINKS_A_TRY // links))
        return ((self._step * self._rounds + turn) * count + np.arange(count)) % drones
