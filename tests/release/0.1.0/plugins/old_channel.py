import numpy as np
from pydantic import Field

import hoverbench as hb


class OldChannel(hb.Channel):
    """Free-space loss, plus a loss for each kilometre of foliage."""

    name = "old-channel"
    version = 1  # raise it when the results change

    foliage_db_per_km: float = Field(5.0, ge=0)
    """Extra loss along the ground."""

    def loss_db(self, mission, links):
        free_space_db = 32.45 + 20 * np.log10(links.slant_m * mission.radio.carrier_ghz)
        return free_space_db + self.foliage_db_per_km * links.ground_m / 1000  # (episodes, drones, users)


@hb.hookimpl
def hoverbench_channel_models():
    return [OldChannel]
