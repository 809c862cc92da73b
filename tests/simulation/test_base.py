import math
from itertools import pairwise

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from hoverbench.evaluation.training import train
from support import controller, raster, scores, standing, world

STEADY = {"name": "measured", "table": [[0, 600], [30, 600]], "climb_w": 600}
ZONE = [[1300, 1000], [1500, 1000], [1500, 1700], [1300, 1700]]


def flown(tried, moves=lambda step: 0, episodes=1):
    simulator, outcomes = hb.Simulator(tried, hb.Episodes("test", range(episodes))), []
    while not simulator.done:
        outcomes.append(simulator.step(np.zeros_like(simulator.drone_xy_m) + moves(simulator.step_count)))
    return simulator, outcomes


def worked_case(**base):
    drones = {"count": 1, "start": [[1000, 0]], "altitude_m": 30, "battery_wh": 100, "energy": STEADY}
    return world(drones=drones, base={"xy_m": [0, 0], **base}, step_s=30, steps=360)


def test_the_worked_case():
    """Of 288 usable kJ, the climb takes 6 and each flight 60, which leaves 270 s on station."""
    simulator, outcomes = flown(worked_case())
    sorties = simulator.relief.depots[0].sorties
    assert len(sorties) / 3 == pytest.approx(13.33, abs=0.01)
    assert [sortie.landing_s - sortie.launch_s for sortie in sorties] == pytest.approx([480] * 40)
    assert sum(outcome.energy_kj[0] for outcome in outcomes) == pytest.approx(40 * 288)
    assert {name: value.item() for name, value in simulator.relief.totals().items()} == pytest.approx(
        {"airframes": 3, "batteries": 16, "lowest_landing": 0.2, "chargers": 14}
    )


@pytest.mark.parametrize(("pools", "is_enough"), [((3, 16), True), ((2, 16), False), ((3, 15), False)])
def test_a_station_is_off_the_air_only_if_a_pool_is_too_small(pools, is_enough):
    found = scores(worked_case(airframes=pools[0], batteries=pools[1]), Pilot(Still()), 1)
    assert (found["lost_to_off_air"] == 0) == is_enough


class Still(hb.Controller):
    name = "still"

    def start(self, mission, rngs):
        return lambda obs: 0 * obs.drone_xy_m


def scalar_relief(tried, moves):
    """One station in a wind, by the rules in docs/model.md. Gives each step's position, energy and
    service."""
    fleet = tried.scenario.drones
    base = tried.scenario.base
    wind = tried.scenario.wind_mps
    step_s = tried.scenario.step_s
    full, home = fleet.battery_wh * 3.6, base.xy_m

    def power_kw(airspeed):
        return tried.energy.level_power_w(tried.mission, np.array([airspeed])).item() / 1000

    def leg(a, b):
        length = math.dist(a, b)
        velocity = [(q - p) / (length or 1) * fleet.speed_mps for p, q in zip(a, b, strict=True)]
        return power_kw(math.dist(velocity, wind)) * length / fleet.speed_mps

    hover, climb_s = power_kw(math.hypot(*wind)) * step_s, fleet.altitude_m / fleet.climb_mps
    climb = tried.energy.climb_power_w(tried.mission) * climb_s / 1000
    at, charge, found = home, None, []
    free = {base.turnaround_s: [-math.inf] * base.airframes, base.recharge_s: [-math.inf] * base.batteries}
    for k, move in enumerate(moves):
        to, spent, way_s = (at[0] + move[0], at[1] + move[1]), 0, math.dist(at, home) / fleet.speed_mps
        if charge is not None and charge - leg(at, to) - hover < full * fleet.reserve + leg(to, home):
            spent, charge = leg(at, home), None
            for wait_s, pool in free.items():
                pool.append(k * step_s + way_s + wait_s)
        ready = [[t for t in pool if t <= k * step_s - way_s - climb_s] for pool in free.values()]
        if charge is None and all(ready):
            for pool, times in zip(free.values(), ready, strict=True):
                pool.remove(max(times))
            spent, charge = spent + climb + leg(home, at), full - climb - leg(home, at)
        if charge is not None:
            spent, charge, at = spent + leg(at, to) + hover, charge - leg(at, to) - hover, to
            spent += leg(at, home) if k == len(moves) - 1 else 0
        found.append([*at, spent, charge is not None])
    return np.array(found)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 8))
