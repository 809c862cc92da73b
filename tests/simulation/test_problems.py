"""What a scenario can pose beyond the paper's problem."""

import json

import numpy as np
import pytest

import hoverbench as hb
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.rollout import Pilot
from hoverbench.evaluation.training import train
from hoverbench.results.statistics import difference
from support import REGISTRY, TINY, channel, controller, plugin, scores, standing, world, write

ONE = hb.Episodes("test", range(1))
SQUARE = "[[[1000,1000],[2000,1000],[2000,2000],[1000,2000]]]"


class OwnLoad(hb.Objective):
    name = "own-load"

    def value(self, mission, step):
        return step.load[:, : mission.drones.count]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--set drones.altitude_range_m=[600,10]", "drones.altitude_range_m: the range is reversed"),
        (
            "--set drones.altitude_range_m=[60,600]",
            "drones.altitude_range_m: [60, 600] must include the start",
        ),
        ("--set drones.altitude_range_m=[1,600]", "drones.altitude_range_m: must be above users.height_m"),
        ("--set radio.tx_power_range_dbm=[0,20]", "radio.tx_power_range_dbm: [0, 20] must include"),
        (
            f"--set site.no_fly={SQUARE} --set drones.count=1 --set drones.start=[[1500,1500]]",
            "drones.start: [1500, 1500] is inside",
        ),
        (
            "--set drones.count=2 --set drones.start=[[0,0],[0,9]] --set drones.separation_m=10",
            "drones.start: [0, 9] is within",
        ),
        ("--set drones.separation_m=5000", "drones.separation_m: leaves no room"),
        ("--set site.no_fly=[[[-1,-1],[9000,-1],[-1,9000]]]", "site.no_fly: leaves no room"),
        ("--set site.no_fly=[[[0,0],[9,9],[9,0],[0,9]]]", "site.no_fly.0: the polygon crosses itself"),
        ("--set site.no_fly=[[[0,0],[9,9]]]", "site.no_fly.0: a polygon needs at least three"),
        ("--set site.towers=[{xy_m:_[0,0],frequency:_1}]", "site.towers.0.frequency: counts from 0"),
        ("-c scout", "drones.sensing_m"),
        (
            "--plugin fog.py --set radio.channel=fog --set drones.altitude_range_m=[10,99]",
            "drones.altitude_range_m",
        ),
        ("--plugin fog.py --set radio.channel=fog --set site.towers=[{xy_m:_[0,0]}]", "site.towers"),
        (
            "--set radio.channel=3gpp-rma --set drones.altitude_range_m=[10,151]",
            "drones.altitude_range_m from 10 to 150",
        ),
        ("--set radio.channel=al-hourani --set radio.carrier_ghz=28", "radio.carrier_ghz from 0.7 to 6"),
        ("--set drones.energy=zeng --set drones.altitude_range_m=[10,2000]", "one air density"),
        ("--set metrics=[p5_rate_mbps,p5_rate_mbps]", "metrics: a metric is named twice"),
        ("--set metrics=[p5]", "metrics.0: unknown metric 'p5'; did you mean 'p5_rate_mbps'"),
    ],
)
def test_bad_input_names_its_key(cli, options, words):
    channel(0)
    done = cli("run paper", *(word.replace(":_", ": ") for word in options.split()))
    assert (done.code, words in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda o: np.where(o.active, 0, -1), "more users than its capacity"),
        (lambda o: np.where(np.arange(200) == (~o.active).argmax(1)[:, None], 1, -1), "not active"),
        (lambda o: np.where(np.arange(200) == o.active.argmax(1)[:, None], 4, -1), "off the air"),
        (lambda o: np.full(o.active.shape, 5), "whole numbers from -1 to 4"),
        (lambda o: np.full(o.active.shape, -0.5), "whole numbers"),
        (lambda o: o.active[0], r"shape \(1, 200\)"),
        (lambda o: hb.Assignment(o.admit(o.ground_m).server, np.full(o.active.shape, np.nan)), "NaN"),
        (lambda o: o.admit(o.ground_m, np.zeros(o.active.shape)), "each user once"),
    ],
)
def test_an_association_cannot_use_what_is_not_there(result, words):
    class Faulty(hb.Association):
        name = "faulty"

        def assign(self, mission, offers):
            return result(offers)

    settings = {
        "radio.association": Faulty,
        "users.demand": {"mean_on_s": 60, "mean_off_s": 60},
        "drones.failures": {"scheduled": [{"drone": 4, "at_s": 0}]},
    }
    with pytest.raises(hb.ContractError, match=words):
        hb.Simulator(hb.load_world("paper", settings), ONE)


