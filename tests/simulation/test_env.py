import cloudpickle
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test, parallel_seed_test

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from support import scores, world


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", ["paper", "storm"])
def test_passes_pettingzoos_own_tests(scenario):
    parallel_api_test(hb.parallel_env(scenario), num_cycles=130)
    parallel_seed_test(lambda: hb.parallel_env(scenario))


def test_seeds_give_other_worlds_and_never_test_episodes():
    env, test_env = hb.parallel_env(), hb.parallel_env(split="test")
    starts = [e.reset(seed)[0]["drone_0"].tobytes() for e in (env, test_env) for seed in (0, None, 1, None)]
    assert len(set(starts)) == 8


def test_arrays_and_infos_are_fresh_and_the_end_is_a_termination():
    env = hb.parallel_env(settings={"steps": 1})
    first, infos = env.reset(seed=0)
    second, _, terminated, truncated, step_infos = env.step(dict.fromkeys(env.agents, np.zeros(2)))
    assert not np.shares_memory(first["drone_0"], second["drone_0"])
    assert infos["drone_0"] == {}
    assert step_infos["drone_0"] is not step_infos["drone_1"]
    assert (all(terminated.values()), any(truncated.values()), env.agents) == (True, False, [])


def test_renders_drones_and_users():
    env = hb.parallel_env()
    env.reset(seed=0)
    image = env.render()
    assert (image.shape, image.dtype) == ((480, 480, 3), np.uint8)
    assert (image == (0x33, 0x22, 0x88)).all(2).sum() > 50


@pytest.mark.parametrize("batched", [False, True])
def test_a_per_drone_policy_scores_what_it_earns_in_the_environment(batched):
    def policy(obs):
        return 3 * (obs[..., 6:8] - obs[..., :2])

    env, total = hb.parallel_env(split="test"), 0
    seen, _ = env.reset()
    while env.agents:
        seen, rewards, *_ = env.step({agent: policy(obs) for agent, obs in seen.items()})
        total += rewards["drone_0"]
    adapted = hb.per_drone("mine", policy, batched=batched)()
    assert scores(world(), Pilot(adapted), 1, "test")["reward"] == pytest.approx([total], rel=1e-12)


@pytest.mark.parametrize("scenario", ["paper", "skyline"])
def test_an_environment_can_be_copied_as_supersuit_does(scenario):
    env = hb.parallel_env(scenario)
    env.reset(seed=0)
    twin, actions = cloudpickle.loads(cloudpickle.dumps(env)), dict.fromkeys(env.agents, np.ones(2))
    assert twin.step(actions)[1] == env.step(actions)[1]


def test_several_worlds_and_discrete_moves_pass_pettingzoos_test():
    parallel_api_test(hb.parallel_env(worlds=3, moves=4, settings={"steps": 5}), num_cycles=12)


@pytest.mark.parametrize("moves", [None, 4])
@pytest.mark.parametrize("objective", ["served", "proportional-fair"])
def test_a_stacked_agent_is_one_drone_of_every_world(moves, objective):
    options = {"worlds": 3, "moves": moves, "settings": {"steps": 5, "reward.objective": objective}}
    stacked, rows = hb.parallel_env(stacked=True, **options), hb.vector_env(**options)
    parallel_api_test(stacked, num_cycles=12)
    stacked.reset(seed=0), rows.reset(seed=0)
    actions = rows.action_space.sample()
    seen, rewards, _, _, infos = stacked.step({f"drone_{u}": actions[u::5] for u in range(5)})
    expected_seen, expected_rewards, _, _, expected_infos = rows.step(actions)
    assert stacked.state() in stacked.state_space
    assert np.array_equal(stacked.state(), rows.state())
    assert seen["drone_2"] in stacked.observation_space("drone_2")
    assert np.array_equal(seen["drone_2"], expected_seen[[2, 7, 12]])
    assert np.array_equal(rewards["drone_2"], expected_rewards[[2, 7, 12]])
    assert np.array_equal(infos["drone_2"]["served"], expected_infos["served"][[2, 7, 12]])
    with pytest.raises(hb.ContractError, match="a row for each of 3 worlds"):
        stacked.step(dict.fromkeys(stacked.agents, actions[0]))


def test_discrete_moves_go_where_the_docs_say():
    def position(mission, obs):
        return obs.drone_xy_m

    env = hb.vector_env(worlds=1, moves=4, encoder=position, settings={"drones.start": [[1000, 1000]] * 5})
    env.reset(seed=0)
    assert env.step(np.arange(5))[0].tolist() == [
        [1000, 1000],
        [1300, 1000],
        [1000, 1300],
        [700, 1000],
        [1000, 700],
    ]
    for wrong in (np.arange(1, 6), np.arange(-1, 4), np.full(5, 0.5), np.zeros((5, 2))):
        with pytest.raises(hb.ContractError, match="one whole number from 0 to 4"):
            env.step(wrong)


def test_a_scenarios_own_moves_bind_every_controller():
    lattice = world(drones__moves_m=[[0, 0], [100, 0], [0, -100]], drones__start=[[1000, 1000]] * 5)
    simulator = hb.Simulator(lattice, hb.Episodes("test", range(1)))
    outcome = simulator.step(np.array([[[49, 0], [51, 0], [900, -800], [-500, 9], [10, -70]]]))
    assert outcome.facts.moved_m[0].tolist() == [[0, 0], [100, 0], [100, 0], [0, 0], [0, -100]]


@pytest.mark.parametrize("scenario", ["teams", "skyline"])
def test_a_vector_environment_plays_the_simulators_own_episodes(scenario):
    env = hb.vector_env(scenario, 3, split="test", settings={"steps": 8}, autoreset_mode="SameStep")
    env.reset()
    actions, drones = env.flown_by("kmeans"), env.mission.drones.count
    totals = np.array([env.step(actions())[1] for _ in range(16)]).reshape(2, 8, 3, drones).sum(1)
    expected = scores(world(scenario, steps=8), "kmeans", 6, "test")["reward"]
    assert totals[..., -1].ravel() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("mode", "steps"), [("NextStep", 7), ("SameStep", 6)])
def test_gymnasiums_own_wrapper_counts_whole_episodes_in_each_autoreset_mode(mode, steps):
    env = RecordEpisodeStatistics(hb.vector_env(worlds=4, settings={"steps": 3}, autoreset_mode=mode))
    first, _ = env.reset(seed=0)
    assert first in env.observation_space
    assert len({world.tobytes() for world in env.unwrapped.state()}) == 4
    results = [env.step(env.action_space.sample()) for _ in range(steps)]
    assert [result[2].all() for result in results].count(True) == 2
    assert results[-1][4]["episode"]["r"] == pytest.approx(sum(result[1] for result in results[3:]))
    assert np.array_equal(env.reset(seed=0)[0], first)
    with pytest.raises(hb.InputError, match="must cover every row"):
        env.unwrapped.reset(options={"reset_mask": np.arange(20) < 5})


def test_stable_baselines_repeats_exactly_with_a_seed():
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecNormalize

    def trained(seed):
        env = VecNormalize(hb.sb3_env("paper", 2, settings={"steps": 5}))
        model = PPO("MlpPolicy", env, seed=seed, n_steps=8, batch_size=40, n_epochs=1)
        model.set_logger(Logger(None, []))
        return model.learn(160).policy.parameters_to_vector()

    assert np.array_equal(trained(0), trained(0))
    assert not np.array_equal(trained(0), trained(1))