def test_relief_agrees_with_a_scalar_oracle(seed, airframes, batteries):
    rng = np.random.default_rng(seed)
    base = {
        "xy_m": [1500, 1500],
        "airframes": airframes,
        "batteries": batteries,
        "recharge_s": 701,
        "turnaround_s": 133,
    }
    drones = {"count": 1, "battery_wh": 40, "energy": "zeng", "altitude_m": 50}
    tried = world(base=base, drones=drones, wind_mps=rng.uniform(-6, 6, 2).tolist())
    moves = rng.normal(0, 40, (60, 2))
    _, outcomes = flown(tried, moves.__getitem__)
    found = [[*o.facts.drone_xy_m[0, 0], o.energy_kj[0], o.facts.on_air[0, 0]] for o in outcomes]
    assert np.array(found) == pytest.approx(scalar_relief(tried, moves))


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.booleans(), st.booleans(), st.booleans())
def test_whatever_is_ordered_every_drone_gets_home_and_the_books_balance(seed, limited, climbs, hilly):
    rng = np.random.default_rng(seed)
    site = raster(lambda x, y: 60 * np.sin(x / 400) * np.cos(y / 300)) if hilly else {}
    drones = {
        "count": 4,
        "battery_wh": 30,
        "energy": "zeng",
        "separation_m": 40,
        "failures": {"rate_per_h": 1, "replace_s": 200},
    }
    tried = world(
        base={"xy_m": [1200, 1300], "recharge_s": 900}
        | ({"airframes": 7, "batteries": 12} if limited else {}),
        drones=drones | ({"altitude_range_m": [10, 400]} if climbs else {}),
        site=site | {"no_fly": [ZONE]},
        wind_mps=rng.uniform(-7, 7, 2).tolist(),
        users__count=5,
        steps=40,
    )
    simulator = hb.Simulator(tried, hb.Episodes("test", range(3)))
    headings = rng.normal(0, 200, (3, 4, 2))
    spent_kj = 0
    blocked = 0
    while not simulator.done:
        outcome = simulator.step(
            hb.Action(headings + rng.normal(0, 150, (3, 4, 2)), rng.uniform(10, 400, (3, 4)))
        )
        spent_kj = spent_kj + outcome.energy_kj
        blocked = blocked + outcome.facts.blocked.sum()
        xy_m = simulator.drone_xy_m
        assert not shapely.contains_xy(shapely.Polygon(ZONE), xy_m[..., 0], xy_m[..., 1]).any()
        assert (np.linalg.norm(xy_m[:, :, None] - xy_m[:, None], axis=3) + 99 * np.eye(4)).min() >= 40
    assert blocked > 0
    for depot, total_kj in zip(simulator.relief.depots, spent_kj, strict=True):
        shares = np.array([sortie.landing_share for sortie in depot.sorties])
        assert shares.min() >= 0.2 - 1e-9
        assert (1 - shares).sum() * 108 == pytest.approx(total_kj)
        for part, wait_s, most in [("airframe", 90, 7), ("battery", 900, 12)]:
            flights = sorted(
                (getattr(sortie, part), sortie.launch_s, sortie.landing_s) for sortie in depot.sorties
            )
            assert all(one[0] < two[0] or one[2] + wait_s <= two[1] + 1e-6 for one, two in pairwise(flights))
            assert flights[-1][0] < most or not limited


def test_a_move_beyond_reach_stops_where_a_fresh_drone_can_just_stay_a_step():
    """288 kJ less a climb of 6 and a step of 18 leave 264, which is 2,200 m each way."""
    _, outcomes = flown(worked_case(), lambda step: np.array([300, 0]))
    assert outcomes[-1].facts.drone_xy_m[0, 0] == pytest.approx([2200, 0], abs=0.05)
    assert [outcome.facts.blocked.item() for outcome in outcomes[2:6]] == [False, False, True, True]


