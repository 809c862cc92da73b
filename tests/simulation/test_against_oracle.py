"""Every rule, alone and combined, against the scalar oracle."""

import itertools
import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import hoverbench as hb
import scalar_oracle as oracle
from hoverbench.evaluation.metrics import Tally
from support import REGISTRY, world

ZONES = [
    [[100, 300], [400, 300], [400, 1500], [300, 1500], [300, 500], [100, 500]],
    [[350, 1200], [2500, 900], [1400, 2600]],
]
TOWERS = [
    {"xy_m": [200, 900], "capacity": 3, "tx_power_dbm": 10},
    {"xy_m": [-50, 0], "capacity": 0, "frequency": 0, "tx_power_dbm": 0},
]
RULES = {
    "drones__altitude_range_m": [5, 600],
    "radio__tx_power_range_dbm": [-20, 30],
    "drones__separation_m": 200,
    "site__no_fly": ZONES,
    "site__towers": TOWERS,
    "users__demand": {"mean_on_s": 120, "mean_off_s": 60},
    "wind_mps": [7, -3],
}
SCENARIOS = st.fixed_dictionaries(
    {
        "drones__count": st.integers(1, 6),
        "users__count": st.integers(1, 30),
        "drones__capacity": st.integers(1, 8),
        "drones__altitude_m": st.floats(5, 300),
        "drones__battery_wh": st.floats(3, 20),
        "drones__swap_s": st.sampled_from([0, 30, 120]),
        "radio__frequencies": st.integers(1, 4),
        "radio__sinr_threshold_db": st.floats(-15, 15),
        "radio__tx_power_dbm": st.floats(-15, 30),
        "radio__association": st.sampled_from(list(REGISTRY.of_kind("association"))),
        "reward__objective": st.sampled_from(list(REGISTRY.of_kind("objective"))),
        "area_m": st.sampled_from([[3000, 3000], [500, 2000]]),
        "evaluation__seed": st.integers(0, 2**40),
    },
    optional={key: st.just(value) for key, value in RULES.items()},
)


@settings(max_examples=80)
@given(SCENARIOS)
def test_any_combination_of_rules(changes):
    compare(changes)


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_alone(rule):
    compare({"users__count": 30, "drones__capacity": 5, rule: RULES[rule]})


