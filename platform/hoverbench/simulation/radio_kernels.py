"""The radio's inner loops. B episodes, S stations, N users. Powers are relative to `tx_power_dbm`.

The kernels that every run needs fill and sum in loops, which compile far sooner than NumPy's functions.
"""

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.simulation.jit import kernel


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
def _sum_power(signal: Array, on_air: Array, frequency: Array, noise: float, total: Array) -> None:
    """Noise plus every signal, for each frequency and user. Float64: a signal is subtracted again."""
    for band in range(len(total)):
        for n in range(total.shape[1]):
            total[band, n] = noise
    for s in range(len(signal)):
        if on_air[s]:
            row, received = total[frequency[s]], signal[s]
            for n in range(len(row)):
                row[n] += received[n]


@kernel
def admit(
    signal: Array,
    cost: Array,
    order: Array | None,
    active: Array,
    on_air: Array,
    frequency: Array,
    capacity: Array,
    noise: float,
    threshold: float,
) -> tuple[Array, Array, Array]:
    """Each user's station (B, N), each station's load (B, S), and the users served (B,).

    In turn, a user joins the station of least cost that is above the threshold and has room.
    """
    episodes, stations, users = signal.shape
    servers, loads = np.empty((episodes, users), np.int32), np.empty((episodes, stations), np.int32)
    served, total = np.empty(episodes, np.int64), np.empty((max(frequency) + 1, users))
    least, choices = np.empty(users, np.float32), np.empty(users, np.int32)
    for b in range(episodes):
        server, load, wanted = servers[b], loads[b], active[b]
        _sum_power(signal[b], on_air[b], frequency, noise, total)
        for n in range(users):
            server[n], least[n], choices[n] = -1, np.inf, 0
        faults = 0
        for band in range(len(total)):
            for n in range(users):
                faults += not (noise <= total[band, n] < np.inf)
        if faults:
            raise FloatingPointError
        # First choices, branch-free so that the compiler can vectorise them.
        for s in range(stations):
            load[s] = 0
            if on_air[b, s]:
                received, price, power = signal[b, s], cost[b, s], total[frequency[s]]
                for n in range(users):
                    heard = (received[n] > threshold * (power[n] - received[n])) & wanted[n]
                    better = heard & (price[n] < least[n])
                    choices[n] += heard
                    server[n] = np.int32(s) if better else server[n]
                    least[n] = price[n] if better else least[n]
        for turn in range(users):
            n = turn if order is None else order[b, turn]
            chosen = server[n]
            if chosen < 0:
                continue
            if load[chosen] >= capacity[chosen]:
                chosen, lowest = -1, np.float32(np.inf)
                for s in range(stations if choices[n] > 1 else 0):
                    if (
                        load[s] < capacity[s]
                        and on_air[b, s]
                        and cost[b, s, n] < lowest
                        and signal[b, s, n] > threshold * (total[frequency[s], n] - signal[b, s, n])
                    ):
                        chosen, lowest = s, cost[b, s, n]
                server[n] = chosen
            if chosen >= 0:
                load[chosen] += 1
        served[b] = 0
        for s in range(stations):
            served[b] += load[s]
    return servers, loads, served


@kernel
def _ratio(received: np.float32, power: float, noise: float) -> np.float32:
    return received / np.float32(max(power - float(received), noise))


@kernel
def all_sinr(signal: Array, on_air: Array, frequency: Array, noise: float) -> Array:
    """Of every link, (B, S, N). It is 0 for a station that is off the air."""
    episodes, stations, users = signal.shape
    sinr, total = np.zeros(signal.shape, np.float32), np.empty((max(frequency) + 1, users))
    for b in range(episodes):
        _sum_power(signal[b], on_air[b], frequency, noise, total)
        for s in range(stations):
            if on_air[b, s]:
                row, received, power = sinr[b, s], signal[b, s], total[frequency[s]]
                for n in range(users):
                    row[n] = _ratio(received[n], power[n], noise)
    return sinr


@kernel
def best_links(
    signal: Array, on_air: Array, server: Array, frequency: Array, noise: float
) -> tuple[Array, Array]:
    """For each user, its server or else its best station, and that link's SINR. Both (B, N)."""
    episodes, stations, users = signal.shape
    best, sinrs = np.empty((episodes, users), np.int32), np.empty((episodes, users), np.float32)
    total = np.empty((max(frequency) + 1, users))
    for b in range(episodes):
        _sum_power(signal[b], on_air[b], frequency, noise, total)
        station, sinr, own = best[b], sinrs[b], server[b]
        for n in range(users):
            station[n], sinr[n] = 0, 0
        for s in range(stations):
            if on_air[b, s]:
                received, power = signal[b, s], total[frequency[s]]
                for n in range(users):
                    ratio = _ratio(received[n], power[n], noise)
                    take = (own[n] == s) | ((own[n] < 0) & (ratio > sinr[n]))
                    station[n] = np.int32(s) if take else station[n]
                    sinr[n] = ratio if take else sinr[n]
    return best, sinrs


