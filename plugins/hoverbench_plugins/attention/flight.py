"""How the network flies: it improves the fleet's goal and some rival goals in every step."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

import hoverbench as hb
from hoverbench_plugins.attention.links import view
from hoverbench_plugins.attention.network import Refiner
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.settings import Refining
from hoverbench_plugins.planning.clusters import refine
from hoverbench_plugins.planning.motion import MotionEstimate
from hoverbench_plugins.planning.outlook import Outlook

_LLOYD_ROUNDS = 4
_OPENING_ROUNDS = 8  # the first goal decides the longest journeys, so it gets more rivals

# Told of each pass: the network's moves in cells (B, C, U, 2), and the goals that they lead to.
Watcher = Callable[[Outlook, Tensor, hb.Array], None]


def policy(settings: Refining, mission: hb.Mission, weights: hb.Arrays, rngs: hb.Rngs) -> hb.Act:
    with torch_tools.one_thread():
        network = Refiner(settings.width, torch.Generator())
    torch_tools.load_module(network, "network", weights)
    flight = Flight(settings, mission, rngs, network)

    def act(obs: hb.Observation) -> hb.Action:
        with torch.inference_mode(), torch_tools.one_thread():
            return flight.action(obs)

    return act


class Flight:
    def __init__(
        self,
        settings: Refining,
        mission: hb.Mission,
        rngs: hb.Rngs,
        network: Refiner,
        watcher: Watcher | None = None,
    ) -> None:
        self._settings, self._mission, self._network, self._watcher = settings, mission, network, watcher
        self._outlook, self._motion = Outlook(mission, rngs), MotionEstimate(len(rngs), mission.users.count)
        self._scene, self._rounds = self._outlook.scene, 0
        hover_kj, move_kj = self._scene.what_if.energy_kj(
            np.zeros(2), np.array([[[0.0, 0]], [[self._outlook.cell_m, 0]]])
        )[:, 0]
        self._price = mission.energy_weight * (move_kj - hover_kj) / self._outlook.load  # of crossing a cell

    def action(self, obs: hb.Observation) -> hb.Action:
        outlook, scene = self._outlook, self._scene
        outlook.begin(obs, self._motion.predict(obs), obs.user_active)
        if obs.step == 0:
            self._goals = np.stack(
                [outlook.clustered(scene.here, fresh=False)] * (1 + self._settings.rivals), 1
            )
        scene.set_scale(self._goals)
        for _ in range(1 if obs.step else _OPENING_ROUNDS):
            self._compete()
        heading = outlook.traded(self._goals[:, 0])
        self._goals[:, 0] = heading
        heading[..., :2], _ = scene.what_if.route(scene.here[..., :2], heading[..., :2])
        return scene.commit(scene.reachable(heading[:, None])[:, 0])

    def _compete(self) -> None:
        """Afterwards the best goal is first. Rivals start again in turn, from k-means or a changed goal."""
        outlook, goals = self._outlook, self._goals
        for rival in range(1, goals.shape[1]):
            turn, age = divmod(self._rounds + rival - 1, self._settings.rival_steps)
            if age == 0:
                is_fresh = (turn + rival) % 2 == 1
                start = (
                    outlook.clustered(goals[:, 0], fresh=True) if is_fresh else self._one_moved(goals[:, 0])
                )
                goals[:, rival] = outlook.traded(start)
        self._rounds += 1
        refined = self._refined(goals)
        best, episodes = outlook.worth(refined).argmax(1), np.arange(len(goals))
        refined[episodes, 0], refined[episodes, best] = refined[episodes, best], refined[episodes, 0].copy()
        self._goals = refined

    def _one_moved(self, goal: hb.Array) -> hb.Array:
        """The goal with one of its less busy drones sent to a user whom it leaves out."""
        outlook, forecast, drones = self._outlook, self._scene.forecast(goal[:, None]), goal.shape[1]
        load = (forecast.server == np.arange(drones)[:, None]).sum(2)
        idleness = np.where(self._scene.on_air, outlook.draw(drones) / (load + 1), -1)
        moved, chosen = goal.copy(), idleness.argmax(1)[:, None] == np.arange(drones)
        moved[chosen, :2] = outlook.unserved_spots(forecast)[chosen]
        return moved

    def _refined(self, goals: hb.Array) -> hb.Array:
        outlook, scene, count = self._outlook, self._scene, goals.shape[1]
        xy_m, on_air = goals[..., :2].reshape(-1, goals.shape[2], 2), scene.on_air.repeat(count, 0)
        user_xy_m, active = scene.user_xy_m.repeat(count, 0), scene.active.repeat(count, 0)
        seen = view(scene.what_if, self._mission, xy_m, user_xy_m, active, on_air, outlook.cell_m)
        told = [
            scene.sharpness[:, None] / 3 - 1,
            np.tanh(5 * self._price / scene.user_worth),
            np.tanh(outlook.stride_m / outlook.cell_m),
        ]
        settings = np.dstack(np.broadcast_arrays(*told, scene.on_air)[:-1]).repeat(count, 0)
        context = np.dstack([seen.drones, settings])
        centres_m, _ = refine(
            user_xy_m,
            active,
            on_air,
            np.ascontiguousarray(xy_m),
            self._mission.drones.capacity,
            _LLOYD_ROUNDS,
        )
        places = xy_m / outlook.cell_m
        anchors = np.stack([scene.here[..., :2].repeat(count, 0), centres_m], axis=2) / outlook.cell_m
        inputs = (
            torch.from_numpy(array).float() for array in (seen.users, seen.links, context, places, anchors)
        )
        moves = (self._network(*inputs, outlook.load) * torch.from_numpy(on_air[..., None])).unflatten(
            0, (-1, count)
        )
        refined = goals.copy()
        refined[..., :2] += outlook.cell_m * moves.detach().nan_to_num().numpy()
        if self._watcher:
            self._watcher(outlook, moves, refined)
        return outlook.allowed(refined, scene.here)
