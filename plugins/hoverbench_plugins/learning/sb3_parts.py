"""Stable-Baselines3's MlpPolicy and rollout buffer, less the overheads that outweigh a small network."""

from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from torch import Tensor

from hoverbench_plugins.learning.adam import Adam
from hoverbench_plugins.learning.perceptron import ReluPerceptron


class _Optimiser:
    """What PPO asks of a torch optimiser. `LeanPolicy.prepare_to_train` gives it its Adam."""

    adam: Adam

    def __init__(self, parameters: Any, lr: float) -> None:
        self.param_groups = [{"lr": lr}]

    def zero_grad(self) -> None:
        """Each step has cleared the gradient already."""

    def step(self) -> None:
        self.adam.step(self.param_groups[0]["lr"])


class LeanPolicy(ActorCriticPolicy):
    """It has MlpPolicy's weights and outputs, but log densities and entropies lack their constants."""

    optimizer: Any
    _joined: Tensor | None = None  # all parameters, once it trains

    def __init__(self, *spaces_and_schedule: Any, **options: Any) -> None:
        options["optimizer_class"] = _Optimiser
        super().__init__(*spaces_and_schedule, **options)
        # In a tuple, so that their layers are not saved a second time.
        self._networks = (
            ReluPerceptron([*self.mlp_extractor.policy_net, self.action_net]),
            ReluPerceptron([*self.mlp_extractor.value_net, self.value_net]),
        )

    def prepare_to_train(self) -> Adam:
        """Call it once the policy is on its device."""
        self.optimizer.adam = adam = Adam(self)
        self._joined = adam.values
        return adam

    def parameters(self, recurse: bool = True) -> Iterator[Any]:
        """PPO clips the gradient of these, which is quickest as one tensor."""
        return super().parameters(recurse) if self._joined is None else iter([self._joined])

    def mean_action(self, obs: Tensor) -> Tensor:
        actor, _ = self._networks
        return actor.forward(obs)

    def predict_values(self, obs: Any) -> Tensor:
        _, critic = self._networks
        return critic.forward(obs)

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        mean = self.mean_action(obs)
        noise = torch.zeros_like(mean) if deterministic else torch.randn_like(mean)
        # A diverged network must end as a NaN in training, not as a bad move.
        actions = mean.addcmul(noise, self.log_std.exp()).nan_to_num_()
        return actions, self.predict_values(obs), self._log_density(noise)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        noise = (actions - self.mean_action(obs)) * (-self.log_std).exp()
        return self.predict_values(obs), self._log_density(noise), self.log_std.sum()

    def _log_density(self, noise: Tensor) -> Tensor:
        return -0.5 * noise.square().sum(1) - self.log_std.sum()


class LeanBuffer(RolloutBuffer):
    def _get_samples(self, batch_inds: Any, env: Any = None) -> RolloutBufferSamples:
        def picked(column: Any) -> Tensor:
            return torch.from_numpy(column.take(batch_inds, 0)).to(self.device)

        return RolloutBufferSamples(
            observations=picked(self.observations),
            actions=picked(self.actions),
            old_values=picked(self.values.ravel()),
            old_log_prob=picked(self.log_probs.ravel()),
            advantages=picked(self.advantages.ravel()),
            returns=picked(self.returns.ravel()),
        )
