"""Describe a component and its parameters, or print a scenario with every default filled in."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output
from hoverbench.errors import InputError, suggest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a component, a bundled scenario, or a scenario file")
    flags.add(parser, "--set --plugin")
    parser.add_argument(
        "--map",
        type=Path,
        metavar="FILE.png",
        help="draw the scenario's ground, sites, tracks and base instead",
    )


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports.reference import describe
    from hoverbench.scenario.loading import bundled_names, load_values
    from hoverbench.simulation.world import build_world

    registry, name = Registry(arguments.plugin), arguments.name
    if name in bundled_names() or Path(name).is_file():
        sourced = load_values(name, flags.settings(arguments))
        world = build_world(sourced, registry)
        for k, spec in enumerate(world.scenario.controllers):
            registry.create("controller", spec, sourced, ("controllers", str(k)))
        if arguments.map:
            from hoverbench.workflows.site_map import write_map

            write_map(world, arguments.map)
        output.result(arguments.map or f"# fingerprint {world.fingerprint}\n{world.to_yaml()}".rstrip())
    elif (components := registry.named(name)) and not arguments.map:
        output.result(
            "\n\n".join(describe(component, registry.origins[component]) for component in components)
        )
    else:
        known = [*bundled_names(), *(component.name for component in registry.origins)]
        raise InputError(f"'{name}' is no component, bundled scenario or file; {suggest(name, known)}")
    return 0
