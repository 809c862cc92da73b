"""The pluggy hooks. Each returns a list of component classes."""

import pluggy

from hoverbench.components.kinds import Channel, Component, Controller, Energy, Mobility

hookspec = pluggy.HookspecMarker("hoverbench")
hookimpl = pluggy.HookimplMarker("hoverbench")


@hookspec
def hoverbench_mobility_models() -> None:
    """Subclasses of `hb.Mobility`."""


@hookspec
def hoverbench_channel_models() -> None:
    """Subclasses of `hb.Channel`."""


@hookspec
def hoverbench_energy_models() -> None:
    """Subclasses of `hb.Energy`."""


@hookspec
def hoverbench_controllers() -> None:
    """Subclasses of `hb.Controller`, learners included."""


BASES: dict[str, type[Component]] = {
    "hoverbench_mobility_models": Mobility,
    "hoverbench_channel_models": Channel,
    "hoverbench_energy_models": Energy,
    "hoverbench_controllers": Controller,
}
