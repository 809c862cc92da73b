"""The simulator's inner loops. B episodes, U drones, N users."""

import math

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.simulation.jit import kernel


@kernel
def fly(xy_m: Array, moves_m: Array, on_air: Array, max_move_m: float, area_m: Array) -> Array:
    """New positions: each move is shortened along its direction, then clipped to the area."""
    arrived = xy_m.copy()
    for b in range(xy_m.shape[0]):
        for u in range(xy_m.shape[1]):
            dx, dy = moves_m[b, u, 0], moves_m[b, u, 1]
            if not (math.isfinite(dx) and math.isfinite(dy)):
                raise FloatingPointError
            if on_air[b, u]:
                half_length = math.hypot(dx / 2, dy / 2)  # halved, so that no finite move overflows
                scale = max_move_m / 2 / half_length if half_length > max_move_m / 2 else 1.0
                arrived[b, u, 0] = min(max(xy_m[b, u, 0] + dx * scale, 0.0), area_m[0])
                arrived[b, u, 1] = min(max(xy_m[b, u, 1] + dy * scale, 0.0), area_m[1])
    return arrived


@kernel
def ground_m2(drone_xy_m: Array, user_xy_m: Array) -> Array:
    """Squared horizontal distances, (B, U, N)."""
    episodes, drones, users = len(drone_xy_m), drone_xy_m.shape[1], user_xy_m.shape[1]
    squares = np.empty((episodes, drones, users), np.float32)
    xs, ys = np.empty(users, np.float32), np.empty(users, np.float32)
    for b in range(episodes):
        flat = user_xy_m[b].reshape(-1)
        for n in range(users):
            xs[n], ys[n] = flat[2 * n], flat[2 * n + 1]
        for u in range(drones):
            x, y, row = np.float32(drone_xy_m[b, u, 0]), np.float32(drone_xy_m[b, u, 1]), squares[b, u]
            for n in range(users):
                row[n] = (xs[n] - x) * (xs[n] - x) + (ys[n] - y) * (ys[n] - y)
    return squares


@kernel
def _sum_power(gain: Array, on_air: Array, noise: float, total: Array) -> None:
    """Noise plus every signal, for each frequency and user. Float64: a signal is subtracted again."""
    total[:] = noise
    for u in range(len(gain)):
        if on_air[u]:
            row, signal = total[u % len(total)], gain[u]
            for n in range(len(row)):
                row[n] += signal[n]


@kernel
def admit(
    gain: Array,
    squares: Array,
    active: Array,
    on_air: Array,
    frequencies: int,
    noise: float,
    threshold: float,
    capacity: int,
) -> tuple[Array, Array]:
    """Each user's drone (B, N) and each drone's load (B, U). Powers are relative to the transmit power.

    In index order, a user joins the nearest drone that is above the threshold and has room.
    """
    episodes, drones, users = gain.shape
    servers, loads = np.full((episodes, users), -1, np.int32), np.zeros((episodes, drones), np.int32)
    total = np.empty((min(frequencies, drones), users))
    nearest_m2, choices = np.empty(users, np.float32), np.empty(users, np.int32)
    for b in range(episodes):
        server, load, wanted = servers[b], loads[b], active[b]
        _sum_power(gain[b], on_air[b], noise, total)
        nearest_m2[:], choices[:] = np.inf, 0
        faults = 0
        for power in total:
            for n in range(users):
                faults += not (noise <= power[n] < np.inf)
        if faults:
            raise FloatingPointError
        # First choices, branch-free so that the compiler can vectorise them.
        for u in range(drones):
            if on_air[b, u]:
                signal, distance_m2, power = gain[b, u], squares[b, u], total[u % len(total)]
                for n in range(users):
                    heard = (signal[n] > threshold * (power[n] - signal[n])) & wanted[n]
                    nearer = heard & (distance_m2[n] < nearest_m2[n])
                    choices[n] += heard
                    server[n] = np.int32(u) if nearer else server[n]
                    nearest_m2[n] = distance_m2[n] if nearer else nearest_m2[n]
        for n in range(users):
            chosen = server[n]
            if chosen < 0:
                continue
            if load[chosen] >= capacity:
                chosen = -1
                for u in range(drones if choices[n] > 1 else 0):
                    if (
                        load[u] < capacity
                        and on_air[b, u]
                        and (chosen < 0 or squares[b, u, n] < squares[b, chosen, n])
                        and gain[b, u, n] > threshold * (total[u % len(total), n] - gain[b, u, n])
                    ):
                        chosen = u
                server[n] = chosen
            if chosen >= 0:
                load[chosen] += 1
    return servers, loads


