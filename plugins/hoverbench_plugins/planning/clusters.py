"""K-means with one cluster for each drone on the air, and a price on crowded clusters."""

import numpy as np

import hoverbench as hb

_OVERFLOW_WEIGHT = 10  # a tenth of the users without room is as bad as twice the scatter


@hb.kernel
def seed_centres(
    user_xy_m: hb.Array, active: hb.Array, on_air: hb.Array, fallback_m: hb.Array, draws: hb.Array
) -> hb.Array:
    """K-means++ starts, (B, U, 2), from uniform `draws` (B, U)."""
    centres_m = fallback_m.copy()
    for b in range(len(centres_m)):
        users_m = user_xy_m[b][active[b]]
        gaps = np.full(len(users_m), 1e30)
        for u in np.flatnonzero(on_air[b] & (len(users_m) > 0)):
            total = np.cumsum(gaps)
            chosen = np.searchsorted(total, draws[b, u] * total[-1])
            centres_m[b, u, 0], centres_m[b, u, 1] = users_m[chosen, 0], users_m[chosen, 1]
            for n in range(len(gaps)):
                gap = (users_m[n, 0] - centres_m[b, u, 0]) ** 2 + (users_m[n, 1] - centres_m[b, u, 1]) ** 2
                gaps[n] = min(gaps[n], gap)
    return centres_m


@hb.kernel
def refine(
    user_xy_m: hb.Array, active: hb.Array, on_air: hb.Array, start_m: hb.Array, capacity: int, rounds: int
) -> tuple[hb.Array, hb.Array]:
    """Lloyd's rounds from `start_m`. Returns the centres (B, U, 2) and a cost (B,) to compare them by.

    A cluster over its capacity raises its price, which sends its outer users to its neighbours.
    """
    centres_m, costs = start_m.copy(), np.zeros(len(start_m))
    for b in range(len(centres_m)):
        users_m, drones = user_xy_m[b][active[b]], np.flatnonzero(on_air[b])
        if len(users_m) == 0 or len(drones) == 0:
            continue
        xs, ys = users_m[:, 0].astype(np.float64), users_m[:, 1].astype(np.float64)
        room, centre_m = max(capacity, len(xs) / len(drones)), centres_m[b]
        prices, cheapest, owner = np.zeros(len(centre_m)), np.empty(len(xs)), np.zeros(len(xs), np.int64)
        for _ in range(rounds):
            cheapest[:] = np.inf
            for u in drones:
                x, y, price = centre_m[u, 0], centre_m[u, 1], prices[u]
                for n in range(len(xs)):
                    offer = (xs[n] - x) ** 2 + (ys[n] - y) ** 2 + price
                    owner[n] = u if offer < cheapest[n] else owner[n]
                    cheapest[n] = min(offer, cheapest[n])
            sums, scatter = np.zeros((len(centre_m), 3)), 0.0
            for n in range(len(xs)):
                u = owner[n]
                sums[u, 0], sums[u, 1], sums[u, 2] = sums[u, 0] + xs[n], sums[u, 1] + ys[n], sums[u, 2] + 1
                scatter += (cheapest[n] - prices[u]) / len(xs)
            overflow = 0.0
            for u in drones:
                if sums[u, 2]:
                    centre_m[u, 0], centre_m[u, 1] = sums[u, 0] / sums[u, 2], sums[u, 1] / sums[u, 2]
                prices[u] = max(0.0, prices[u] + scatter * (sums[u, 2] / room - 1))
                overflow += max(0.0, sums[u, 2] - room) / len(xs)
            costs[b] = scatter * (1 + _OVERFLOW_WEIGHT * overflow)
    return centres_m, costs
