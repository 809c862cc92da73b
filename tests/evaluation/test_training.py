import contextlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import hoverbench as hb
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench.evaluation.training import train
from support import TINY, controller, scores, standing, tiny, world

LEARNERS = ["mappo", "ippo", "mappo-global", "maddpg", "qmix"]
PATH = Path("run.safetensors")


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize(
    "learner",
    [
        *LEARNERS,
        "qmix:mixer=vdn",
        "mappo:share=false",
        "mappo-paper:width=32,learning_rate=3e-3,gamma=0.5,epochs=4",
    ],
)
def test_each_learner_solves_a_toy_task(learner):
    """One user is heard within 300 m. Every start is within 3 moves, so the optimum serves 13 steps of 15."""
    toy = standing(
        [(800, 300)],
        area_m=[1000, 1000],
        steps=15,
        drones__count=1,
        drones__capacity=1,
        radio__tx_power_dbm=-9,
    )
    budget = "train_steps=24000,episodes=32,minibatch=120,validations=5"
    chosen = controller(f"{learner},{budget}" if ":" in learner else f"{learner}:{budget}")
    assert scores(toy, "random", 50, "test")["coverage"].mean() < 0.4
    assert scores(toy, Pilot(chosen, train(toy, chosen, 0).weights), 50, "test")["coverage"].mean() >= 13 / 15


@pytest.mark.parametrize("name", [*LEARNERS, "attention"])
def test_resumed_training_equals_unbroken_whatever_is_validated(name):
    def stop(*_):
        raise InterruptedError

    learner, before = controller(tiny(name)), torch.get_rng_state()
    unbroken = train(world(), learner, 1)
    for _ in range(3):
        with contextlib.suppress(InterruptedError):
            train(world(), learner, 1, PATH, stop)
    assert Checkpoint.load(PATH).updates == 3
    resumed = train(world(), learner, 1, PATH)
    assert same(resumed.state, unbroken.state)
    assert same(resumed.weights, unbroken.weights)
    assert same(train(world(), learner.model_copy(update={"validations": 1}), 1).state, unbroken.state)
    assert not same(train(world(), learner, 2).state, unbroken.state)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("name", ["mappo", "ippo"])
def test_training_meets_no_test_episode_and_no_episode_twice(name, monkeypatch):
    met, start = [], hb.Simulator.__init__

    def spy(self, world, episodes):
        start(self, world, episodes)
        self.origin = [(episodes.split, xy.tobytes()) for xy in self.user_xy_m]

    def step(self, moves, real=hb.Simulator.step):
        met.extend(self.origin if self.step_count == 0 and len(self.origin) > 1 else ())
        return real(self, moves)

    monkeypatch.setattr(hb.Simulator, "__init__", spy)
    monkeypatch.setattr(hb.Simulator, "step", step)
    monkeypatch.setattr("hoverbench.evaluation.training.survey", lambda _: {})  # which no learner sees
    for seed in (0, 1):
        train(world(), controller(f"{name}:{TINY}"), seed)
    trained = [users for split, users in met if split == "train"]
    assert {split for split, _ in met} == {"train", "validation"}
    assert len(set(trained)) == len(trained) == 2 * 960 // 60
    assert not set(trained) & {
        users for _, users in hb.Simulator(world(), hb.Episodes("test", range(100))).origin
    }


@pytest.mark.parametrize("name", ["mappo", "ippo"])
def test_a_nan_stops_the_seed_and_keeps_the_last_good_checkpoint(name):
    base = type(controller(name))

    class Poisoned(base):
        def trainer(self, ground):
            trainer = super().trainer(ground)
            update, net = trainer.update, trainer.actor if name == "mappo" else trainer.model.policy

            def poisoned(index, progress):
                for parameter in net.parameters() if index == 2 else ():
                    parameter.data.fill_(np.nan)
                return update(index, progress)

            trainer.update = poisoned
            return trainer

    with pytest.raises(hb.ContractError, match=r"NaN .* update 3; the checkpoint from step 480 is kept"):
        train(world(), Poisoned(**controller(f"{name}:{TINY}").model_dump()), 0, PATH)
    assert all(np.isfinite(array).all() for array in Checkpoint.load(PATH).state.values())