@kernel
def link_quality(
    gain: Array, on_air: Array, server: Array, frequencies: int, noise: float
) -> tuple[Array, Array]:
    """For each user, its server or else its best drone, and that link's SINR as a ratio. Both (B, N)."""
    episodes, drones, users = gain.shape
    best, sinrs = np.zeros((episodes, users), np.int32), np.zeros((episodes, users), np.float32)
    total = np.empty((min(frequencies, drones), users))
    for b in range(episodes):
        _sum_power(gain[b], on_air[b], noise, total)
        drone, sinr, own = best[b], sinrs[b], server[b]
        for u in range(drones):
            if on_air[b, u]:
                signal, power = gain[b, u], total[u % len(total)]
                for n in range(users):
                    ratio = signal[n] / np.float32(max(power[n] - signal[n], noise))
                    take = (own[n] == u) | ((own[n] < 0) & (ratio > sinr[n]))
                    drone[n] = np.int32(u) if take else drone[n]
                    sinr[n] = ratio if take else sinr[n]
    return best, sinrs


@kernel
def list_served(
    server: Array, active: Array, user_xy_m: Array, drones: int, capacity: int
) -> tuple[Array, ...]:
    """Each drone's users in index order (B, U, K, 2), their mask (B, U, K), and the coverage (B,)."""
    episodes, users = server.shape
    xy_m = np.zeros((episodes, drones, capacity, 2), np.float32)
    mask, coverage = np.zeros((episodes, drones, capacity), np.bool_), np.ones(episodes)
    load = np.empty(drones, np.uint32)
    for b in range(episodes):
        load[:] = 0
        own, source, target = server[b], user_xy_m[b], xy_m[b]
        for n in range(users):
            if own[n] >= 0:
                v = np.uint32(own[n])  # unsigned, to spare the check for a negative index
                target[v, load[v], 0], target[v, load[v], 1] = source[n, 0], source[n, 1]
                load[v] += 1
        for u in range(drones):
            mask[b, u, : load[u]] = True
        wanted = np.count_nonzero(active[b])
        if wanted:
            coverage[b] = load.sum() / wanted
    return xy_m, mask, coverage


@kernel
def drain(
    spent_kj: Array,
    charge_kj: Array,
    grounded: Array,
    swap_wait: Array,
    on_air: Array,
    climb_kj: float,
    full_kj: float,
    reserve_kj: float,
    swap_steps: int,
) -> tuple[Array, Array]:
    """Charge a step's energy and swap low batteries, in place. Returns energy and swaps, both (B,)."""
    energy_kj, swaps = np.zeros(len(spent_kj)), np.zeros(len(spent_kj), np.int64)
    for b in range(spent_kj.shape[0]):
        for u in range(spent_kj.shape[1]):
            if on_air[b, u]:
                cost_kj = spent_kj[b, u] + climb_kj * grounded[b, u]
                energy_kj[b] += cost_kj
                charge_kj[b, u] -= cost_kj
                grounded[b, u] = charge_kj[b, u] < reserve_kj
                if grounded[b, u]:
                    swaps[b] += 1
                    charge_kj[b, u], swap_wait[b, u] = full_kj, swap_steps
            else:
                # Whatever takes this drone's place is full, and has yet to climb.
                charge_kj[b, u], grounded[b, u] = full_kj, True
                swap_wait[b, u] = max(swap_wait[b, u] - 1, 0)
    return energy_kj, swaps
