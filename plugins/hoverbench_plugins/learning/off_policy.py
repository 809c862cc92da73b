"""The loop of the off-policy learners: fly a batch of episodes, store it, and learn from random steps."""

import copy
from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

import hoverbench as hb
from hoverbench_plugins.learning import torch_tools
from hoverbench_plugins.learning.adam import Adam
from hoverbench_plugins.learning.collecting import Experience, collect
from hoverbench_plugins.learning.features import FEATURES
from hoverbench_plugins.learning.networks import DroneNet, Normaliser
from hoverbench_plugins.learning.settings import OffPolicy


class Transitions(NamedTuple):
    """M world steps, with normalised inputs and rewards."""

    inputs: Tensor  # (M, U, F)
    actions: Tensor  # (M, U, A)
    rewards: Tensor  # (M, 1 or U)
    next_inputs: Tensor
    discount: Tensor  # (M, 1); 0 after a mission's last step


class ReplayBuffer(nn.Module):
    """The newest episodes. It is a module so that it is saved like a network."""

    features: Tensor
    actions: Tensor
    rewards: Tensor

    def __init__(self, episodes: int, mission: hb.Mission, inputs: int, actions: int, rewards: int) -> None:
        super().__init__()
        shape = episodes, mission.steps
        self.register_buffer("features", torch.zeros(*shape, mission.drones.count, inputs))
        self.register_buffer("actions", torch.zeros(*shape, mission.drones.count, actions))
        self.register_buffer("rewards", torch.zeros(*shape, rewards))

    def put(self, first_episode: int, flown: Experience) -> None:
        places = (first_episode + torch.arange(flown.rewards.shape[1])) % len(self.rewards)
        for name, values in flown._asdict().items():
            getattr(self, name)[places] = values.transpose(0, 1)


class OffPolicyTrainer(torch_tools.TorchTrainer):
    """A subclass gives the two networks, its exploration and its loss."""

    def __init__(self, settings: OffPolicy, ground: hb.TrainingGround) -> None:
        self.settings, self.ground, self.mission = settings, ground, ground.mission
        self.steps_per_update = settings.episodes * self.mission.steps
        self.rng = torch.Generator().manual_seed(ground.seed)
        rows = settings.minibatch * self.mission.drones.count
        self.device = torch_tools.pick_device(settings.device, rows, settings.width, settings.depth)
        with torch_tools.one_thread():
            self.actor, self.critic, action_numbers, rewards = self.build()
        self.online = nn.ModuleList([self.actor, self.critic])
        self.target_actor, self.target_critic = self.target = copy.deepcopy(self.online).requires_grad_(False)
        room = max(settings.buffer_episodes, settings.episodes)
        self.buffer = ReplayBuffer(room, self.mission, self.actor.inputs, action_numbers, rewards)
        self.reward_scale = Normaliser(1)
        self.modules = {
            "actor": self.actor,
            "critic": self.critic,
            "target": self.target,
            "buffer": self.buffer,
            "reward_scale": self.reward_scale,
        }
        for module in self.modules.values():
            module.to(self.device)
        self.modules["optimiser"] = self.optimiser = Adam(self.online, settings.gradient_norm)

    @abstractmethod
    def build(self) -> tuple[DroneNet, nn.Module, int, int]:
        """The drones' network and the central one; the numbers in an action, and the rewards in a step."""

    @abstractmethod
    def explore(self, outputs: Tensor, exploration: float) -> Tensor:
        """Actions from the outputs of the drones' network."""

    @abstractmethod
    def losses(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        """The value's loss, and the whole loss to descend."""

    def decode(self, mission: hb.Mission, actions: hb.Array) -> hb.Array | hb.Action:
        return hb.moves_from_actions(mission, actions)

    def update(self, index: int, progress: float) -> dict[str, float]:
        settings, first = self.settings, index * self.settings.episodes
        exploration = settings.exploration * (1 - 0.8 * progress)
        online, target = tuple(self.online.parameters()), tuple(self.target.parameters())
        with torch_tools.one_thread():
            flown = collect(
                self.ground.simulator(range(first, first + settings.episodes)),
                settings.sees,
                FEATURES[settings.features],
                lambda _, features: self.explore(self.actor(self.actor.prepare(features)), exploration),
                self.device,
                self.decode,
            )
            self.buffer.put(first, flown)
            self.actor.normaliser.observe(flown.features)
            self.reward_scale.observe(flown.rewards)
            for batch in self._sample(min(first + settings.episodes, len(self.buffer.rewards))):
                value_loss, loss = self.losses(batch)
                loss.backward()
                self.optimiser.step(settings.learning_rate * settings.decay(progress))
                with torch.no_grad():
                    torch._foreach_lerp_(target, online, settings.target_rate)
        return {"train_reward": flown.rewards.sum((0, 2)).mean().item(), "value_loss": value_loss.item()}

    def _sample(self, episodes: int) -> list[Transitions]:
        """All of an update's minibatches at once, which is quicker than one at a time."""
        settings, steps = self.settings, self.mission.steps
        rows = torch.randint(
            episodes * steps, (settings.gradient_steps * settings.minibatch,), generator=self.rng
        ).to(self.device)
        goes_on = rows % steps < steps - 1

        def picked(values: Tensor, rows: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, rows)

        whole = Transitions(
            self.actor.prepare(picked(self.buffer.features, rows)),
            picked(self.buffer.actions, rows),
            # Every mission has the same length, so shifting the rewards changes no decision.
            self.reward_scale(picked(self.buffer.rewards, rows)),
            self.actor.prepare(picked(self.buffer.features, torch.where(goes_on, rows + 1, rows))),
            torch.where(goes_on, settings.gamma, 0.0)[:, None],
        )
        return [
            Transitions._make(parts)
            for parts in zip(*(column.split(settings.minibatch) for column in whole), strict=True)
        ]
