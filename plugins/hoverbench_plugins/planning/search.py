"""Local search over placements, one drone at a time, for all episodes at once."""

from collections.abc import Callable

import numpy as np

import hoverbench as hb

Value = Callable[[hb.Array], hb.Array]  # placements (B, C, U, D) to their worth (B, C)


def best_of(placements_m: hb.Array, value: Value) -> tuple[hb.Array, hb.Array]:
    """The best placement of each episode (B, U, D) and its worth (B,). The first wins a tie."""
    worth = value(placements_m)
    return placements_m[np.arange(len(worth)), worth.argmax(1)], worth.max(1)


def improve(
    plan_m: hb.Array, worth: hb.Array, offers_m: hb.Array, movers: hb.Array, value: Value
) -> tuple[hb.Array, hb.Array]:
    """Try each of the `movers` alone at its offered places (B, K, U, D), then the best changes together."""
    episodes, tries, drones, numbers = offers_m.shape
    alone = (movers[:, None] == np.arange(drones))[..., None]
    trials_m = np.where(alone, offers_m[:, :, None], plan_m[:, None, None]).reshape(
        episodes, -1, drones, numbers
    )
    gains = np.zeros((episodes, tries, drones))
    gains[..., movers] = (value(trials_m) - worth[:, None]).reshape(episodes, tries, -1)
    best_m, gain = np.take_along_axis(offers_m, gains.argmax(1)[:, None, :, None], 1), gains.max(1)
    # Changes interact, so try the best one, the best two, the best four and so on.
    order = (-gain).argsort(1, kind="stable").argsort(1)
    counts = 2 ** np.arange((len(movers) - 1).bit_length() + 1)
    changed = (order[:, None] < counts[:, None]) & (gain[:, None] > 0)
    return best_of(np.where(changed[..., None], best_m, plan_m[:, None]), value)
