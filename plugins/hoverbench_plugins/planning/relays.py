"""Placements that keep a chain of hops to the base."""

import math

import numpy as np

import hoverbench as hb


@hb.kernel
def with_relays(
    places_m: hb.Array, serves: hb.Array, on_air: hb.Array, base_m: hb.Array, hop_m: float
) -> hb.Array:
    """Joins the places of the drones that serve into a tree, nearest first, with the other drones as relays.

    A place for which too few are left is drawn in towards the tree.
    """
    placed_m = places_m.copy()
    for b in range(len(placed_m)):
        waiting = [u for u in range(serves.shape[1]) if serves[b, u]]
        spare = [u for u in range(serves.shape[1]) if on_air[b, u] and not serves[b, u]]
        tree = [(base_m[0], base_m[1])]
        while waiting:
            gap_m, server, x, y = np.inf, waiting[0], 0.0, 0.0
            for u in waiting:
                for node_x, node_y in tree:
                    found_m = math.hypot(placed_m[b, u, 0] - node_x, placed_m[b, u, 1] - node_y)
                    if found_m < gap_m:
                        gap_m, server, x, y = found_m, u, node_x, node_y
            waiting.remove(server)
            hops = min(max(math.ceil(gap_m / hop_m), 1), len(spare) + 1)
            share = min(1 / hops, hop_m / max(gap_m, 1e-9))
            dx, dy = share * (placed_m[b, server, 0] - x), share * (placed_m[b, server, 1] - y)
            for hop in range(1, hops + 1):
                u = server if hop == hops else spare.pop()
                placed_m[b, u, 0], placed_m[b, u, 1] = x + hop * dx, y + hop * dy
                tree.append((x + hop * dx, y + hop * dy))
    return placed_m
