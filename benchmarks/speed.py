"""hoverbench beside its peers, in one run on one core. `make bench` starts it."""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import hoverbench as hb
from hoverbench.components.registry import Registry
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench_plugins.controllers.ippo import Ippo
from hoverbench_plugins.controllers.mappo import Mappo
from timing import best_s, command, heading, show, use_one_core

PEERS = Path(__file__).parent / "peers"
SERVED, PATIENCE_S, SEEDS = 170, 150, 3


def step_us(settings=None, batch_size=None):
    """One step of one episode, with seeding, mobility and observations, at the batch size that `run` uses."""
    world = hb.load_world("paper", settings)
    episodes = hb.Episodes("train", range(batch_size or world.batch_size))
    moves_m = np.random.default_rng(0).normal(0, 100, (len(episodes), world.mission.drones.count, 2))

    def fly():
        simulator = hb.Simulator(world, episodes)
        while not simulator.done:
            simulator.observe("local")
            simulator.step(moves_m * (-1) ** simulator.step_count)

    return best_s(fly) / len(episodes) / world.mission.steps * 1e6


def peer(python, script, *arguments):
    words = [python, PEERS / script, *map(str, arguments)]
    return json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL).splitlines()[-1])


def simulation(python):
    ours_us, peer_us = step_us(), 1e6 / peer(python, "mobile_env_rate.py")
    show(
        "Batched `paper`",
        f"{ours_us:.1f} us a step",
        f"mobile-env: {peer_us:,.0f} us",
        f"{peer_us / ours_us:,.0f}x faster",
    )
    rng, noise = np.random.default_rng(0), np.empty((60, 400), np.float32)
    floor_us = best_s(lambda: rng.standard_normal(out=noise, dtype=np.float32), 50) / 60 * 1e6
    show(
        "The same",
        f"{ours_us:.1f} us",
        f"its normal draws: {floor_us:.1f} us",
        f"{ours_us / floor_us:.1f}x the time",
    )
    env = hb.parallel_env("paper")
    actions = {agent: env.action_space(agent).sample() for agent in env.possible_agents}

    def episode():
        env.reset()
        while env.agents:
            env.step(actions)

    env_us = best_s(episode, 50) / 60 * 1e6
    show(
        "One PettingZoo environment",
        f"{env_us:.0f} us a step",
        "mobile-env",
        f"{peer_us / env_us:,.0f}x faster",
    )


def vector(_):
    env, bare_us = hb.vector_env("paper", 64), step_us(batch_size=64)
    actions = env.action_space.sample() / 3

    def episodes():
        env.reset()
        for step in range(60):
            env.step(actions * (-1) ** step)

    env_us = best_s(episodes) / 64 / 60 * 1e6
    show(
        "`hb.vector_env`, 64 worlds",
        f"{env_us:.1f} us a step",
        f"the simulator: {bare_us:.1f} us",
        f"{bare_us / env_us:.0%} of its rate",
    )


def rules(_):
    base_us, canyon = step_us(), hb.load_world("canyon").scenario.site
    variants = {
        "Altitude and power": {"drones.altitude_range_m": [10, 200], "radio.tx_power_range_dbm": [7, 27]},
        "A zone and separation": {
            "site.no_fly": [[[900, 900], [1400, 900], [1400, 1500]]],
            "drones.separation_m": 50,
        },
        "`least-served`": {"radio.association": "least-served"},
        "`fair-coverage`": {"reward.objective": "fair-coverage"},
        "`proportional-fair`": {"reward.objective": "proportional-fair"},
        "A base with backhaul": {"base": {"xy_m": [1500, 1500], "backhaul": {"range_m": 1500}}},
        "Terrain": {"site.origin": canyon.origin, "site.terrain": str(canyon.terrain)},
    }
    for name, settings in variants.items():
        ours_us = step_us(settings)
        show(
            name,
            f"{ours_us:.1f} us a step",
            f"`paper`: {base_us:.1f} us",
            f"{ours_us / base_us:.1f}x the time",
        )


def scale(_):
    base_ns = step_us() * 1e3 / (5 * 200)
    for drones, users in [(50, 5000), (100, 25_000)]:
        side_m = 3000 * math.sqrt(drones / 5)
        link_ns = (
            step_us({"drones.count": drones, "users.count": users, "area_m": [side_m] * 2})
            * 1e3
            / drones
            / users
        )
        show(
            f"{drones} x {users:,}",
            f"{link_ns:.1f} ns a link",
            f"5 x 200: {base_ns:.1f} ns",
            f"{link_ns / base_ns:.2f}x the time",
        )


