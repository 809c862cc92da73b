"""Prints mobile-env's steps a second with 5 stations and 200 users."""

import time

from mobile_env.core.base import MComCore
from mobile_env.core.entities import BaseStation, UserEquipment

config = MComCore.default_config()
stations = [BaseStation(k, (20 + 40 * k, 100), **config["bs"]) for k in range(5)]
env = MComCore(stations, [UserEquipment(k, **config["ue"]) for k in range(200)], {})
env.reset(seed=0)
env.action_space.seed(0)
actions = [env.action_space.sample() for _ in range(60)]
rates = []
for _ in range(3):
    env.reset()
    started = time.perf_counter()
    for action in actions:
        env.step(action)
    rates.append(len(actions) / (time.perf_counter() - started))
print(max(rates))
