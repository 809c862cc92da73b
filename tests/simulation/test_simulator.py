import itertools
import math

import numpy as np
import pytest

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from support import REGISTRY, controller, scores, standing, world

ONE = hb.Episodes("test", range(1))
USERS = [(1000, 1000), (1100, 1000), (1200, 1000), (1500, 1000), (1900, 1000), (1500, 2500)]
FLEET = {
    "drones__count": 3,
    "drones__capacity": 2,
    "drones__start": [[1000, 1000], [2000, 1000], [1500, 2000]],
}


@pytest.mark.parametrize(
    ("radio", "expected"),
    [
        ({}, [0, 0, -1, -1, 1, 2]),
        ({"radio__sinr_threshold_db": -15}, [0, 0, 1, 1, -1, 2]),
        ({"radio__frequencies": 3}, [0, 0, 1, 1, 2, 2]),
    ],
)
def test_worked_case_of_admission(radio, expected):
    assert hb.Simulator(standing(USERS, **FLEET, **radio), ONE).observe("global").server.tolist() == [
        expected
    ]


def test_worked_case_of_sinr():
    forecast = hb.WhatIf(world(**FLEET).mission).serve(
        np.array([[FLEET["drones__start"]]]), np.array([USERS])
    )
    assert 10 * np.log10(forecast.sinr[0, 0]) == pytest.approx(
        [34.21, 16.69, 10.01, -0.97, 16.69, 6.97], abs=0.006
    )


def test_worked_case_of_energy():
    simulator = hb.Simulator(world(drones__count=1, drones__start=[[0, 0]]), ONE)
    spent = [simulator.step([[move]]).energy_kj[0] for move in ([0, 0], [0, 0], [900, 0], [0, -50])]
    assert spent == pytest.approx([10.279 + 1.124, 10.279, 10.279 + 3.851, 10.279], abs=0.001)


@pytest.mark.parametrize(
    ("scenario", "name"),
    [("paper", "random"), ("storm", "kmeans"), ("wildfire", "planner"), ("earthquake", "sweep")],
)
def test_an_episode_is_identical_at_any_batch_size(scenario, name):
    tried = world(scenario, steps=6)
    whole = scores(tried, name, 100 if name == "random" else 8, batch_size=100)
    alone = scores(tried, name, 4, batch_size=1)
    assert all(np.array_equal(whole[key][:4], alone[key]) for key in alone)


def test_splits_seeds_runs_and_streams_never_meet():
    keys = itertools.product(
        ("train", "validation", "test"), (0, 1), (0, 1, 2**32), ("users", "starts", "channel")
    )
    draws = [
        rng.random()
        for split, run, seed, stream in keys
        for rng in hb.Episodes(split, range(20), run).rngs(seed, stream)
    ]
    assert len(set(draws)) == len(draws)


def test_writing_into_an_observation_changes_nothing():
    class Vandal(type(controller("sweep"))):
        sees = "oracle"

        def start(self, mission, rngs):
            honest = super().start(mission, rngs)

            def act(obs):
                moves = honest(obs)
                for value in obs.__getstate__().values():
                    while isinstance(value, np.ndarray):
                        value[...], value = 0, value.base
                return moves

            return act

    assert np.array_equal(scores(world(), Pilot(Vandal()))["reward"], scores(world(), "sweep")["reward"])


def test_each_level_sees_its_own_fields_only():
    simulator = hb.Simulator(world(), ONE)
    with pytest.raises(AttributeError, match='sees = "global"'):
        simulator.observe("local").user_xy_m  # noqa: B018
    assert not hasattr(simulator.observe("global"), "future_xy_m")
    promised = simulator.observe("oracle").future_xy_m[:, 0]
    simulator.step(np.zeros((1, 5, 2)))
    assert np.array_equal(promised, simulator.observe("global").user_xy_m)
    assert not {"mobility", "failures", "seed"} & {
        *dir(simulator.mission.users),
        *dir(simulator.mission.drones),
    }


@pytest.mark.parametrize(
    "moves", [np.full((1, 5, 2), np.nan), np.full((1, 5, 2), np.inf), np.zeros((5, 2)), None, "up"]
)
def test_bad_moves_are_refused(moves):
    with pytest.raises(hb.ContractError, match="move"):
        hb.Simulator(world(), ONE).step(moves)


def test_a_huge_move_keeps_its_direction():
    simulator = hb.Simulator(world(drones__count=1, drones__start=[[0, 0]]), ONE)
    simulator.step([[[1.2e308, 1.6e308]]])
    assert simulator.drone_xy_m[0, 0] == pytest.approx([180, 240])


@pytest.mark.parametrize("name", ["static", "random", "kmeans", "planner", "oracle"])
@pytest.mark.parametrize(
    ("changes", "served"),
    [
        ({"drones__count": 1}, 40),
        ({"drones__count": 1, "users__count": 1}, 1),
        ({"users__demand": {"mean_on_s": 1e-9, "mean_off_s": 1e9}}, 0),
        ({"drones__count": 2, "drones__start": [[9, 9], [9, 9]], "drones__max_move_m": 0}, 0),
        ({"drones__count": 1, "drones__failures": {"scheduled": [{"drone": 0, "at_s": 0}]}}, 0),
        ({"area_m": [1e5, 1e5], "drones__count": 1, "drones__start": [[0, 1e5]]}, 0),
    ],
)
def test_edge_scenarios_give_right_finite_numbers(name, changes, served):
    found = scores(world(steps=4, **changes), name, 2)
    assert all(np.isfinite(values).all() for values in found.values())
    assert found["served"].tolist() == [served] * 2


def test_what_if_foretells_a_step_exactly():
    tried = world("earthquake", wind_mps=[3, 4])
    simulator, what_if = hb.Simulator(tried, hb.Episodes("test", range(3))), hb.WhatIf(tried.mission)
    simulator.step(np.zeros((3, 6, 2)))
    obs, goal = simulator.observe("oracle"), np.random.default_rng(0).uniform(0, 3000, (3, 6, 2))
    reached = what_if.reach(obs.drone_xy_m, goal)
    forecast = what_if.serve(reached[:, None], obs.future_xy_m[:, 0], obs.future_active[:, 0])
    outcome = simulator.step(goal - obs.drone_xy_m)
    assert np.array_equal(forecast.server[:, 0], simulator.observe("global").server)
    assert what_if.energy_kj(obs.drone_xy_m, reached).sum(1) == pytest.approx(outcome.energy_kj)


@pytest.mark.parametrize("mobility", REGISTRY.of_kind("mobility").values(), ids=lambda model: model.name)
def test_every_combination_of_models_stays_inside_its_spaces(mobility):
    from hoverbench.simulation.env import DroneEnv
    from hoverbench.simulation.rounds import Rounds

    for channel, energy in itertools.product(REGISTRY.of_kind("channel"), REGISTRY.of_kind("energy")):
        models = {"users__mobility": {"name": mobility.name, **mobility.example}, "radio__channel": channel}
        env = DroneEnv(Rounds(world(steps=3, drones__energy=energy, **models), sees="global"))
        env.reset(seed=0)
        while env.agents:
            seen, rewards, *_ = env.step({agent: np.ones(2) for agent in env.agents})
            assert all(env.observation_space(agent).contains(obs) for agent, obs in seen.items())
            assert env.state_space.contains(env.state())
            assert math.isfinite(rewards["drone_0"])