def test_the_way_home_goes_round_a_zone_and_the_what_if_prices_it():
    drones = {"count": 1, "altitude_m": 30, "battery_wh": 100, "energy": STEADY}
    what_if = hb.WhatIf(world(drones=drones, base={"xy_m": [1000, 1200]}, site={"no_fly": [ZONE]}).mission)
    places_m = np.array([[[1800.0, 1200]], [[200, 1200]]])
    flights_kj = 6 + 2 * 0.06 * np.array([2 * math.hypot(300, 200) + 200, 800])
    assert what_if.energy_kj(places_m, places_m)[:, 0] == pytest.approx(
        36 * 288 / (288 - flights_kj), rel=1e-3
    )


@pytest.mark.parametrize(
    ("starts_x", "hill_m", "served", "cause"),
    [([900, 1800], 0, 1, None), ([700, 1800], 0, 0, "backhaul"), ([900, 1800], 300, 0, "backhaul")],
)
def test_a_drone_serves_only_through_a_chain_that_is_in_range_and_in_sight(starts_x, hill_m, served, cause):
    tried = standing(
        [(1800, 500)],
        drones={"count": 2, "start": [[x, 500] for x in starts_x], "altitude_m": 100},
        base={"xy_m": [0, 500], "backhaul": {"range_m": 1000}},
        radio={"tx_power_dbm": -10},
        site=raster(lambda x, y: hill_m * np.exp(-(((x - 1350) / 80) ** 2)) + 0 * y),
        steps=3,
    )
    found = scores(tried, Pilot(Still()), 1)
    assert (found["served"], found["energy_kj"] > 6 * 10) == (served, True)
    assert [key for key in found if key.startswith("lost_to_") and found[key]] == (
        [f"lost_to_{cause}"] if cause else []
    )


def test_drones_that_run_flat_together_are_not_blamed_on_range():
    found = scores(world("teams", drones__swap_s=600), "kmeans", 3)
    lost = {key: values for key, values in found.items() if key.startswith("lost_to_")}
    assert (lost["lost_to_range"].max(), lost["lost_to_off_air"].min() > 10) == (0, True)
    assert sum(lost.values()) + found["served"] == pytest.approx([200] * 3)


def test_the_planner_spends_drones_as_relays():
    tried = standing(
        [(2700, 500)] * 9,
        drones={"count": 3, "altitude_m": 50},
        base={"xy_m": [0, 500], "backhaul": {"range_m": 1000}},
        radio={"tx_power_dbm": -10},
        steps=30,
    )
    assert (scores(tried, "kmeans", 1)["served"], scores(tried, "planner", 2)["coverage"].min() > 0.65) == (
        0,
        True,
    )


def test_stations_are_found_over_the_crowds():
    crowds = [(400, 2500), (2600, 300)]
    tried = standing(crowds * 5, drones__count=2, radio__tx_power_dbm=-10, steps=20)
    learner = controller("stations:episodes=2,train_steps=120")
    found = train(tried, learner, 0).weights["stations_m"]
    assert np.abs(found[found[:, 0].argsort()] - crowds).max() < 250
    assert scores(tried, Pilot(learner, {"stations_m": found}), 4)["coverage"].min() > 0.55


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"base": {"xy_m": [-1, 5]}}, "base.xy_m: .* outside the area"),
        ({"base": {"xy_m": [1400, 1400]}, "site": {"no_fly": [ZONE]}}, "base.xy_m: .* inside a zone"),
        ({"base": {"xy_m": [5, 5]}, "drones__swap_s": 60}, "drones.swap_s: does not go with a base"),
        ({"base": {"xy_m": [5, 5]}, "drones__battery_wh": 1}, "drones.battery_wh: .* cannot lift"),
        ({"base": {"lat_lon": [45, 7]}}, "base.lat_lon: needs site.origin"),
        ({"base": {"airframes": 3}}, "either xy_m or lat_lon"),
        (
            {"base": {"xy_m": [5, 5]}, "drones": {"count": 1, "start": [[2900, 2900]], "battery_wh": 20}},
            "drones.start: .* cannot fly",
        ),
    ],
)
def test_a_base_that_cannot_work_is_refused(keys, message):
    with pytest.raises(hb.InputError, match=message):
        world(**keys)
