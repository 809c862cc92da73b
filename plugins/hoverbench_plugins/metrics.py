"""Further columns that a scenario can ask for."""

import numpy as np

import hoverbench as hb


class SumRate(hb.Metric):
    """The sum of all users' rates in Mbit/s, as a mean over the steps."""

    name = "sum_rate_mbps"
    history = ()
    digits = 1

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        return np.asarray(step.rate_mbps.sum(1))


class FifthPercentileRate(hb.Metric):
    """The rate in Mbit/s of the user at the 5th percentile, among those who are ever active.

    A user's rate is its mean over the time that it is active, and counts as zero while it is unserved.
    """

    name = "p5_rate_mbps"
    history = ("data_mbit", "active_s")
    over_steps = "last"
    digits = 3

    def value(self, mission: hb.Mission, step: hb.Step) -> hb.Array:
        active_s = step.active_s
        last = (active_s > 0).sum(1, keepdims=True) - 1
        # Those who were never active sort to the end.
        rates_mbps = np.divide(
            step.data_mbit, active_s, out=np.full(active_s.shape, np.inf), where=active_s > 0
        )
        rates_mbps.sort(1)
        rates_mbps[last[:, 0] < 0] = 0
        place = 0.05 * last.clip(0)
        below, above = (
            np.take_along_axis(rates_mbps, to(place).astype(int), 1) for to in (np.floor, np.ceil)
        )
        return np.asarray(below + (above - below) * (place % 1))[:, 0]


@hb.hookimpl
def hoverbench_metrics() -> list[type[hb.Metric]]:
    return [FifthPercentileRate, SumRate]
