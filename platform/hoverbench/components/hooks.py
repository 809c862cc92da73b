"""The pluggy hooks, one for each kind. Each returns a list of component classes."""

import pluggy

from hoverbench.components.kinds import Component
from hoverbench.scenario.kinds import KINDS

hookspec = pluggy.HookspecMarker("hoverbench")
hookimpl = pluggy.HookimplMarker("hoverbench")

BASES = {KINDS[base.kind].hook: base for base in Component.__subclasses__()}
SPECS = type("Specs", (), {hook: hookspec(lambda: None) for hook in BASES})
