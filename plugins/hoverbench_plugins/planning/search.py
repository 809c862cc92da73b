"""Local search over placements, one drone at a time, for all episodes at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import hoverbench as hb
from hoverbench_plugins.planning.appraisal import Appraisal
from hoverbench_plugins.planning.soft_count import SHARPEST

Value = Callable[[hb.Array], hb.Array]  # placements (B, C, U, D) to their worth (B, C)


@dataclass
class Worth:
    """A value that is the fleet's service, less a cost for each drone that depends on its own place alone."""

    scene: Appraisal
    cost: Callable[[hb.Array], hb.Array]  # placements to (B, C, U)
    sharpest: int = SHARPEST
    # What becomes of a placement, if moves can be cancelled.
    flown: Callable[[hb.Array], hb.Array] | None = None

    def __call__(self, placements: hb.Array) -> hb.Array:
        placements = self.flown(placements) if self.flown else placements
        worth: hb.Array = self.scene.service(placements, self.sharpest) - self.cost(placements).sum(2)
        return worth

    def screen(self, plan: hb.Array, offers: hb.Array, movers: hb.Array) -> hb.Array:
        costs = self.cost(np.concatenate([plan[:, None], offers], axis=1))[..., movers]
        gains: hb.Array = self.scene.service_if_moved(plan, offers, movers, self.sharpest) - (
            costs[:, 1:] - costs[:, :1]
        )
        return gains


def best_of(placements_m: hb.Array, value: Value) -> tuple[hb.Array, hb.Array]:
    """The best placement of each episode (B, U, D) and its worth (B,). The first wins a tie."""
    worth = value(placements_m)
    return placements_m[np.arange(len(worth)), worth.argmax(1)], worth.max(1)


def improve(
    plan_m: hb.Array, worth: hb.Array, offers_m: hb.Array, movers: hb.Array, value: Value
) -> tuple[hb.Array, hb.Array]:
    """Try each of the `movers` alone at its offered places (B, K, U, D), then the best changes together."""
    episodes, tries, drones, numbers = offers_m.shape
    gains = np.zeros((episodes, tries, drones))
    if isinstance(value, Worth) and value.scene.can_screen:
        gains[..., movers] = value.screen(plan_m, offers_m, movers)
    else:
        alone = (movers[:, None] == np.arange(drones))[..., None]
        trials_m = np.where(alone, offers_m[:, :, None], plan_m[:, None, None]).reshape(
            episodes, -1, drones, numbers
        )
        gains[..., movers] = (value(trials_m) - worth[:, None]).reshape(episodes, tries, -1)
    best_m, gain = np.take_along_axis(offers_m, gains.argmax(1)[:, None, :, None], 1), gains.max(1)
    # Changes interact, so try the best few together, as well as all of them.
    order = (-gain).argsort(1, kind="stable").argsort(1)
    counts = np.unique([max(1, len(movers) // 10), max(1, round(len(movers) / 2.5)), len(movers)])
    changed = (order[:, None] < counts[:, None]) & (gain[:, None] > 0)
    found_m, found = best_of(np.where(changed[..., None], best_m, plan_m[:, None]), value)
    return np.where((found > worth)[:, None, None], found_m, plan_m), np.maximum(found, worth)
