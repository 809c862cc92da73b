"""The learners' quick gradients, optimiser and policy, each against torch's or Stable-Baselines3's own."""

import copy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn
from torch.distributions import Normal
from torch.nn.functional import huber_loss

from hoverbench_plugins.learning import ppo_loss
from hoverbench_plugins.learning.adam import Adam
from hoverbench_plugins.learning.ippo_trainer import network
from hoverbench_plugins.learning.perceptron import perceptron
from hoverbench_plugins.learning.sb3_parts import LeanPolicy
from support import controller

CLIP = 0.2


@pytest.fixture
def rng():
    return torch.Generator().manual_seed(0)


def assert_same_gradients(ours, theirs):
    for (name, found), expected in zip(ours.named_parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(found.grad, expected.grad, rtol=1e-3, atol=1e-5, msg=name)


@pytest.mark.parametrize("rows", [3, 400])  # the larger takes another library, where the processor gains
@pytest.mark.parametrize("depth", [1, 3])
def test_a_perceptron_has_autograds_gradients_and_adds_them_up(rows, depth, rng):
    ours = perceptron(controller(f"mappo:depth={depth}"), 17, 2, 1.0, rng)
    theirs = nn.Sequential(*copy.deepcopy(list(ours)))
    inputs, found = torch.randn((rows, 5, 17), generator=rng), []
    for net in (ours, theirs):
        given = inputs.clone().requires_grad_()
        (net(given).square().mean() + net(2 * inputs).sin().mean()).backward()
        found.append(given.grad)
    torch.testing.assert_close(*found)
    assert_same_gradients(ours, theirs)


def test_a_frozen_perceptron_passes_the_gradient_on(rng):
    ours = perceptron(controller("mappo"), 4, 1, 1.0, rng).requires_grad_(False)
    inputs = torch.randn((6, 4), generator=rng, requires_grad=True)
    found, expected = (torch.autograd.grad(net(inputs).sum(), inputs) for net in (ours, nn.Sequential(*ours)))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("gradient_norm", [0.05, 100.0])
def test_adam_takes_the_steps_of_torchs(gradient_norm, rng):
    ours = nn.Sequential(*perceptron(controller("mappo:width=8"), 3, 2, 1.0, rng))
    theirs = copy.deepcopy(ours)
    adam, reference = Adam(ours, gradient_norm), torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    for inputs in torch.randn((20, 10, 3), generator=rng):
        reference.zero_grad()
        for net in (ours, theirs):
            (net(inputs) - 1).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), gradient_norm)
        adam.step(0.01)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("actors", [1, 5])
@pytest.mark.parametrize("rewards", [1, 5])
def test_the_policys_gradients_are_those_of_ppos_loss(actors, rewards, rng):
    mean, actions = torch.randn((2, 40, 5, 3), generator=rng)
    log_std = 0.3 * torch.randn((actors, 3), generator=rng)
    advantage = torch.randn((40, rewards), generator=rng)
    normal = Normal(mean.requires_grad_(), log_std.requires_grad_().exp())
    log_density = normal.log_prob(actions).sum(2)
    old = log_density.detach() + 0.3 * torch.randn((40, 5), generator=rng)
    ratio = (log_density - old).exp()
    gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
    expected = torch.autograd.grad(-gain - 0.01 * normal.entropy().sum(2).mean(), [mean, log_std])
    without_constant = old + 1.5 * np.log(2 * np.pi)
    arrays = (tensor.detach().numpy() for tensor in (mean, log_std, actions, without_constant, advantage))
    for found, wanted in zip(ppo_loss.policy_gradients(*arrays, CLIP, 0.01), expected, strict=True):
        assert found == pytest.approx(wanted.numpy(), rel=1e-3, abs=1e-6)
    assert 0.1 < (expected[0] == 0).float().mean() < 0.5  # some are clipped, and most are not


def test_the_values_loss_is_the_worse_of_two_huber_losses(rng):
    old, change, target = torch.randn((3, 300, 2), generator=rng) * torch.tensor([1, 0.3, 9])[:, None, None]
    value = (old + change).requires_grad_()
    guesses = value, value.clamp(old - CLIP, old + CLIP)
    loss = torch.max(*(huber_loss(guess, target, "none", ppo_loss.HUBER_DELTA) for guess in guesses)).mean()
    loss.backward()
    found, gradient = ppo_loss.value_loss(value.detach().numpy(), old.numpy(), target.numpy(), CLIP)
    assert found == pytest.approx(loss.item(), rel=1e-5)
    assert gradient == pytest.approx(value.grad.numpy(), abs=1e-7)


def test_the_lean_policy_is_stable_baselines_own(rng):
    arguments = Box(-9, 9, (17,)), Box(-1, 1, (2,)), lambda _: 0.0
    ours, theirs = (
        kind(*arguments, **network(controller("ippo"))) for kind in (LeanPolicy, ActorCriticPolicy)
    )
    ours.load_state_dict(theirs.state_dict())
    ours.prepare_to_train()
    seen = torch.randn((5000, 17), generator=rng)
    with torch.no_grad():
        actions, values, log_density = ours(seen)
        expected_values, expected_density, _ = theirs.evaluate_actions(seen, actions)
    torch.testing.assert_close(values, expected_values)
    torch.testing.assert_close(log_density - np.log(2 * np.pi), expected_density)
    assert actions.std().item() == pytest.approx(np.exp(-0.7), rel=0.05)
    for policy in (ours, theirs):
        values, log_density, entropy = policy.evaluate_actions(seen, actions + 1)
        (values.square().mean() + log_density.mean() + 3 * entropy.mean()).backward()
    assert_same_gradients(ours, theirs)
    lengths = [nn.utils.clip_grad_norm_(policy.parameters(), 0.5) for policy in (ours, theirs)]
    torch.testing.assert_close(*lengths, rtol=1e-4, atol=0)
    assert_same_gradients(ours, theirs)
