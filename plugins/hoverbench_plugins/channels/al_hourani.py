from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

import hoverbench as hb
from hoverbench_plugins.channels.free_space import free_space_db
from hoverbench_plugins.channels.validity import require_within

# a, b, and the excess loss in dB with and without line of sight.
_ENVIRONMENTS = {
    "suburban": (4.88, 0.43, 0.1, 21.0),
    "urban": (9.61, 0.16, 1.0, 20.0),
    "dense-urban": (12.08, 0.11, 1.6, 23.0),
    "high-rise": (27.23, 0.08, 2.3, 34.0),
}


def _usual_spelling(given: object) -> object:
    letters = "".join(filter(str.isalpha, str(given).lower()))
    return next((name for name in _ENVIRONMENTS if name.replace("-", "") == letters), given)


class AlHourani(hb.Channel):
    """Air-to-ground loss by elevation angle (Al-Hourani, Kandeepan and Lardner 2014).

    Free-space loss, plus the excess losses with and without line of sight, averaged in dB by
    P = 1 / (1 + a exp(-b (angle in degrees - a))). It has no random part.
    """

    name = "al-hourani"
    handles_varying_height = True

    environment: Annotated[
        Literal["suburban", "urban", "dense-urban", "high-rise"], BeforeValidator(_usual_spelling)
    ] = "urban"
    """How built-up the area is."""

    def check(self, mission: hb.Mission) -> None:
        # Its excess losses were fitted at 0.7, 2 and 5.8 GHz.
        require_within("radio.carrier_ghz", [mission.radio.carrier_ghz], 0.7, 6)

    def line_of_sight(self, elevation_deg: hb.Array) -> hb.Array:
        a, b, _, _ = _ENVIRONMENTS[self.environment]
        # In place, as allocating each intermediate array costs more than the arithmetic.
        odds = np.array(elevation_deg - a, copy=None)
        odds *= -b
        np.exp(odds, out=odds)
        odds *= a
        odds += 1
        chance: hb.Array = np.divide(1, odds, out=odds)
        return chance

    def loss_db(self, mission: hb.Mission, links: hb.Links) -> hb.Array:
        _, _, clear_db, blocked_db = _ENVIRONMENTS[self.environment]
        # arctan2 is four times as fast on whole arrays.
        elevation_deg = np.full_like(links.ground_m, links.height_gap_m)
        np.arctan2(elevation_deg, links.ground_m, out=elevation_deg)
        elevation_deg *= 180 / np.pi
        saved_db, loss_db = self.line_of_sight(elevation_deg), free_space_db(mission, links)
        saved_db *= clear_db - blocked_db
        loss_db += blocked_db
        loss_db += saved_db
        return loss_db
