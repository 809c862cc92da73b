"""Write the stored results as a static site, with each figure as PDF and PNG."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="a name, file or fingerprint (default: all)"
    )
    flags.add(parser, "--store --metric --sees")
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")


def execute(arguments: Namespace) -> int:
    from hoverbench.workflows.report import report

    output.result(
        report(
            arguments.scenarios,
            out=arguments.out,
            store=arguments.store,
            metric=arguments.metric,
            sees=arguments.sees,
        )
    )
    return 0
