"""Why users are unserved. docs/model.md defines each cause."""

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation import radio_kernels
from hoverbench.simulation.backhaul import Chains
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.offers import Offers, Spectrum
from hoverbench.simulation.radio import Service
from hoverbench.simulation.reach import Reach

CAUSES = ("capacity", "interference", "range", "off_air", "backhaul", "reach")


class Shortfall:
    def __init__(self, mission: Mission) -> None:
        self._mission, self._spectrum, base = mission, Spectrum(mission), mission.base
        self._reach = Reach(mission) if base else None
        self._chains = Chains(mission, base.backhaul) if base and base.backhaul else None

    def count(self, service: Service, pose: Pose) -> dict[str, Array]:
        """Unserved users by cause, each (B,). Every one of them has exactly one cause."""
        offers, spectrum, drones = service.offers, self._spectrum, self._mission.drones.count
        left = service.active & (service.server < 0)
        lost = {cause: np.zeros(len(left), np.int64) for cause in CAUSES}

        def blame(cause: str, users: Array) -> None:
            nonlocal left
            lost[cause] = lost[cause] + (left & users).sum(1)
            left = left & ~users

        on_air, sinr = offers.on_air, service.sinr
        if not on_air.all():
            flying = np.hstack([service.flying, on_air[:, drones:]])
            for cause, more in [("backhaul", flying), ("off_air", np.ones_like(on_air))]:
                if (differs := (more != on_air).any(1, keepdims=True)).any():
                    blame(cause, differs & (self._served_with(offers, more) >= 0))
                on_air = more
            # The rest would be unserved even with the whole fleet on the air, and are judged as then.
            sinr = radio_kernels.all_sinr(offers.signal, on_air, offers.frequency, offers.noise).max(1)
        blame("capacity", sinr > spectrum.threshold)
        if self._reach:
            far = np.zeros_like(left)
            far[left] = (
                ~self._reach.can_hold(
                    Pose.of(self._mission, offers.user_xy_m[left][None].astype(np.float64))
                )[0]
                if left.any()
                else False
            )
            blame("reach", far)
        if self._chains and service.next_hops is not None:
            blame("backhaul", self._chains.is_beyond(pose, service.next_hops, offers.user_xy_m))
        blame("interference", offers.signal.max(1) > spectrum.threshold * offers.noise)
        blame("range", left)
        return {f"lost_to_{cause}": count for cause, count in lost.items()}

    def _served_with(self, offers: Offers, on_air: Array) -> Array:
        spectrum = self._spectrum
        server, _, _ = radio_kernels.admit(
            offers.signal,
            offers.ground_m2,
            None,
            offers.active,
            on_air,
            spectrum.frequency,
            spectrum.capacity,
            spectrum.noise,
            spectrum.threshold,
        )
        return server
