"""Scenarios drawn at random, on which one network learns to fly any."""

import math
from typing import Any

import numpy as np

import hoverbench as hb


def draw_settings(rng: np.random.Generator, steps: int) -> dict[str, Any]:
    """Settings for `hb.load_world`. Lengths follow the cell, a drone's share of the area."""
    drones, per_drone = round(_log_uniform(rng, 2.5, 14)), rng.uniform(20, 60)
    users = round(drones * per_drone)
    cell_m = _log_uniform(rng, 900, 2800)
    aspect = _log_uniform(rng, 0.8, 1.25)
    area_m = [cell_m * math.sqrt(drones) * aspect, cell_m * math.sqrt(drones) / aspect]
    settings: dict[str, Any] = {
        "area_m": area_m,
        "steps": steps,
        "evaluation.seed": int(rng.integers(1, 2**62)),
        "users.count": users,
        "users.mobility": _mobility(rng, area_m, cell_m, per_drone),
        "drones.count": drones,
        "drones.capacity": math.ceil(
            per_drone * rng.choice([1.0, rng.uniform(0.8, 1.5), rng.uniform(1, 1.5)])
        ),
        "drones.max_move_m": cell_m * rng.uniform(0.15, 0.4),
        "drones.speed_mps": 10,
        "radio.sinr_threshold_db": rng.uniform(-1, 6),
        "radio.frequencies": int(rng.choice([1, 1, 2, 3])),
        "reward.energy_weight": _log_uniform(rng, 0.04, 0.6),
        **_radio(rng, cell_m),
    }
    if rng.random() < 0.2:
        settings["users.demand"] = {"mean_on_s": rng.uniform(400, 2000), "mean_off_s": rng.uniform(100, 500)}
    if rng.random() < 0.15:
        settings["drones.failures"] = {"rate_per_h": 1.5, "replace_s": 300}
    return settings | {"radio.tx_power_dbm": _power_dbm(settings, cell_m * _log_uniform(rng, 0.25, 4))}


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _mobility(
    rng: np.random.Generator, area_m: list[float], cell_m: float, per_drone: float
) -> dict[str, Any]:
    kind = rng.choice(["groups", "hotspots", "blanket-search"], p=[0.55, 0.2, 0.25])
    radius_m = cell_m * rng.uniform(0.05, 0.22)
    cells = area_m[0] * area_m[1] / cell_m**2
    if kind == "groups":
        size = round(per_drone * rng.uniform(0.25, 0.7))
        speeds = {"min_speed_mps": 0.3, "max_speed_mps": cell_m * rng.uniform(5e-4, 1.5e-3)}
        return {
            "name": "groups",
            "size": size,
            "size_deviation": size * rng.choice([0, 0.3]),
            "radius_m": radius_m,
            **speeds,
        }
    if kind == "hotspots":
        sites = rng.uniform([0, 0, 1], [*area_m, 8], (round(cells * rng.uniform(1.5, 3)), 3))
        return {"name": "hotspots", "sites": sites.tolist(), "teams": round(4 * cells), "radius_m": radius_m}
    return {
        "name": "blanket-search",
        "centres": round(cells * rng.uniform(1.5, 3)),
        "spread_m": cell_m * rng.uniform(0.008, 0.04),
        "start_depth_m": area_m[1] * _log_uniform(rng, 0.02, 0.4),
    }


def _radio(rng: np.random.Generator, cell_m: float) -> dict[str, Any]:
    channels: list[tuple[dict[str, Any], float, float]] = [  # each with its lowest and highest altitude
        ({"name": "free-space"}, 10, 150),
        ({"name": "free-space"}, 10, 60),
        (
            {"name": "log-distance", "exponent": rng.uniform(2, 3.5), "shadowing_db": rng.uniform(0, 5)},
            30,
            150,
        ),
        (
            {"name": "al-hourani", "environment": str(rng.choice(["urban", "dense-urban"]))},
            cell_m / 12,
            cell_m / 5,
        ),
        (
            {"name": "al-hourani", "environment": str(rng.choice(["suburban", "urban"]))},
            cell_m / 12,
            cell_m / 5,
        ),
        ({"name": "3gpp-rma"}, 45, 150),
    ]
    channel, low_m, high_m = channels[rng.integers(len(channels))]
    return {
        "radio.channel": channel,
        "radio.carrier_ghz": 0.8,
        "drones.altitude_m": rng.uniform(low_m, high_m),
    }


def _power_dbm(settings: dict[str, Any], range_m: float) -> float:
    """With which a drone that is alone in the air is heard this far."""
    mission = hb.load_world("paper", settings).mission
    user_xy_m = np.array([[[range_m, 0]]], np.float32)
    links = hb.Links(np.zeros((1, 1, 2)), user_xy_m, np.square(user_xy_m).sum(2)[None], mission.height_gap_m)
    return float(
        mission.channel.loss_db(mission, links).item()
        + mission.radio.noise_dbm
        + mission.radio.sinr_threshold_db
    )
