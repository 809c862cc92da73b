import numpy as np
import pytest
import torch

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from hoverbench.evaluation.training import train
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.mappo_trainer import advantages
from hoverbench_plugins.learning.networks import Normaliser
from support import TINY, controller, scores, world


def test_gae_by_hand():
    # Errors: 1 + .9 * 1 - .5 = 1.4;  2 + .9 * 1.5 - 1 = 2.35;  3 - 1.5 = 1.5, with no bootstrap.
    found = advantages(torch.tensor([1.0, 2, 3]), torch.tensor([0.5, 1, 1.5]), 0.9, 0.8)
    assert found.tolist() == pytest.approx([1.4 + 0.72 * 3.43, 2.35 + 0.72 * 1.5, 1.5])


def test_value_normalisation_by_hand():
    normaliser = Normaliser(1)
    normaliser.observe(torch.tensor([1.0, 3]))
    normaliser.observe(torch.tensor([5.0, 7, 9]))  # together: mean 5, variance 8
    assert normaliser(torch.tensor([9.0])).item() == pytest.approx(4 / 8**0.5)
    assert normaliser.restore(torch.tensor([-1.0])).item() == pytest.approx(5 - 8**0.5)


def test_the_papers_preset_has_its_network_and_budget():
    learner = controller("mappo-paper")
    trainer = learner.trainer(hb.TrainingGround(world(), 0))

    def matrices(net):
        return [tuple(p.shape) for name, p in net.named_parameters() if p.ndim == 2 and "weight" in name]

    assert matrices(trainer.actor) == [(512, 84), (512, 512), (2, 512)]
    assert matrices(trainer.critic) == [(512, 420), (512, 512), (1, 512)]
    assert learner.train_steps / trainer.steps_per_update == 800


def test_pooled_features_ignore_the_order_of_users_and_drones():
    tried = world("teams", drones__capacity=200)
    obs, rng = hb.Simulator(tried, hb.Episodes("test", range(2))).observe("global"), np.random.default_rng(0)
    before, users, drones = (
        FEATURES["pooled"].encode(tried.mission, obs),
        rng.permutation(200),
        rng.permutation(5),
    )
    obs.user_xy_m, obs.server = obs.user_xy_m[:, users], np.append(drones.argsort(), -1)[obs.server[:, users]]
    for name in ("drone_xy_m", "served_xy_m", "served_mask"):
        setattr(obs, name, getattr(obs, name)[:, drones])
    assert FEATURES["pooled"].encode(tried.mission, obs) == pytest.approx(before[:, drones], abs=1e-5)


@pytest.mark.parametrize(("drones", "users"), [(1, 7), (9, 400)])
def test_one_global_policy_flies_other_fleets_and_crowds(drones, users):
    learner = controller(f"mappo-global:{TINY}")
    pilot = Pilot(learner, train(world(), learner, 0).weights)
    assert scores(world("storm", drones__count=drones, users__count=users), pilot, 2)["served"].min() > 0