def test_an_association_keeps_state_and_gives_its_own_rates():
    class Turns(hb.Association):
        name = "turns"

        def assign(self, mission, offers):
            return np.full(offers.active.shape, -1)

        def start(self, mission, rngs):
            turns = iter(range(99))
            return lambda offers: hb.Assignment(
                np.where(np.arange(200) == next(turns), 0, -1)[None], np.full((1, 200), 7.0)
            )

    simulator = hb.Simulator(
        hb.load_world("paper", {"radio.association": Turns, "reward.objective": OwnLoad}), ONE
    )
    facts = [simulator.step(np.zeros((1, 5, 2))).facts for _ in range(2)][-1]
    assert facts.data_mbit[0, :4].tolist() == [0, 420, 420, 0]
    assert (facts.previous_server[0, 1], facts.previous_rate_mbps[0, 1], facts.rate_mbps.sum()) == (0, 7, 7)


def test_a_plugin_that_writes_into_its_facts_changes_nothing():
    class Vandal(hb.Metric):
        name = "vandal"

        def value(self, mission, step):
            for facts in (step, step.offers):
                for name in dir(facts):
                    if isinstance(value := getattr(facts, name), np.ndarray):
                        value[...] = 0
            return step.served

    found = scores(hb.load_world("skyline", {"metrics": [Vandal], "steps": 5}), "sweep", 2)
    assert all(
        np.array_equal(found[key], value)
        for key, value in scores(world("skyline", steps=5), "sweep", 2).items()
    )


def test_each_drone_gets_its_own_value_less_its_own_energy():
    env = hb.parallel_env(
        "paper",
        settings={"reward.objective": OwnLoad, "drones.start": [[500 * k + 300, 50] for k in range(5)]},
    )
    env.reset(seed=0)
    env.step(dict.fromkeys(env.agents, np.zeros(2)))
    seen, rewards, _, _, infos = env.step(
        {agent: np.array([0.0, agent == "drone_0"]) for agent in env.agents}
    )
    loads = [obs[-40:].sum() for obs in seen.values()]
    assert list(rewards.values()) == pytest.approx(
        [loads[0] - 1.413, *(load - 1.0279 for load in loads[1:])], abs=1e-3
    )
    assert sum(loads) == infos["drone_0"]["served"]


@pytest.mark.parametrize("name", ["mappo", "ippo", "mappo-nearby", "mappo-global"])
def test_learners_set_altitude_and_power_under_rewards_for_each_drone(name):
    tried = hb.load_world("skyline", {"reward.objective": OwnLoad, "drones.sensing_m": 500, "steps": 10})
    learner = controller(f"{name}:train_steps=80,episodes=4,validation_episodes=1")
    act = Pilot(learner, train(tried, learner, 0).weights).start(tried, ONE)
    action = act(hb.Simulator(tried, ONE).observe(learner.sees))
    assert action.altitude_m == pytest.approx(
        np.full((1, 6), 330), abs=100
    )  # still near the middle of the range
    assert action.tx_power_dbm == pytest.approx(np.full((1, 6), 17), abs=4)


def test_other_controllers_hold_altitude_and_power():
    ranges = {"drones__altitude_range_m": [60, 600], "radio__tx_power_range_dbm": [7, 27]}
    free, fixed = (scores(world("earthquake", **more), "kmeans", 3) for more in (ranges, {}))
    assert free["reward"] == pytest.approx(fixed["reward"], rel=1e-3)


@pytest.mark.parametrize("name", [*REGISTRY.of_kind("channel"), "multirotor"])
def test_built_in_models_fly_at_any_height_as_if_they_had_started_there(name):
    model = {"drones__energy" if name == "multirotor" else "radio__channel": name}
    varying, fixed = (
        hb.Simulator(world(drones__max_move_m=0, **model, **more), ONE)
        for more in ({"drones__altitude_range_m": [10, 150]}, {"drones__altitude_m": 140})
    )
    action = hb.Action(np.zeros((1, 5, 2)), np.full((1, 5), 140))
    outcomes = [[simulator.step(action) for _ in range(2)][-1] for simulator in (varying, fixed)]
    assert outcomes[0].energy_kj == pytest.approx(outcomes[1].energy_kj)
    place = varying.drone_xy_m[:, None], varying.user_xy_m
    found = hb.WhatIf(varying.mission).serve(*place, altitude_m=action.altitude_m[:, None])
    assert found.sinr == pytest.approx(hb.WhatIf(fixed.mission).serve(*place).sinr, rel=1e-3)