def models(_):
    base_us, registry = step_us(), Registry()
    with tempfile.TemporaryDirectory() as folder:
        trace, places_m = Path(folder, "trace.csv"), np.random.default_rng(0).uniform(0, 3000, (400, 2))
        trace.write_text(
            "id,time,x,y\n"
            + "".join(f"{k // 2},{k % 2 * 3600},{x},{y}\n" for k, (x, y) in enumerate(places_m))
        )
        variants = {
            name: {"users.mobility": name}
            for name in registry.of_kind("mobility")
            if name != "blanket-search"
        }
        variants |= {
            name: {"radio.channel": name} for name in registry.of_kind("channel") if name != "free-space"
        }
        variants["trace"] = {"users.mobility": {"name": "trace", "path": trace}}
        variants["log-distance, shadowed"] = {"radio.channel": {"name": "log-distance", "shadowing_db": 6}}
        for name, settings in variants.items():
            ours_us = step_us(settings)
            show(
                f"`{name}`",
                f"{ours_us:.1f} us a step",
                f"`paper`: {base_us:.1f} us",
                f"{ours_us / base_us:.1f}x the time",
            )


def train_until_served(seed):
    """Steps a second, and the seconds of training until SERVED users are served on validation episodes."""
    world, learner = hb.load_world("paper"), Mappo()
    trainer, train_s = learner.trainer(hb.TrainingGround(world, seed)), 0.0
    updates = learner.train_steps // trainer.steps_per_update
    validation = hb.Episodes("validation", range(learner.validation_episodes))
    for index in range(updates):
        started = time.perf_counter()
        trainer.update(index, index / updates)
        train_s += time.perf_counter() - started
        if evaluate(world, Pilot(learner, trainer.weights()), validation).episodes["served"].mean() >= SERVED:
            return (index + 1) * trainer.steps_per_update / train_s, train_s
    return updates * trainer.steps_per_update / train_s, math.inf


def mappo(python):
    train_until_served(SEEDS)  # compiles
    rate, reached_s = map(statistics.median, zip(*map(train_until_served, range(SEEDS)), strict=True))
    runs = [peer(python, "benchmarl_mappo.py", seed, SERVED, PATIENCE_S) for seed in range(SEEDS)]
    peer_rate = statistics.median(run["rate"] for run in runs)
    peer_s = statistics.median(run["reached_s"] or math.inf for run in runs)
    show(
        "`mappo` training",
        f"{rate:,.0f} steps/s",
        f"BenchMARL: {peer_rate:,.0f}",
        f"{rate / peer_rate:.0f}x faster",
    )
    over, peer_s = ("over ", PATIENCE_S) if math.isinf(peer_s) else ("", peer_s)
    show(
        f"Until {SERVED} are served",
        f"{reached_s:.1f} s",
        f"BenchMARL: {over}{peer_s:.0f} s",
        f"{over}{peer_s / reached_s:.0f}x sooner",
    )


def ippo(_):
    import supersuit
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecNormalize

    from hoverbench_plugins.learning.features import summary
    from hoverbench_plugins.learning.ippo_trainer import network

    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "The `render_mode` attribute")  # from the stock recipe
    ground, ours = hb.TrainingGround(hb.load_world("paper"), 0), Ippo()
    trainer = ours.trainer(ground)
    one = supersuit.pettingzoo_env_to_vec_env_v1(ground.parallel_env("local", summary))
    env = VecNormalize(supersuit.concat_vec_envs_v1(one, ours.episodes, base_class="stable_baselines3"))
    stock = PPO(
        "MlpPolicy",
        env,
        n_steps=60,
        batch_size=5 * ours.minibatch,
        n_epochs=ours.epochs,
        policy_kwargs=network(ours),
        device="cpu",
    )
    stock.set_logger(Logger(None, []))
    steps = trainer.steps_per_update
    rate = steps / best_s(lambda: trainer.update(0, 0), 15)
    stock_rate = steps / best_s(lambda: stock.learn(5 * steps, reset_num_timesteps=False), 15)
    show(
        "`ippo` training",
        f"{rate:,.0f} steps/s",
        f"stock recipe: {stock_rate:,.0f}",
        f"{rate / stock_rate:.2f}x faster",
    )


def commands(_):
    with tempfile.TemporaryDirectory() as folder:
        for line in ["--help", "list", "run paper -c sweep --force", "run paper -c sweep"]:
            show(f"`{line}`", f"{best_s(lambda line=line: command(line, folder), 3):.2f} s", "", "")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (simulation, vector, mappo, ippo, scale, models, rules, commands)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    use_one_core()
    heading("Work", "hoverbench", "Beside", "Ratio")
    for name in arguments.only:
        parts[name](arguments.peers)
