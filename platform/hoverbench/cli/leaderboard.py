"""Print or export the stored ranking."""

from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output
from hoverbench.log import log


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="a name, file or fingerprint (default: all)"
    )
    flags.add(parser, "--store --metric --sees --json")
    parser.add_argument(
        "--format", default="text", choices=("text", "json", "markdown", "csv", "latex", "marl-eval")
    )


def execute(arguments: Namespace) -> int:
    from hoverbench.reports.tables import FORMATS
    from hoverbench.workflows.leaderboard import leaderboard

    results = leaderboard(
        arguments.scenarios, store=arguments.store, metric=arguments.metric, sees=arguments.sees
    )
    if not results:
        log.info("The store holds no such results yet.")
    output.result(FORMATS["json" if arguments.json else arguments.format](results))
    return 0