def test_the_best_validated_policy_is_kept_and_flies_alike_at_any_batch_size():
    class Ruined(type(controller("mappo"))):
        def trainer(self, ground):
            trainer = super().trainer(ground)
            update = trainer.update

            def ruin_at_the_end(index, progress):
                figures = update(index, progress)
                trainer.actor.nets[0][-1].bias.data += 50 * (index == 3)  # all fly into one corner
                return figures

            trainer.update = ruin_at_the_end
            return trainer

    learner = Ruined(**controller(f"mappo:{TINY}").model_dump())
    run = train(world(), learner, 0)
    rewards = [point["validation_reward"] for point in run.curve]
    assert rewards[-1] < max(rewards) == scores(world(), Pilot(learner, run.weights), 2)["reward"].mean()
    together, alone = (
        scores(world(), Pilot(learner, run.weights), 6, batch_size=size)["reward"] for size in (6, 1)
    )
    assert np.array_equal(together, alone)


def test_a_saved_policy_repeats_its_logged_score_and_unfit_ones_are_refused(cli, store):
    base = "run paper --episodes 4 --jobs 1 --json -c"
    (trained,) = cli(base, f"mappo:{TINY},width=16,features=paper", "--seeds=2").rows.values()
    (again,) = cli(base, f"mappo:checkpoint={trained['run_id']}").rows.values()
    assert (again["metrics"], again["train_steps"], again["seeds"]) == (trained["metrics"], 960, 2)
    PATH.write_bytes(next(store.rglob("checkpoint.safetensors")).read_bytes())
    assert cli(base, f"mappo:checkpoint={PATH}", "--set=drones.count=3").code == 0
    Path("cut").write_bytes(PATH.read_bytes()[:-9])
    Path("flipped").write_bytes(PATH.read_bytes()[:-9] + b"123456789")
    for words, message in [
        ([f"mappo:checkpoint={PATH}", "--set=drones.capacity=9"], "incompatible with this scenario"),
        ([f"ippo:checkpoint={PATH}"], "a checkpoint of mappo, not of ippo"),
        (["mappo:checkpoint=cut"], "damaged"),
        (["mappo:checkpoint=flipped"], "checksum"),
        (["mappo:checkpoint=gone"], "neither a file nor the id"),
        ([f"mappo:checkpoint={'a' * 32}"], "not found"),
    ]:
        done = cli(base, *words)
        assert (done.code, message in done.err) == (2, True), done.err


def test_a_stored_policy_holds_no_replay_buffer_and_flies_outside_a_run(store):
    results = hb.run("paper", tiny("qmix"), episodes=3, seeds=2, jobs=1)
    (row,) = results.rows
    assert max(path.stat().st_size for path in store.rglob("checkpoint.safetensors")) < 40_000
    policy = hb.load_policy(row.run_id, seed=1)
    simulator = hb.Simulator(world(), hb.Episodes("test", range(3)))
    act = policy.start(simulator.mission, [None] * 3)
    rewards = [simulator.step(act(simulator.observe(policy.sees))).reward for _ in range(60)]
    assert sum(rewards) == pytest.approx(row.scores("reward")[1])
    assert "trained on another scenario: paper" in hb.run("teams", policy, episodes=2, jobs=1).rows[0].notes


def test_the_time_to_decide_is_that_of_one_step_of_one_episode(monkeypatch):
    clock_s = [0.0]

    class Slow(hb.Controller):
        name = "slow"

        def start(self, mission, rngs):
            def act(obs):
                clock_s[0] += 0.002 * len(rngs) + (9 if obs.step == 0 else 0)  # the first step compiles
                return 0 * obs.drone_xy_m

            return act

    monkeypatch.setattr(
        "hoverbench.evaluation.rollout.time", SimpleNamespace(perf_counter=lambda: clock_s[0])
    )
    assert evaluate(world(), Pilot(Slow()), hb.Episodes("test", range(7))).decide_ms == 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused(cli):
    assert "torch finds no GPU" in cli("run paper -c mappo:device=cuda").err


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_moves_between_devices(name, devices):
    first, second = (controller(f"{name}:{TINY},device={device}") for device in devices)
    state, trainer = train(world(), first, 0).state, second.trainer(hb.TrainingGround(world(), 0))
    trainer.restore(state)
    assert same(trainer.state(), state)
    assert np.isfinite(list(trainer.update(4, 0.5).values())).all()
