import numpy as np
import pytest

import hoverbench as hb
from hoverbench.results.statistics import difference
from hoverbench_plugins.planning.gain_table import tabulated_gain
from hoverbench_plugins.planning.motion import MotionEstimate, mean_by_drone
from support import scores, standing, world


@pytest.mark.parametrize(
    ("drones", "threshold_db", "served", "energy_kj"),
    [
        (3, 0, (105.1, 65.5, 116.8), (1894, 2190, 2017)),
        (4, 0, (85.9, 67.4, 154.0), (2524, 2920, 2690)),
        (5, 0, (66.3, 68.1, 180.1), (3155, 3650, 3361)),
        (6, 0, (50.9, 68.1, 176.6), (3784, 4381, 4030)),
        (5, 5, (22.9, 33.0, 121.2), (3155, 3650, 3361)),
    ],
)
def test_heuristics_match_a_separate_implementation(drones, threshold_db, served, energy_kj):
    tried = world(drones__count=drones, radio__sinr_threshold_db=threshold_db)
    for name, *expected in zip(("static", "random", "sweep"), served, energy_kj, strict=True):
        found = scores(tried, name, 300, "test")
        for values, mean, rounding in zip(
            (found["served"], found["energy_kj"]), expected, (0.05, 0.5), strict=True
        ):
            assert values.mean() == pytest.approx(mean, abs=3.5 * values.std() * (2 / 300) ** 0.5 + rounding)


@pytest.mark.parametrize("name", ["kmeans", "planner", "oracle"])
@pytest.mark.parametrize("scale", [0.1, 30])
def test_separate_clusters_are_all_served_at_any_scale(name, scale):
    centres = np.array([[300, 300], [2700, 400], [1500, 2600]]).repeat(10, 0)
    points = (centres + np.random.default_rng(0).normal(0, 40, (30, 2))) * scale
    tried = standing(
        points,
        area_m=[3000 * scale] * 2,
        drones__max_move_m=1500 * scale,
        drones__count=3,
        drones__capacity=10,
        reward__energy_weight=0.1 / scale,
        steps=30,
    )
    assert scores(tried, name, 4)["coverage"].min() > 0.93


@pytest.mark.parametrize("scenario", ["paper", "teams", "wildfire"])
def test_the_planner_beats_kmeans_which_beats_the_line(scenario):
    planner, kmeans, sweep = (
        scores(world(scenario), name, 12)["reward"][None] for name in ("planner", "kmeans", "sweep")
    )
    assert difference(planner, kmeans).bounds[0] > 0
    assert difference(kmeans, sweep).mean > 0


def test_knowing_the_future_helps():
    assert scores(world(), "oracle", 6)["reward"].mean() > scores(world(), "planner", 6)["reward"].mean()


@pytest.mark.parametrize(
    ("mobility", "error_m"), [("blanket-search", 20.5), ({"name": "gauss-markov", "alpha": 1}, 12)]
)
def test_motion_is_estimated_down_to_its_noise(mobility, error_m):
    simulator = hb.Simulator(world(users__mobility=mobility), hb.Episodes("test", range(4)))
    motion = MotionEstimate(4, 200)
    for _ in range(20):
        obs = simulator.observe("oracle")
        miss_m = motion.predict(obs) - obs.future_xy_m[:, 0]
        simulator.step(np.zeros((4, 5, 2)))
    assert np.sqrt((miss_m**2).mean()) < error_m


def test_kmeans_keeps_each_drone_on_its_cluster():
    tried = world("teams")
    assert scores(tried, "kmeans")["distance_km"].mean() < scores(tried, "random")["distance_km"].mean() * 0.7


@pytest.mark.parametrize("scenario", ["teams", "skyline", "canyon"])
def test_the_screen_of_single_moves_agrees_with_the_whole_what_if(scenario):
    """With an unreachable threshold nobody is admitted, so each user's link is its best one."""
    mission, rng = world(scenario, radio__sinr_threshold_db=99).mission, np.random.default_rng(0)
    drones, what_if = mission.drones.count, hb.WhatIf(mission)
    lows, highs = np.transpose([(0, 3000), (0, 3000), *mission.controls.values()])
    plan, *offers = rng.uniform(lows, highs, (3, 2, drones, len(lows)))
    offers = np.stack(offers, 1)
    users_m = rng.uniform(0, 3000, (2, mission.users.count, 2)).astype(np.float32)
    on_air = np.arange(drones) != np.array([[1], [9]])
    ((_, link, sinr),) = what_if.serve_if_moved(plan, offers, np.arange(drones), users_m, on_air)
    whole = np.where(np.eye(drones, dtype=bool)[..., None], offers[:, :, None], plan[:, None, None]).reshape(
        2, -1, drones, len(lows)
    )
    forecast = what_if.serve(whole[..., :2], users_m, None, on_air, *whole[..., 2:].transpose(3, 0, 1, 2))
    assert sinr.reshape(forecast.sinr.shape) == pytest.approx(forecast.sinr, rel=1e-4)
    assert (link.reshape(forecast.link.shape) == forecast.link).mean() > 0.999


@pytest.mark.parametrize("channel", ["al-hourani", "log-distance", "3gpp-rma", "two-ray"])
def test_the_planners_table_of_gains_agrees_with_the_channel(channel):
    mission, rng = world(radio__channel=channel, area_m=[50_000, 50_000]).mission, np.random.default_rng(0)
    drones_m = rng.uniform(0, 3000, (2, 3, 5, 2))
    users_m = drones_m[:, 0, :1] + np.geomspace(0.01, 40_000, 200)[:, None]
    found, exact = (
        hb.WhatIf(mission, gain).serve(drones_m, users_m).sinr for gain in (tabulated_gain(mission), None)
    )
    assert (found != exact).any()
    assert found == pytest.approx(exact, rel=2e-3)


def test_the_planner_hands_plugins_the_scenarios_own_channel(store):
    class Urban(hb.Objective):
        name = "urban"

        def value(self, mission, step):
            return step.served if mission.channel.environment == "dense-urban" else 0 * step.served

    (row,) = hb.run("earthquake", "planner", settings={"reward.objective": Urban, "steps": 3}, episodes=2)
    assert row["objective"] == row["served"] > 50


def test_the_drift_of_a_drone_is_that_of_its_own_users():
    moves_m, server = np.array([[[1.0, 2], [3, 6], [9, 9], [7, 7], [5, 0]]]), np.array([[0, 0, -1, 3, 2]])
    assert mean_by_drone(moves_m, server, 3).tolist() == [[[2, 4], [0, 0], [5, 0]]]  # station 3 is a tower
