import numpy as np
import pytest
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
