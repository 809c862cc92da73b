"""Which station serves whom."""

import numpy as np

import hoverbench as hb


class Nearest(hb.Association):
    """In index order, users join the nearest station that is above the threshold and has room.

    This is the paper's rule. Distance is measured along the ground.
    """

    name = "nearest"
    history = ()

    def assign(self, mission: hb.Mission, offers: hb.Offers) -> hb.Admission:
        return offers.admit(offers.ground_m2)


class Strongest(hb.Association):
    """In index order, users join the loudest station that is above the threshold and has room."""

    name = "strongest"
    history = ()

    def assign(self, mission: hb.Mission, offers: hb.Offers) -> hb.Admission:
        return offers.admit(-offers.signal)


class LeastServed(hb.Association):
    """Like `nearest`, but those who have been served for the shortest time choose first."""

    name = "least-served"
    history = ("served_s",)

    def assign(self, mission: hb.Mission, offers: hb.Offers) -> hb.Admission:
        # NumPy sorts small integers in linear time.
        steps = np.rint(offers.served_s / mission.step_s).astype(np.min_scalar_type(mission.steps))
        return offers.admit(offers.ground_m2, steps.argsort(1, kind="stable"))


@hb.hookimpl
def hoverbench_associations() -> list[type[hb.Association]]:
    return [LeastServed, Nearest, Strongest]
