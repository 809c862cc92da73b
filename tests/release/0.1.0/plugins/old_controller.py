from pydantic import Field

import hoverbench as hb


class OldController(hb.Controller):
    """Fly towards the middle of the users that this drone serves."""

    name = "old-controller"
    sees = "local"  # "global" adds obs.user_xy_m, obs.user_active and obs.server

    gain: float = Field(1.0, ge=0)
    """Share of the way to the middle that one move covers."""

    def start(self, mission, rngs):
        # Called for each batch of B episodes, with one generator each. Keep any state in here.
        def act(obs):
            offsets_m = (obs.served_xy_m - obs.drone_xy_m[:, :, None]) * obs.served_mask[..., None]
            served = obs.served_mask.sum(2, keepdims=True)
            return self.gain * offsets_m.sum(2) / served.clip(1)  # metres, (B, drones, 2)

        return act


@hb.hookimpl
def hoverbench_controllers():
    return [OldController]
