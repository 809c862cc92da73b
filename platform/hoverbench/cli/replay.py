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
    from hoverbench.components.registry import Registry
    from hoverbench.workflows.grid import make_cells
    from hoverbench.workflows.replay import replay
    from hoverbench.workflows.runner import Runner

    registry = Registry(arguments.plugin)
    cells = make_cells(registry, [arguments.scenario], arguments.controllers, flags.settings(arguments))
    runner = Runner(registry, arguments.store, log=False, jobs=arguments.jobs, command="hoverbench replay")
    replay(cells, runner, arguments.episode, arguments.out)
    output.result(arguments.out)
    return 0
