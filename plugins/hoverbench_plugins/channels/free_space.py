import math
from typing import Any

import numpy as np
from pydantic import Field

import hoverbench as hb

LIGHT_MPS = 299_792_458


def wavelength_m(mission: hb.Mission) -> float:
    return LIGHT_MPS / (mission.radio.carrier_ghz * 1e9)


def loss_at_one_metre_db(mission: hb.Mission) -> float:
    return 20 * math.log10(4 * math.pi / wavelength_m(mission))


def free_space_db(mission: hb.Mission, links: hb.Links) -> hb.Array:
    loss_db = links.slant_m2  # a new array
    np.log10(loss_db, out=loss_db)
    loss_db *= 10
    loss_db += loss_at_one_metre_db(mission)
    return loss_db


def station_height_m(mission: hb.Mission, links: hb.Links) -> Any:
    """A float, or (B, U, 1) where heights differ."""
    return links.height_gap_m + mission.users.height_m


def lg(value: Any) -> Any:
    """A float stays one, since a NumPy scalar would promote float32 arithmetic."""
    return np.log10(value) if isinstance(value, np.ndarray) else math.log10(value)


class FreeSpace(hb.Channel):
    """Line of sight everywhere: 20 lg(4 pi f d / c) plus a fixed loss, eq. 1 of the paper."""

    name = "free-space"
    handles_varying_height = True

    excess_loss_db: float = Field(1, ge=0, le=200)
    """Loss added to every link."""

    def loss_db(self, mission: hb.Mission, links: hb.Links) -> hb.Array:
        return -10 * np.log10(self.gain(mission, links))

    def gain(self, mission: hb.Mission, links: hb.Links) -> hb.Array:
        gain = links.slant_m2
        return np.divide(10 ** (-(loss_at_one_metre_db(mission) + self.excess_loss_db) / 10), gain, out=gain)
