"""The model of docs/model.md, one number at a time, sharing no code with the simulator."""

import math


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


def associate(scenario, drones, users, active, on_air):
    """Each user's drone, and the SINR of that link."""
    radio, load, result = scenario.radio, [0] * len(drones), []
    noise_mw = 10 ** ((-174 + 10 * math.log10(radio.bandwidth_mhz * 1e6) + radio.noise_figure_db) / 10)
    for user, wanted in zip(users, active, strict=True):
        distances = [
            math.dist((*d, scenario.drones.altitude_m), (*user, scenario.users.height_m)) for d in drones
        ]
        losses_db = [
            20 * math.log10(4 * math.pi * radio.carrier_ghz * 1e9 * d / 299792458) + 1 for d in distances
        ]
        rx_mw = [
            10 ** ((radio.tx_power_dbm - loss) / 10) * up for loss, up in zip(losses_db, on_air, strict=True)
        ]
        result.append((-1, 0.0))
        for u in sorted(range(len(drones)), key=distances.__getitem__) if wanted else ():
            rivals = [
                v for v in range(len(drones)) if v != u and v % radio.frequencies == u % radio.frequencies
            ]
            sinr = rx_mw[u] / (noise_mw + sum(rx_mw[v] for v in rivals))
            if sinr > 10 ** (radio.sinr_threshold_db / 10) and load[u] < scenario.drones.capacity:
                load[u] += 1
                result[-1] = (u, sinr)
                break
    return result


class Drone:
    def __init__(self, scenario, xy):
        self.scenario, self.fleet, self.xy = scenario, scenario.drones, tuple(xy)
        self.charge_j, self.must_climb, self.wait = self.fleet.battery_wh * 3600, True, 0

    def step(self, move):
        """Returns the energy in kJ, the swaps, and the distance."""
        fleet, scenario, wind = self.fleet, self.scenario, self.scenario.wind_mps
        if self.wait:
            self.wait -= 1
            return 0.0, 0, 0.0
        scale = min(1, fleet.max_move_m / (math.hypot(*move) or 1))
        new = tuple(
            min(max(p + scale * m, 0), side)
            for p, m, side in zip(self.xy, move, scenario.area_m, strict=True)
        )
        distance = math.dist(new, self.xy)
        joules = level_power_w(math.hypot(*wind), fleet.altitude_m) * scenario.step_s
        if distance:
            velocity = [(b - a) / distance * fleet.speed_mps for a, b in zip(self.xy, new, strict=True)]
            joules += level_power_w(math.dist(velocity, wind), fleet.altitude_m) * distance / fleet.speed_mps
        if self.must_climb:
            joules += climb_power_w(fleet.climb_mps, fleet.altitude_m) * fleet.altitude_m / fleet.climb_mps
        self.xy, self.charge_j = new, self.charge_j - joules
        self.must_climb = self.charge_j < fleet.reserve * fleet.battery_wh * 3600
        if self.must_climb:
            self.charge_j, self.wait = fleet.battery_wh * 3600, math.ceil(fleet.swap_s / scenario.step_s)
        return joules / 1000, int(self.must_climb), distance