@kernel
def share_equally(bits_per_hz: Array, server: Array, load: Array, bandwidth_mhz: float) -> Array:
    """Each user's rate in Mbit/s, (B, N)."""
    rate_mbps, share_mhz = np.empty(server.shape), np.empty(load.shape[1] + 1)
    share_mhz[0] = 0  # for no station
    for b in range(len(server)):
        for s in range(load.shape[1]):
            share_mhz[s + 1] = bandwidth_mhz / max(load[b, s], 1)
        for n in range(server.shape[1]):
            rate_mbps[b, n] = bits_per_hz[b, n] * share_mhz[np.uint32(server[b, n] + 1)]
    return rate_mbps


@kernel
def is_order(order: Array) -> bool:
    """Whether each row holds every index once."""
    last_seen_in = np.full(order.shape[1], -1)
    for b in range(len(order)):
        for n in order[b]:
            if not 0 <= n < len(last_seen_in) or last_seen_in[n] == b:
                return False
            last_seen_in[n] = b
    return True


@kernel
def best_links_if_moved(
    signal: Array, rows: Array, movers: Array, on_air: Array, frequency: Array, noise: float
) -> tuple[Array, Array]:
    """Each user's best station and SINR, (B, K, M, N), if a mover's signals were one of its K `rows`."""
    (episodes, stations, users), bands = signal.shape, max(frequency) + 1
    links = np.empty(rows.shape, np.int32)
    sinrs = np.empty(rows.shape, np.float32)
    total = np.empty((bands, users))
    # On each frequency: the loudest station, and the second.
    first, second = np.empty((bands, users), np.float32), np.empty((bands, users), np.float32)
    first_at, second_at = np.empty((bands, users), np.int32), np.empty((bands, users), np.int32)
    rival = np.empty(users, np.float32)
    rest = np.empty(users, np.float32)
    elsewhere = np.empty(users, np.float32)
    rival_at, elsewhere_at = np.empty(users, np.int32), np.empty(users, np.int32)
    for b in range(episodes):
        _sum_power(signal[b], on_air[b], frequency, noise, total)
        first[:], second[:], first_at[:], second_at[:] = 0, 0, 0, 0
        for s in range(stations):
            if on_air[b, s]:
                f = frequency[s]
                _rank(signal[b, s], np.int32(s), first[f], first_at[f], second[f], second_at[f])
        for m, u in enumerate(movers):
            f, flying, mover = frequency[u], np.float32(on_air[b, u]), np.int32(u)
            own = signal[b, u]
            power = total[f]
            loud = first[f]
            loud_at = first_at[f]
            next_loud = second[f]
            next_at = second_at[f]
            for n in range(users):
                rival[n] = next_loud[n] if loud_at[n] == mover else loud[n]
                rival_at[n] = next_at[n] if loud_at[n] == mover else loud_at[n]
            for n in range(users):
                rest[n] = max(power[n] - float(flying * own[n]) - float(rival[n]), noise)
            elsewhere[:], elsewhere_at[:] = -1, 0
            for other in range(bands):
                if other != f:
                    _take_better(first[other], first_at[other], total[other], noise, elsewhere, elsewhere_at)
            for k in range(rows.shape[1]):
                row, link, sinr = rows[b, k, m], links[b, k, m], sinrs[b, k, m]
                for n in range(users):
                    moved = flying * row[n]
                    wins = moved > rival[n]
                    ratio = (moved if wins else rival[n]) / (rest[n] + (rival[n] if wins else moved))
                    station = mover if wins else rival_at[n]
                    link[n] = station if ratio > elsewhere[n] else elsewhere_at[n]
                    sinr[n] = ratio if ratio > elsewhere[n] else elsewhere[n]
    return links, sinrs


@kernel
def _rank(
    received: Array, station: np.int32, first: Array, first_at: Array, second: Array, second_at: Array
) -> None:
    for n in range(len(received)):
        power, top, top_at, runner, runner_at = received[n], first[n], first_at[n], second[n], second_at[n]
        second[n] = top if power > top else (power if power > runner else runner)
        second_at[n] = top_at if power > top else (station if power > runner else runner_at)
        first[n], first_at[n] = power if power > top else top, station if power > top else top_at


@kernel
def _take_better(
    received: Array, station: Array, power: Array, noise: float, sinr: Array, link: Array
) -> None:
    for n in range(len(received)):
        ratio = _ratio(received[n], power[n], noise)
        link[n] = station[n] if ratio > sinr[n] else link[n]
        sinr[n] = ratio if ratio > sinr[n] else sinr[n]
