"""The model of docs/model.md, one number at a time, sharing no code with the simulator."""

import math
from dataclasses import dataclass
from itertools import pairwise, permutations

import shapely


def level_power_w(speed, altitude, density=1.0):
    rho = density * (1 - 2.2558e-5 * altitude) ** 4.2577
    blade = 0.002 / 8 * rho * 0.05 * 0.06 * 102**3
    induced = 23.84 * math.sqrt(
        math.sqrt(23.84**2 / (4 * 16 * rho**2 * 0.06**2) + speed**4 / 4) - speed**2 / 2
    )
    return 4 * blade * (1 + 3 * speed**2 / 102**2) + 0.5 * 0.9 * 0.038 * rho * speed**3 + induced


def climb_power_w(speed, altitude, density=1.0):
    rho = density * (1 - 2.2558e-5 * altitude) ** 4.2577
    blade = 0.002 / 8 * rho * 0.05 * 0.06 * 102**3
    return 23.84 / 2 * (speed + math.sqrt(speed**2 + 2 * 23.84 / (4 * rho * 0.06))) + 4 * blade


@dataclass
class Station:
    xy: tuple
    height: float
    power_dbm: float
    capacity: int
    frequency: int
    on_air: bool = True


class Drone:
    def __init__(self, scenario, xy):
        self.scenario, self.fleet, self.xy = scenario, scenario.drones, tuple(xy)
        self.height, self.power_dbm = self.fleet.altitude_m, scenario.radio.tx_power_dbm
        self.charge_j, self.must_climb, self.wait = self.fleet.battery_wh * 3600, True, 0

    def aim(self, move):
        if self.wait:
            return self.xy
        if self.fleet.moves_m:
            move = min(self.fleet.moves_m, key=lambda choice: math.dist(choice, move))
        scale = min(1, self.fleet.max_move_m / (math.hypot(*move) or 1))
        return tuple(
            min(max(p + scale * m, 0), side)
            for p, m, side in zip(self.xy, move, self.scenario.area_m, strict=True)
        )

    def fly(self, new, height, power_dbm):
        """Returns the energy in kJ, the swaps, and the distance."""
        fleet, scenario, wind = self.fleet, self.scenario, self.scenario.wind_mps
        if self.wait:
            self.wait -= 1
            return 0.0, 0, 0.0
        if scenario.radio.tx_power_range_dbm:
            self.power_dbm = sorted([*scenario.radio.tx_power_range_dbm, power_dbm])[1]
        old, most = self.height, fleet.climb_mps * scenario.step_s
        if fleet.altitude_range_m:
            self.height = sorted([old - most, old + most, sorted([*fleet.altitude_range_m, height])[1]])[1]
        distance = math.dist(new, self.xy)
        joules = level_power_w(math.hypot(*wind), self.height) * scenario.step_s
        joules += climb_power_w(fleet.climb_mps, self.height) * max(self.height - old, 0) / fleet.climb_mps
        if distance:
            velocity = [(b - a) / distance * fleet.speed_mps for a, b in zip(self.xy, new, strict=True)]
            joules += level_power_w(math.dist(velocity, wind), self.height) * distance / fleet.speed_mps
        if self.must_climb:
            joules += climb_power_w(fleet.climb_mps, old) * old / fleet.climb_mps
        self.xy, self.charge_j = new, self.charge_j - joules
        self.must_climb = self.charge_j < fleet.reserve * fleet.battery_wh * 3600
        if self.must_climb:
            self.charge_j, self.wait = fleet.battery_wh * 3600, math.ceil(fleet.swap_s / scenario.step_s)
        return joules / 1000, int(self.must_climb), distance