def compare(changes):
    tried = world(
        steps=8, users__mobility="random-waypoint", metrics=["sum_rate_mbps", "p5_rate_mbps"], **changes
    )
    scenario, rng = tried.scenario, np.random.default_rng(tried.scenario.evaluation.seed)
    simulator = hb.Simulator(tried, hb.Episodes("test", range(2)))
    tally, drones = Tally(simulator), [oracle.Drone(scenario, xy) for xy in simulator.drone_xy_m[1]]
    lives, data, flown, total_kj = [""] * scenario.users.count, [0] * scenario.users.count, 0, 0
    while not simulator.done:
        shape, on_air = simulator.on_air.shape, [not drone.wait for drone in drones]
        action = hb.Action(
            rng.normal(0, 300, (*shape, 2)), rng.uniform(-99, 800, shape), rng.uniform(-30, 40, shape)
        )
        outcome = simulator.step(action)
        tally.add(outcome)
        obs = simulator.observe("global")

        aims = [drone.aim(move) for drone, move in zip(drones, action.move_m[1], strict=True)]
        stops = [
            oracle.stop_at_zones(scenario, drone.xy, aim) for drone, aim in zip(drones, aims, strict=True)
        ]
        ends = oracle.keep_apart(scenario, [drone.xy for drone in drones], stops)
        orders = zip(drones, ends, action.altitude_m[1], action.tx_power_dbm[1], strict=True)
        energy_kj, swaps, distance = np.array([drone.fly(*order) for drone, *order in orders]).T
        assert obs.drone_xy_m[1] == pytest.approx(np.array(ends), abs=1e-6)
        assert outcome.facts.blocked[1].tolist() == [aim != end for aim, end in zip(aims, ends, strict=True)]
        assert obs.altitude_m[1] == pytest.approx([drone.height for drone in drones])
        assert obs.tx_power_dbm[1] == pytest.approx([drone.power_dbm for drone in drones])
        assert obs.battery[1] == pytest.approx(
            [d.charge_j / 3600 / scenario.drones.battery_wh for d in drones]
        )
        assert outcome.facts.energy_kj[1] == pytest.approx(energy_kj)
        assert outcome.swaps[1] == swaps.sum()

        users, active = obs.user_xy_m[1].tolist(), obs.user_active[1]
        stations = oracle.stations(scenario, drones, on_air)
        servers, rates = oracle.associate(
            scenario, stations, users, active, [life.count("s") for life in lives]
        )
        assert obs.server[1].tolist() == servers
        assert obs.rate_mbps[1] == pytest.approx(rates, rel=1e-4)
        assert obs.coverage[1] == (sum(s >= 0 for s in servers) / sum(active) if any(active) else 1)
        for u in range(len(drones)):
            own, mask = [n for n, s in enumerate(servers) if s == u], obs.served_mask[1, u]
            assert obs.served_xy_m[1, u][mask].tolist() == [users[n] for n in own]
            assert 20 * np.log2(1 + obs.served_sinr[1, u][mask]) == pytest.approx(
                [rates[n] * len(own) for n in own], rel=1e-4
            )

        lives = [
            life + ("-" if not on else "s" if s >= 0 else "o")
            for life, s, on in zip(lives, servers, active, strict=True)
        ]
        times = [life.count("s") for life in lives if life.strip("-")]
        value = oracle.objective(tried.objective.name, servers, rates, active, times)
        assert outcome.objective[1] == pytest.approx(value, rel=1e-4)
        assert outcome.reward[1] == pytest.approx(outcome.objective[1] - 0.1 * energy_kj.sum())
        data, flown, total_kj = np.add(data, rates), flown + distance.sum(), total_kj + energy_kj.sum()

    active_steps = [8 - life.count("-") for life in lives]
    means = [total / steps for total, steps in zip(data, active_steps, strict=True) if steps]
    expected = {
        "coverage": sum(times) / sum(active_steps) if times else 1,
        "rate_mbps": sum(data) / (sum(times) or 1),
        "sum_rate_mbps": sum(data) / 8,
        "p5_rate_mbps": np.percentile(means or [0], 5),
        "longest_outage_s": 60 * max(len(run) for life in lives for run in life.replace("-", "s").split("s")),
        "distance_km": flown / 1000,
        "user_min_per_kj": sum(times) / total_kj,
        "fairness": oracle.jain(times) if times else 1,
    }
    assert {key: tally.scores()[key][1] for key in expected} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_no_drone_ever_ends_in_a_zone_or_near_another(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    stars = [
        (
            rng.uniform(0, 3000, 2)
            + rng.uniform(30, 600, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
        ).round()
        for _ in range(6)
    ]
    tried = world(
        users__count=1,
        drones__count=12,
        drones__separation_m=120,
        drones__max_move_m=600,
        site__no_fly=[star.tolist() for star in stars],
    )
    zones, corners = shapely.union_all([shapely.Polygon(star) for star in stars]), np.concatenate(stars)
    simulator = hb.Simulator(tried, hb.Episodes("test", range(30)))
    while not simulator.done:
        before = simulator.drone_xy_m
        # Aiming exactly at corners and along edges is the hardest case for rounding.
        simulator.step(corners[rng.integers(len(corners), size=(30, 12))] - before)
        after = simulator.drone_xy_m
        assert not shapely.intersects(
            zones, shapely.linestrings(np.stack([before, after], 2).reshape(-1, 2, 2))
        ).any()
        assert min(math.dist(a, b) for fleet in after for a, b in itertools.combinations(fleet, 2)) >= 120
