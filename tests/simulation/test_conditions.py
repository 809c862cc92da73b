import math

import numpy as np
import pytest

import hoverbench as hb
from hoverbench.simulation.conditions import draw_demand, draw_working
from support import world

RNGS = hb.Episodes("test", range(200))


def test_demand_has_the_stated_share_and_memory():
    tried = world(users__demand={"mean_on_s": 600, "mean_off_s": 200})
    wanted = draw_demand(tried.scenario.users.demand, tried.mission, RNGS.rngs(0, "demand"))
    assert wanted[:, [0, -1]].mean((0, 2)) == pytest.approx(0.75, abs=0.01)
    assert np.corrcoef(wanted[:, 1:].ravel(), wanted[:, :-1].ravel())[0, 1] == pytest.approx(
        math.exp(-0.4), abs=0.005
    )


def test_a_failed_drone_is_silent_still_and_free_until_replaced():
    failures = {"scheduled": [{"drone": 0, "at_s": 100}], "replace_s": 120}
    tried = world(drones__count=1, drones__start=[[0, 0]], drones__failures=failures)
    simulator, log = hb.Simulator(tried, hb.Episodes("test", range(1))), []
    for _ in range(5):
        on_air = simulator.observe("local").on_air[0, 0]
        outcome = simulator.step([[[300, 0]]])
        log.append((on_air, outcome.served[0], round(outcome.energy_kj[0], 2), simulator.drone_xy_m[0, 0, 0]))
    assert log == [
        (1, 40, 15.25, 300),
        (1, 40, 14.13, 600),
        (0, 0, 0, 600),
        (0, 0, 0, 600),
        (1, 40, 15.25, 900),
    ]


def test_random_failures_follow_their_rate():
    def working(**failures):
        tried = world(steps=600, drones__failures=failures)
        return draw_working(tried.scenario.drones.failures, tried.mission, RNGS.rngs(0, "faults"))

    assert working(rate_per_h=0.7)[:, 60].mean() == pytest.approx(math.exp(-0.7), abs=0.04)
    # Up for 30 minutes on average, plus the rounding to steps, then down for 10.
    assert working(rate_per_h=2, replace_s=600).mean() == pytest.approx(30.5 / 40.5, abs=0.01)