def stop_at_zones(scenario, start, end):
    """By shapely's own geometry: the last point of the flight that is 1 mm clear of the edge
    that it meets.
    """
    if not scenario.site.no_fly or start == end:
        return end
    zones = shapely.union_all([shapely.Polygon(corners) for corners in scenario.site.no_fly])
    flight = shapely.LineString([start, end])
    if not flight.intersects(zones):
        return end
    entry = min(
        shapely.get_coordinates(flight.intersection(zones)), key=lambda point: math.dist(point, start)
    )
    edges = [
        shapely.LineString(pair)
        for ring in shapely.get_rings(shapely.get_parts(zones))
        for pair in pairwise(ring.coords)
    ]
    (ax, ay), (bx, by) = min(edges, key=shapely.Point(entry).distance).coords
    clearance = abs((bx - ax) * (start[1] - ay) - (by - ay) * (start[0] - ax)) / math.hypot(bx - ax, by - ay)
    share = max(0, 1 - 0.001 / clearance)
    return tuple(s + share * (e - s) for s, e in zip(start, entry, strict=True))


def keep_apart(scenario, starts, ends):
    while True:
        close = {
            u
            for u, v in permutations(range(len(ends)), 2)
            if math.dist(ends[u], ends[v]) < (scenario.drones.separation_m or 0)
        }
        if not close:
            return ends
        ends = [starts[u] if u in close else end for u, end in enumerate(ends)]


def stations(scenario, drones, on_air):
    count, capacity = scenario.radio.frequencies, scenario.drones.capacity
    found = [
        Station(d.xy, d.height, d.power_dbm, capacity, u % count, on_air[u]) for u, d in enumerate(drones)
    ]
    for tower in scenario.site.towers or ():
        frequency = len(found) % count if tower.frequency is None else tower.frequency
        found.append(Station(tower.xy_m, tower.height_m, tower.tx_power_dbm, tower.capacity, frequency))
    return found


def associate(scenario, stations, users, active, served_s):
    """Each user's station and rate."""
    radio, load, links = scenario.radio, [0] * len(stations), [(-1, 0.0)] * len(users)
    rule = radio.association["name"]
    noise_mw = 10 ** ((-174 + 10 * math.log10(radio.bandwidth_mhz * 1e6) + radio.noise_figure_db) / 10)
    for n in sorted(range(len(users)), key=lambda n: served_s[n] if rule == "least-served" else n):
        rx_mw = []
        for station in stations:
            distance = math.dist((*station.xy, station.height), (*users[n], scenario.users.height_m))
            loss_db = 20 * math.log10(4 * math.pi * radio.carrier_ghz * 1e9 * distance / 299792458) + 1
            rx_mw.append(10 ** ((station.power_dbm - loss_db) / 10) if station.on_air else 0)
        costs = (
            [-rx for rx in rx_mw] if rule == "strongest" else [math.dist(s.xy, users[n]) for s in stations]
        )
        for s in sorted(range(len(stations)), key=costs.__getitem__) if active[n] else ():
            rivals = [
                v for v, other in enumerate(stations) if v != s and other.frequency == stations[s].frequency
            ]
            sinr = rx_mw[s] / (noise_mw + sum(rx_mw[v] for v in rivals))
            if sinr > 10 ** (radio.sinr_threshold_db / 10) and load[s] < stations[s].capacity:
                load[s] += 1
                links[n] = (s, sinr)
                break
    return [s for s, _ in links], [
        radio.bandwidth_mhz / load[s] * math.log2(1 + sinr) if s >= 0 else 0 for s, sinr in links
    ]


def jain(values):
    return sum(values) ** 2 / len(values) / sum(x * x for x in values) if any(values) else 0


def objective(name, servers, rates, active, served_s_of_those_ever_active):
    served = sum(s >= 0 for s in servers)
    return {
        "served": served,
        "sum-rate": sum(rates),
        "min-rate": min((rate for rate, on in zip(rates, active, strict=True) if on), default=0),
        "proportional-fair": sum(math.log(1 + rate) for rate in rates),
        "satisfied": sum(rate >= 1 for rate in rates),
        "fair-coverage": served * jain(served_s_of_those_ever_active),
    }[name]
