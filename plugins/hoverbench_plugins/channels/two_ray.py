import numpy as np

import hoverbench as hb
from hoverbench_plugins.channels.free_space import free_space_db, lg, station_height_m


class TwoRay(hb.Channel):
    """Flat ground: free space up to the crossover at 4 pi ht hr / wavelength, then (ht hr)^2 / d^4.

    It omits the ripple of the two rays' interference before the crossover.
    """

    name = "two-ray"
    handles_varying_height = True

    def check(self, mission: hb.Mission) -> None:
        if mission.users.height_m <= 0:
            raise hb.InputError("needs users.height_m above 0")

    def loss_db(self, mission: hb.Mission, links: hb.Links) -> hb.Array:
        heights_db = 20 * lg(station_height_m(mission, links) * mission.users.height_m)
        # The two laws meet at the crossover, and each is the larger loss on its own side.
        loss_db: hb.Array = np.maximum(
            free_space_db(mission, links), 20 * np.log10(links.slant_m2) - heights_db
        )
        return loss_db
