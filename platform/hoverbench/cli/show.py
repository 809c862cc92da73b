"""Describe a component and its parameters, or print a scenario with every default filled in."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags
from hoverbench.errors import InputError, suggest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a component, a bundled scenario, or a scenario file")
    flags.add(parser, "--set --plugin")


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports.reference import describe
    from hoverbench.scenario.loading import bundled_names, load_draft
    from hoverbench.simulation.world import build_world

    registry, name = Registry(arguments.plugin), arguments.name
    if name in bundled_names() or Path(name).is_file():
        draft = load_draft(name, flags.settings(arguments))
        world = build_world(draft, registry)
        for k, spec in enumerate(world.scenario.controllers):
            registry.create("controller", spec, draft, ("controllers", str(k)))
        print(f"# fingerprint {world.fingerprint}\n{world.to_yaml()}", end="")
    elif components := registry.named(name):
        print("\n\n".join(describe(component, registry.origins[component]) for component in components))
    else:
        known = [*bundled_names(), *(component.name for component in registry.origins)]
        raise InputError(f"'{name}' is no component, bundled scenario or file; {suggest(name, known)}")
    return 0
