"""The users that a placement can be expected to serve, given that predictions are imperfect."""

import math

import numpy as np

import hoverbench as hb

SHARPEST = 6
_FAR_FROM_FULL = 8 * math.log(2)  # roundings; with this, the rounded cap has no kink at the capacity


class SoftCount:
    """A user counts s^a / (1 + s^a), where s is its SINR over the threshold and a = 2^sharpness.

    Each episode uses the sharpness that has best foretold its service so far: sharp when users
    and channel are predictable, soft under shadowing.
    """

    def __init__(self, mission: hb.Mission, episodes: int) -> None:
        self._threshold = np.float32(10 ** (mission.radio.sinr_threshold_db / 10))
        self._capacities = mission.capacities
        self._errors = np.tile(1e-3 * abs(np.arange(SHARPEST + 1) - 2.0), (episodes, 1))
        self._promised: tuple[hb.Array, hb.Array, hb.Array] | None = None

    @property
    def sharpness(self) -> hb.Array:
        best: hb.Array = self._errors.argmin(1)
        return best

    def __call__(
        self,
        link: hb.Array,
        sinr: hb.Array,
        active: hb.Array,
        sharpest: int,
        episodes: slice = slice(None),
        handed_on: hb.Array | None = None,
    ) -> hb.Array:
        """From each user's station and its SINR, (B, C, N), to (B, C).

        `handed_on` (B, S) adds to each station's capacity the users that it passes to others.
        """
        sharpness = np.minimum(self.sharpness[episodes], sharpest)
        room = np.tile(self._capacities, (len(link), 1))
        if handed_on is not None:
            room += handed_on
        return _count(sinr, link, active[episodes], sharpness, self._threshold, room)

    def promise(self, forecast: hb.Forecast, active: hb.Array) -> None:
        """Remember the forecast for the one placement that is flown."""
        self._promised = forecast.sinr[:, 0], forecast.link[:, 0], active

    def calibrate(self, obs: hb.Observation) -> None:
        if self._promised is None:
            return
        sinr, link, active = self._promised
        _add_errors(
            sinr, link, active & obs.user_active, obs.server, self._threshold, self._capacities, self._errors
        )


@hb.kernel
def _add_errors(
    sinr: hb.Array,
    link: hb.Array,
    active: hb.Array,
    server: hb.Array,
    threshold: np.float32,
    capacities: hb.Array,
    errors: hb.Array,
) -> None:
    """The squared error of each sharpness, over the users whose fate tells something of the signal."""
    chance, users = np.empty(sinr.shape[1], np.float32), sinr.shape[1]
    telling, served = np.empty(users, np.float32), np.empty(users, np.float32)
    for b in range(len(sinr)):
        load = np.zeros(len(capacities) + 1, np.int64)  # the last is for no station
        for n in range(users):
            load[server[b, n]] += 1
        for n in range(users):
            # At a full station, being unserved says nothing about the signal.
            telling[n] = active[b, n] and load[link[b, n]] < capacities[link[b, n]]
            served[n] = server[b, n] >= 0
        for sharpness in range(errors.shape[1]):
            _chances(sinr[b], threshold, sharpness, chance)
            error = 0.0
            for n in range(users):
                error += telling[n] * (chance[n] - served[n]) ** 2
            errors[b, sharpness] += error


@hb.kernel
def _chances(sinr: hb.Array, threshold: np.float32, sharpness: int, chance: hb.Array) -> None:
    per_threshold = np.float32(1) / threshold
    for n in range(len(sinr)):
        chance[n] = sinr[n] * per_threshold
    low, high = np.float32(1e-9), np.float32(1e9)
    for _ in range(sharpness):
        for n in range(len(sinr)):
            bounded = low if chance[n] < low else (high if chance[n] > high else chance[n])
            chance[n] = bounded * bounded
    for n in range(len(sinr)):
        chance[n] /= np.float32(1) + chance[n]


@hb.kernel
def _count(
    sinr: hb.Array,
    link: hb.Array,
    active: hb.Array,
    sharpness: hb.Array,
    threshold: np.float32,
    capacities: hb.Array,
) -> hb.Array:
    episodes, candidates, users = sinr.shape
    counts = np.zeros((episodes, candidates))
    chance = np.empty(users, np.float32)
    lanes = np.empty((capacities.shape[1], 4), np.float32)
    for b in range(episodes):
        # A station's load is uncertain too, so the cap at its capacity is rounded off.
        roundings = 0.3 * np.sqrt(np.maximum(capacities[b], 1e-6) / 2.0 ** sharpness[b])
        for c in range(candidates):
            _chances(sinr[b, c], threshold, sharpness[b], chance)
            station, wanted = link[b, c], active[b]
            for n in range(users):
                chance[n] = chance[n] if wanted[n] else 0
            # Neighbours share a station, so four running sums each wait a quarter as long as one.
            lanes[:] = 0
            for n in range(users):
                lanes[np.uint32(station[n]), n & 3] += chance[n]
            for u in range(len(lanes)):
                load = lanes[u, 0] + lanes[u, 1] + lanes[u, 2] + lanes[u, 3]
                capacity, rounding = capacities[b, u], roundings[u]
                # Within 0.03 of log(1 + exp(-x)), which would take as long as all the rest.
                closeness = max(0.0, 1 - abs(load - capacity) / (_FAR_FROM_FULL * rounding))
                counts[b, c] += min(load, capacity) - rounding * math.log(2) * closeness**4
    return counts
