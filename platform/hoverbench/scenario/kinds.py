"""The one table of plugin kinds. Hooks, scenario keys, `new`, `list` and `show` all derive from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    hook: str
    path: tuple[str, ...]  # the scenario key that chooses it
    default: str | None = None  # None for a key that holds a list
    optional: bool = False  # at its default, it stays out of the fingerprint


KINDS = {
    "controller": Kind("hoverbench_controllers", ("controllers",)),
    "mobility": Kind("hoverbench_mobility_models", ("users", "mobility"), "blanket-search"),
    "channel": Kind("hoverbench_channel_models", ("radio", "channel"), "free-space"),
    "energy": Kind("hoverbench_energy_models", ("drones", "energy"), "multirotor"),
    "association": Kind("hoverbench_associations", ("radio", "association"), "nearest", optional=True),
    "objective": Kind("hoverbench_objectives", ("reward", "objective"), "served", optional=True),
    "metric": Kind("hoverbench_metrics", ("metrics",)),
}
MODELS = {name: kind for name, kind in KINDS.items() if kind.default}  # a scenario has one of each
