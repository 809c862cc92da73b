"""What the fleet is rewarded for in each step."""

import numpy as np
from pydantic import Field

import hoverbench as hb


class Served(hb.Objective):
    """The number of users served, eq. 10 of the paper."""

    name = "served"
    history = ()
    digits = 0

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        return step.served


class SumRate(hb.Objective):
    """The sum of all users' rates, in Mbit/s."""

    name = "sum-rate"
    history = ()
    digits = 0

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        return np.asarray(step.rate_mbps.sum(1))


class MinRate(hb.Objective):
    """The rate of the worst-off active user, in Mbit/s. It is 0 while any of them is unserved."""

    name = "min-rate"
    history = ()

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        worst_mbps = np.where(step.active, step.rate_mbps, np.inf).min(1)
        return np.where(worst_mbps < np.inf, worst_mbps, 0.0)


class ProportionalFair(hb.Objective):
    """The sum over users of ln(1 + rate / unit), which stays finite when some are unserved."""

    name = "proportional-fair"
    history = ()
    digits = 0

    unit_mbps: float = Field(1, ge=1e-9, le=1e9)
    """The rate at which a user is worth ln 2. A small one comes closer to the sum of log rates."""

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        return np.asarray(np.log(1 + step.rate_mbps / self.unit_mbps).sum(1))


class Satisfied(hb.Objective):
    """The number of users who get at least a given rate."""

    name = "satisfied"
    history = ()
    digits = 0

    rate_mbps: float = Field(1, gt=0, le=1e9)
    """The rate that satisfies a user."""

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        return np.asarray((step.rate_mbps >= self.rate_mbps).sum(1))


class FairCoverage(hb.Objective):
    """Users served, times Jain's index of the time served so far, over those who have been active."""

    name = "fair-coverage"
    history = ("served_s", "active_s")
    digits = 0

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        served_s = step.served_s
        spread = (step.active_s > 0).sum(1) * np.square(served_s).sum(1)
        return np.asarray(step.served * served_s.sum(1) ** 2 / np.where(spread > 0, spread, 1))


@hb.hookimpl
def hoverbench_objectives() -> list[type[hb.Objective]]:
    return [FairCoverage, MinRate, ProportionalFair, Satisfied, Served, SumRate]