def test_check_finds_a_model_that_only_claims_to_follow_height():
    class Flat(hb.Channel):
        name = "flat"
        handles_varying_height = True

        def loss_db(self, mission, links):
            return 33 + 10 * np.log10(links.ground_m2 + mission.height_gap_m**2)

    with pytest.raises(AssertionError, match=r"must take heights from links\.height_gap_m"):
        hb.assert_contract(Flat)


def test_nearby_shows_what_is_in_sight_and_nothing_else():
    fleet = {
        "drones__count": 3,
        "drones__capacity": 1,
        "drones__start": [[0, 0], [300, 400], [2000, 0]],
        "radio__frequencies": 3,
    }
    simulator = hb.Simulator(
        standing([(0, 500), (0, 501), (2000, 10), (2000, 20)], drones__sensing_m=500, **fleet), ONE
    )
    obs = simulator.observe("nearby")
    assert obs.near_user_mask[0].tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1]]
    assert obs.near_user_served[0, 2].tolist() == [0, 0, 1, 0]
    assert obs.near_user_xy_m[0, 0].tolist() == [[0, 500], [0, 0], [0, 0], [0, 0]]
    assert obs.near_drone_mask[0].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert obs.near_drone_xy_m[0, 0].tolist() == [[0, 0], [300, 400], [0, 0]]
    assert not hasattr(obs, "user_xy_m")
    assert not hasattr(simulator.observe("local"), "near_user_mask")
    with pytest.raises(hb.InputError, match="unknown value 'near'"):
        simulator.observe("near")


def test_a_nearby_controller_may_not_pool_what_the_drones_see(cli):
    plugin("pooling", "obs.near_user_xy_m.sum((1, 2))[:, None] - xy", "nearby")
    done = cli("check pooling.py")
    assert (done.code, 'it declares sees = "nearby"' in done.out) == (1, True)


def test_the_what_if_foretells_the_objective_with_every_rule():
    tried = world("skyline", reward__objective="fair-coverage", radio__association="least-served")
    simulator, what_if = hb.Simulator(tried, hb.Episodes("test", range(3))), hb.WhatIf(tried.mission)
    rng = np.random.default_rng(0)
    for step in range(8):
        obs, goal = simulator.observe("oracle"), np.full((3, 6, 2), 2500.0)
        what_if.follow(obs)
        action = hb.Action(goal - obs.drone_xy_m, rng.uniform(0, 700, (3, 6)), rng.uniform(7, 27, (3, 6)))
        xy_m = what_if.reach(obs.drone_xy_m, goal)
        altitude_m = what_if.climb(obs.altitude_m, action.altitude_m)
        users = obs.future_xy_m[:, 0], obs.future_active[:, 0]
        forecast = what_if.serve(
            xy_m[:, None], *users, None, altitude_m[:, None], action.tx_power_dbm[:, None]
        )
        outcome = simulator.step(action)
        assert forecast.objective[:, 0] == pytest.approx(outcome.objective)
        if step:  # the first step also pays for the take-off
            assert what_if.energy_kj(obs.drone_xy_m, xy_m, obs.altitude_m, altitude_m) == pytest.approx(
                outcome.facts.energy_kj
            )


def test_the_planner_flies_round_a_zone():
    trap = [
        [500, 1000],
        [600, 1000],
        [600, 1400],
        [1400, 1400],
        [1400, 1000],
        [1500, 1000],
        [1500, 1500],
        [500, 1500],
    ]
    tried = standing(
        [(1000, 2500)] * 9,
        drones__count=1,
        drones__start=[[1000, 1200]],
        site__no_fly=[trap],
        radio__tx_power_dbm=-15,
        steps=20,
    )
    via_m, length_m = hb.WhatIf(tried.mission).route(np.array([[900.0, 1200]]), np.array([[1000.0, 2500]]))
    assert via_m[0] == pytest.approx([600, 1000], abs=0.1)
    assert length_m[0] == pytest.approx(np.hypot(300, 200) + 100 + 500 + np.hypot(500, 1000), abs=0.5)
    assert scores(tried, "kmeans", 1)["served"] == 0
    assert scores(tried, "planner", 1)["coverage"] >= 0.5


@pytest.mark.parametrize("key", ["drones__altitude_range_m", "radio__tx_power_range_dbm"])
def test_the_planner_gains_from_each_control(key):
    """On one frequency, where power matters enough to show in a few short episodes."""
    ranges = {"drones__altitude_range_m": None, "radio__tx_power_range_dbm": None}
    free, fixed = (
        scores(world("skyline", steps=12, radio__frequencies=1, **held), "planner:rounds=2", 40)["reward"][
            None
        ]
        for held in ({other: None for other in ranges if other != key}, ranges)
    )
    assert difference(free, fixed).bounds[0] > 0


