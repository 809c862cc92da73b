"""Write the stored results as one offline page, with each figure as PDF and PNG."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output
from hoverbench.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="a name, file or fingerprint (default: all)"
    )
    flags.add(parser, "--store --metric --sees")
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")


def execute(arguments: Namespace) -> int:
    from hoverbench.reports.report import write_report
    from hoverbench.workflows.leaderboard import leaderboard

    results = leaderboard(
        arguments.scenarios, store=arguments.store, metric=arguments.metric, sees=arguments.sees
    )
    if not results:
        raise InputError("the store holds no such results yet; run `hoverbench run paper` first")
    output.result(write_report(results, arguments.out))
    return 0
