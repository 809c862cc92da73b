"""Show one episode for several controllers side by side, as a page or a GIF."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("scenario", nargs="?", default="paper", metavar="SCENARIO", help="default: paper")
    flags.add(parser, "-c --set --episodes --plugin --jobs --store")
    parser.add_argument("--episode", type=int, default=0, metavar="K", help="which test episode (default: 0)")
    parser.add_argument("--out", type=Path, default=Path("replay.html"), metavar="FILE", help=".html or .gif")


def execute(arguments: Namespace) -> int:
    from hoverbench.workflows.replay import replay

    replay(
        arguments.scenario,
        arguments.controllers,
        settings=flags.settings(arguments),
        plugins=arguments.plugin,
        episode=arguments.episode,
        out=arguments.out,
        jobs=arguments.jobs,
        store=arguments.store,
    )
    output.result(arguments.out)
    return 0