def test_the_planner_follows_the_objective():
    fair, served = (
        scores(world("fair", steps=30, reward__objective=name), "planner:rounds=1", 6)
        for name in ("fair-coverage", "served")
    )
    assert difference(fair["fairness"][None], served["fairness"][None]).bounds[0] > 0


def test_exploring_finds_more_people_than_any_heuristic():
    served = {
        name: scores(world("search"), name, 10)["served"].mean()
        for name in ("scout", "sweep", "static", "random")
    }
    assert served.pop("scout") > 2.5 * max(served.values())


def test_a_metric_is_in_every_table_and_the_gate_but_not_the_fingerprint(cli, store):
    source = """
        import hoverbench as hb
        class Late(hb.Metric):
            name = "late"
            over_steps = "sum"
            higher_is_better = False
            def value(self, mission, step): return step.flown_m[:, 0] * 0 + step.index + %s
        @hb.hookimpl
        def hoverbench_metrics(): return [Late]
    """
    write("late.py", source % 0)
    plain = cli("run paper -c static --episodes 3 --jobs 1 --json").rows["static"]
    options = "--plugin late.py --set metrics=[late] -c sweep --episodes 3"
    row = cli(f"run paper {options} --json").rows["sweep"]
    assert (row["metrics"]["late"]["mean"], row["fingerprint"]) == (1770, plain["fingerprint"])
    for form in ("text", "markdown", "latex", "csv"):
        assert "1770" in cli(f"leaderboard --format {form}").out
    assert [(r["controller"], r["rank"]) for r in hb.leaderboard(metric="late")] == [
        ("sweep", 1),
        ("static", None),
    ]
    assert cli(f"regress gate.json --update paper {options}").code == 0
    write("late.py", source % 1)
    done = cli("regress gate.json --plugin late.py")
    assert (done.code, "3 unchanged, 1 regressed" in done.out) == (1, True)


def test_a_checkpoint_never_takes_a_default_that_it_was_not_trained_with(store, tmp_path):
    run = train(world(), controller(f"mappo:{TINY}"), 0)
    del run.parameters["layer_norm"]
    run.save(tmp_path / "old")
    with pytest.raises(hb.InputError, match="saved before mappo had the parameter layer_norm"):
        hb.run("paper", "mappo:checkpoint=old")
    assert hb.run("paper", "mappo:checkpoint=old,layer_norm=false", episodes=2).ok
    Checkpoint(**vars(run) | {"features_version": 0}).save(tmp_path / "older")
    with pytest.raises(hb.InputError, match="version 0 of the features"):
        hb.run("paper", "mappo:checkpoint=older")


def test_stating_the_default_rules_changes_no_fingerprint():
    stated = world(
        reward__objective="served", radio__association="nearest", site={"towers": [], "no_fly": []}
    )
    assert stated.fingerprint == world().fingerprint
    assert json.dumps(world(reward__objective="sum-rate").identity).count("objective") == 2


def test_routes_among_many_zones_are_the_shortest():
    """The oracle is Dijkstra's search over all corners, with Shapely's test of what is in the way."""
    import shapely
    from scipy.sparse.csgraph import dijkstra

    rng = np.random.default_rng(0)
    boxes = [shapely.box(x, y, x + 60, y + 700) for x, y in rng.uniform(100, 2200, (14, 2))]
    mission = world(site={"no_fly": [box.exterior.coords[:-1] for box in boxes]}).mission
    zones = shapely.union_all(boxes)
    ends_m = rng.uniform(0, 3000, (60, 2))
    ends_m = ends_m[~shapely.contains_xy(zones, *ends_m.T)][:40]
    points_m = np.vstack([ends_m, shapely.get_coordinates(zones.buffer(0.07, join_style="mitre"))])
    legs = shapely.linestrings(np.stack(np.broadcast_arrays(points_m[:, None], points_m), axis=2))
    expected_m = dijkstra(
        np.where(shapely.crosses(legs, zones), np.inf, shapely.length(legs)), indices=range(20)
    )
    via_m, found_m = hb.WhatIf(mission).route(ends_m[:20], ends_m[20:])
    assert found_m == pytest.approx(expected_m[:, 20:40].diagonal(), abs=0.05)
    assert (via_m != ends_m[20:]).any(1).mean() > 1 / 3, "too few of the ways have a zone to go round"
