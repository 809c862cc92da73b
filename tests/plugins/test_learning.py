import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from hoverbench.evaluation.training import train
from hoverbench.results.statistics import difference
from hoverbench_plugins.attention.links import view
from hoverbench_plugins.attention.network import Refiner
from hoverbench_plugins.attention.pretrain import pretrain
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.mappo_trainer import advantages
from hoverbench_plugins.learning.networks import Normaliser
from hoverbench_plugins.learning.qmix_trainer import MonotonicMixer
from support import ROOT, TINY, controller, scores, world


def test_gae_by_hand():
    # Errors: 1 + .9 * 1 - .5 = 1.4;  2 + .9 * 1.5 - 1 = 2.35;  3 - 1.5 = 1.5, with no bootstrap.
    found = advantages(np.array([1.0, 2, 3]), np.array([0.5, 1, 1.5]), 0.9, 0.8)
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
    before = FEATURES["pooled"].encode(tried.mission, obs)
    users = rng.permutation(200)
    drones = rng.permutation(5)
    obs.user_xy_m, obs.server = obs.user_xy_m[:, users], np.append(drones.argsort(), -1)[obs.server[:, users]]
    for name in ("drone_xy_m", "served_xy_m", "served_mask"):
        setattr(obs, name, getattr(obs, name)[:, drones])
    assert FEATURES["pooled"].encode(tried.mission, obs) == pytest.approx(before[:, drones], abs=1e-5)


@pytest.mark.parametrize(("drones", "users"), [(1, 7), (9, 400)])
def test_one_global_policy_flies_other_fleets_and_crowds(drones, users):
    learner = controller(f"mappo-global:{TINY}")
    pilot = Pilot(learner, train(world(), learner, 0).weights)
    other = world("storm", drones__count=drones, users__count=users)
    idle = Pilot(
        learner,
        {
            name: array * 0 if name.startswith("actor") and "normaliser" not in name else array
            for name, array in pilot.weights.items()
        },
    )
    assert (scores(other, pilot, 2)["distance_km"] > 0).all()
    assert (scores(other, idle, 2)["distance_km"] == 0).all()


@pytest.mark.parametrize("name", ["mappo", "maddpg"])
def test_drones_that_share_a_policy_part_from_their_base(name):
    relay, learner = world("relay", steps=4), controller(f"{name}:train_steps=64,episodes=4,validations=1")
    simulator = hb.Simulator(relay, hb.Episodes("validation", range(1)))
    act = learner.policy(relay.mission, train(relay, learner, 0).weights, [np.random.default_rng(0)])
    assert len(np.unique(simulator.drone_xy_m[0], axis=0)) == 1
    assert len(np.unique(act(simulator.observe("local"))[0], axis=0)) == relay.mission.drones.count


def test_the_mixer_never_falls_as_a_drones_value_rises():
    rng = torch.Generator().manual_seed(0)
    mixer, values = MonotonicMixer(3, 4, rng), torch.randn((200, 3), generator=rng, requires_grad=True)
    mixer(values, 30 * torch.randn((200, 3, 4), generator=rng)).sum().backward()
    assert values.grad.min() >= 0 < values.grad.mean()


def test_the_what_ifs_slopes_are_those_of_free_space():
    users_m = np.array([[[300.0, 400]]])
    heard = hb.WhatIf(world(drones__count=1).mission).reception(
        np.zeros((1, 1, 2)), users_m, [[True]], [[True]], 0.5
    )
    slopes = [np.log(nudged / heard.signal).item() / 0.5 for nudged in (heard.east, heard.north)]
    assert slopes == pytest.approx(2 * users_m[0, 0] / (500**2 + 14.5**2), rel=2e-3)


def test_the_attention_network_ignores_order_and_compass_direction():
    tried, rng = world("teams", drones__capacity=200), np.random.default_rng(0)
    network = Refiner(64, torch.Generator().manual_seed(0))
    drones_m, users_m = rng.uniform(0, 3000, (1, 5, 2)), rng.uniform(0, 3000, (1, 200, 2))

    def moves(drones_m, users_m):
        seen = view(
            hb.WhatIf(tried.mission),
            tried.mission,
            drones_m,
            users_m,
            np.ones((1, 200), bool),
            np.ones((1, 5), bool),
            1000,
        )
        arrays = (
            seen.users,
            seen.links,
            np.dstack([seen.drones, np.zeros((1, 5, 3))]),
            drones_m / 1000,
            np.zeros((1, 5, 2, 2)),
        )
        return network(*(torch.tensor(array).float() for array in arrays), 40).detach().numpy()

    order, mirror = rng.permutation(5), [1, 0]
    changed = moves(drones_m[:, order][..., mirror], users_m[:, rng.permutation(200)][..., mirror])
    assert changed == pytest.approx(moves(drones_m, users_m)[:, order][..., mirror], abs=1e-6)
    assert np.abs(changed).max() > 1e-4


def test_training_improves_the_attention_network():
    tried = world("paper-strict", steps=30)
    learner = controller("attention:train_steps=2400,episodes=8,validations=1")
    untrained = learner.trainer(hb.TrainingGround(tried, 0)).weights()
    before, after = (
        scores(tried, Pilot(learner, weights), 12, "test")["reward"][None]
        for weights in (untrained, train(tried, learner, 0).weights)
    )
    assert difference(after, before).bounds[0] > 0


@pytest.mark.parametrize("scenario", ["teams", "earthquake"])
def test_the_shipped_network_beats_kmeans_untrained(scenario):
    pretrained, kmeans = (
        scores(world(scenario), name, 12)["reward"][None] for name in ("pretrained", "kmeans")
    )
    assert difference(pretrained, kmeans).bounds[0] > 0


def test_the_command_that_remakes_the_shipped_network_gives_one_of_its_shape():
    shipped = load_file(ROOT / "plugins/hoverbench_plugins/attention/pretrained.safetensors")
    assert {name: array.shape for name, array in pretrain(3).items()} == {
        name: array.shape for name, array in shipped.items()
    }
