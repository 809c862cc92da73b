"""List the components and the bundled scenarios."""

from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output
from hoverbench.scenario.kinds import KINDS


def configure(parser: ArgumentParser) -> None:
    flags.add(parser, "--plugin")
    parser.add_argument("--markdown", action="store_true", help="print the full parameter reference")


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports.reference import first_paragraph, reference_page
    from hoverbench.reports.text import text_table
    from hoverbench.scenario.loading import bundled_names, load_values

    registry = Registry(arguments.plugin)
    if arguments.markdown:
        output.result(reference_page(registry))
        return 0
    cells = [["kind", "name", "sees", "description"]]
    for kind in KINDS:
        cells += [
            [kind, name, getattr(c, "sees", ""), first_paragraph(c)]
            for name, c in registry.of_kind(kind).items()
        ]
    cells += [["scenario", name, "", load_values(name).values["description"]] for name in bundled_names()]
    output.result(text_table([*cells, ["scenario", "suite", "", "All of these scenarios."]]))
    return 0
