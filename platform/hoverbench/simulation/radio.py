"""The fourth stage of a step: gains, then association and rates. Eq. 1-3, 7 and 8 of the paper."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hoverbench.components.kinds import gain_from_db
from hoverbench.components.mission import Array, Links, Mission
from hoverbench.components.source import is_built_in
from hoverbench.errors import ContractError
from hoverbench.simulation import radio_kernels
from hoverbench.simulation.backhaul import CUT_OFF, Chains
from hoverbench.simulation.guards import checked, finite, shielded
from hoverbench.simulation.history import History
from hoverbench.simulation.motion import Pose
from hoverbench.simulation.offers import Admission, Assignment, Offers, Spectrum, bad_power
from hoverbench.simulation.terrain import Ground


class Service:
    """Who is served by which station, and how well."""

    def __init__(
        self, spectrum: Spectrum, offers: Offers, admission: Admission, flying: Array, next_hops: Array | None
    ) -> None:
        self._spectrum, self.offers, self.admission = spectrum, offers, admission
        self.flying, self.next_hops = flying, next_hops  # (B, U); the second only with backhaul
        self.server, self.active = admission.server, offers.active

    @cached_property
    def best_links(self) -> tuple[Array, Array]:
        """For each user, its server or else its best station, and that link's SINR."""
        offers = self.offers
        return radio_kernels.best_links(
            offers.signal, offers.on_air, self.server, offers.frequency, offers.noise
        )

    @property
    def sinr(self) -> Array:
        return self.best_links[1]

    @cached_property
    def rate_mbps(self) -> Array:
        if self.admission.rate_mbps is not None:
            return self.admission.rate_mbps
        bandwidth_mhz = self._spectrum.mission.radio.bandwidth_mhz
        return radio_kernels.share_equally(
            np.log2(1 + self.sinr), self.server, self.admission.load, bandwidth_mhz
        )


class Radio:
    def __init__(
        self, mission: Mission, gain: Callable[[Links], Array], assign: Callable[[Offers], Any]
    ) -> None:
        self._mission, self._spectrum, self._gain = mission, Spectrum(mission), gain
        self._assign, self._trusted = shielded(mission.association, assign), is_built_in(mission.association)
        self._alike = not (mission.controls or mission.site.towers)  # in height and power
        self._height_gap_m = mission.height_gap_m
        self._chains = (
            Chains(mission, mission.base.backhaul) if mission.base and mission.base.backhaul else None
        )
        self._ground = Ground.of(mission.site.terrain) if mission.site.terrain else None

    def serve(self, pose: Pose, user_xy_m: Array, active: Array, on_air: Array, history: History) -> Service:
        flying, next_hops = on_air, None
        if self._chains:
            next_hops = self._chains.next_hops(pose, flying)
            on_air = next_hops != CUT_OFF
        links, gain, signal, on_air = self.propagate(pose, user_xy_m, on_air)
        offers = Offers(self._spectrum, pose, links, gain, signal, active, on_air, history)
        chosen = self._assign(offers)
        return Service(
            self._spectrum,
            offers,
            chosen if self._trusted else self._vetted(chosen, offers),
            flying,
            next_hops,
        )

    def propagate(self, pose: Pose, user_xy_m: Array, on_air: Array) -> tuple[Links, Array, Array, Array]:
        """Every station's links, their gains, their signals, and which stations are on the air."""
        xy_m, gap_m, power = pose.xy_m, self._height_gap_m, None
        if not self._alike:
            xy_m, gap_m, power, on_air = self._stations(pose, on_air)
        links = Links(xy_m, user_xy_m, radio_kernels.ground_m2(xy_m, user_xy_m), gap_m)
        shape, channel = links.ground_m2.shape, self._mission.channel
        gain = checked(self._gain(links), shape, np.float32, channel, "losses (episodes, drones, users)")
        if self._ground:
            gain = gain * gain_from_db(self._ground.diffraction_db(self._mission, links))
        return links, gain, gain if power is None else gain * power, on_air

    def _stations(self, pose: Pose, on_air: Array) -> tuple[Array, Any, Array | None, Array]:
        """The drones, then the towers: positions, heights above the users, relative powers, and who is on."""
        mission, towers = self._mission, self._mission.site.towers

        def joined(drones: Array, of_towers: list[Any]) -> Array:
            return (
                np.concatenate([drones, np.repeat([of_towers], len(drones), 0)], axis=1) if towers else drones
            )

        gap_m: Any = self._height_gap_m
        if towers or pose.altitude_m is not None:
            heights_m = joined(pose.altitudes_m(mission), [tower.height_m for tower in towers])
            gap_m = (heights_m - mission.users.height_m).astype(np.float32)[..., None]
        power = None
        if towers or pose.tx_power_dbm is not None:
            powers_dbm = joined(pose.powers_dbm(mission), [tower.tx_power_dbm for tower in towers])
            power = (10 ** ((powers_dbm - mission.radio.tx_power_dbm) / 10)).astype(np.float32)[..., None]
        return (
            joined(pose.xy_m, [tower.xy_m for tower in towers]),
            gap_m,
            power,
            joined(on_air, [True] * len(towers)),
        )

    def _vetted(self, chosen: Any, offers: Offers) -> Admission:
        """An association may choose as it likes, within what is physically there."""
        rule, (episodes, stations, _) = self._mission.association, offers.signal.shape

        def refuse(broken: Array, cause: str) -> None:
            if broken.any():
                raise ContractError(f"association '{rule.name}' {cause}")

        if not (offers.signal.min() >= 0 and offers.signal.max() < np.inf):
            raise bad_power(self._mission)
        given = chosen if isinstance(chosen, Assignment | Admission) else Assignment(chosen)
        server = finite(given.server, offers.active.shape, rule, "stations (episodes, users)")
        whole = server.astype(np.int32) if np.abs(server).max() <= stations else server + 0.5
        refuse(
            (whole != server) | (server < -1) | (server >= stations),
            f"must give whole numbers from -1 to {stations - 1}",
        )
        refuse((whole >= 0) & ~offers.active, "served a user who is not active; see offers.active")
        slots = whole + 1 + (stations + 1) * np.arange(episodes)[:, None]
        load = (
            np.bincount(slots.ravel(), minlength=episodes * (stations + 1))
            .reshape(episodes, -1)[:, 1:]
            .astype(np.int32)
        )
        refuse((load > 0) & ~offers.on_air, "used a station that is off the air; see offers.on_air")
        refuse(load > offers.capacity, "gave a station more users than its capacity; see offers.capacity")
        rate_mbps = None
        if given.rate_mbps is not None:
            rate_mbps = finite(given.rate_mbps, server.shape, rule, "rates (episodes, users)")
            refuse(rate_mbps < 0, "gave a negative rate")
            rate_mbps[whole < 0] = 0
        return Admission(whole, load, load.sum(1), rate_mbps, given.extras)
