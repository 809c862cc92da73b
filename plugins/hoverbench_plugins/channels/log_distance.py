import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.channels.free_space import loss_at_one_metre_db
from hoverbench_plugins.channels.shadowing import Shadowing, decay


class LogDistance(hb.Channel):
    """L0 + 10 n lg(d / d0) beyond d0, and L0 within it, with optional log-normal shadowing."""

    name = "log-distance"
    handles_varying_height = True

    exponent: float = Field(3, ge=1, le=8)
    """The path-loss exponent n."""
    reference_m: float = Field(1, ge=0.001, le=hb.limits.AREA_M)
    """The reference distance d0."""
    reference_loss_db: float | None = Field(None, ge=0, le=300)
    """The loss L0 at d0. By default, that of free space."""
    shadowing_db: float = Field(0, ge=0, le=30)
    """Deviation of the shadowing."""
    correlation_m: float = Field(50, ge=0.001, le=hb.limits.AREA_M)
    """Shift of a link over which its shadowing's correlation falls to 1/e."""

    def loss_db(self, mission: hb.Mission, links: hb.Links) -> hb.Array:
        reference_db = self.reference_loss_db
        if reference_db is None:
            reference_db = loss_at_one_metre_db(mission) + 20 * math.log10(self.reference_m)
        decades = np.log10(np.maximum(links.slant_m2 / self.reference_m**2, 1)) / 2
        loss_db: hb.Array = reference_db + 10 * self.exponent * decades
        return loss_db

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> Callable[[hb.Links], hb.Array]:
        if not self.shadowing_db:
            return super().start(mission, rngs)
        shadowing = Shadowing(rngs)

        def gain(links: hb.Links) -> hb.Array:
            field = shadowing.advance(decay(shadowing.shift_m(links), self.correlation_m))
            return hb.gain_from_db(self.loss_db(mission, links) + self.shadowing_db * field)

        return gain
