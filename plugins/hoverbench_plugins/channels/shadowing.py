"""Randomness that stays with a link until its ends move."""

import numpy as np

import hoverbench as hb


class Shadowing:
    """A unit Gaussian for each link, correlated as exp(-shift / distance) (Gudmundson's model)."""

    def __init__(self, rngs: hb.Rngs) -> None:
        self._rngs = rngs
        self._last: hb.Links | None = None
        self._field: hb.Array = np.zeros((), np.float32)

    def shift_m(self, links: hb.Links) -> hb.Array:
        """How far each link's offset has changed since the last call, (B, U, N). Infinite at first."""
        last, self._last = self._last, links
        if last is None:
            return np.full_like(links.ground_m2, np.inf)
        drones_m = (links.drone_xy_m - last.drone_xy_m).astype(np.float32)
        users_m = links.user_xy_m - last.user_xy_m
        dx, dy = (drones_m[:, :, None, axis] - users_m[:, None, :, axis].copy() for axis in range(2))
        shift_m: hb.Array = np.sqrt(dx * dx + dy * dy + (links.height_gap_m - last.height_gap_m) ** 2)
        return shift_m

    def advance(self, correlation: hb.Array) -> hb.Array:
        fresh = np.empty_like(correlation)
        for rng, episode in zip(self._rngs, fresh, strict=True):
            rng.standard_normal(out=episode, dtype=np.float32)
        field: hb.Array = correlation * self._field + np.sqrt(1 - correlation * correlation) * fresh
        self._field = field
        return field


def decay(shift_m: hb.Array, distance_m: hb.Array | float) -> hb.Array:
    # Capped, since subnormal floats are very slow.
    correlation: hb.Array = np.exp(-np.minimum(shift_m / distance_m, 30))
    return correlation
