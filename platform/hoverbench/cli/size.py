"""Find the smallest fleet that meets a coverage target."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output
from hoverbench.errors import InputError


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", metavar="SCENARIO", help="a bundled name or a path")
    add("--coverage", type=float, required=True, help="share of active users to serve, such as 0.9")
    add("--confidence", type=float, default=0.95, help="share of missions that must meet it (default: 0.95)")
    add("--max-drones", type=int, metavar="N", help="default: 10 or half more than capacity alone demands")
    add("--altitudes", metavar="M1,M2", help="search these altitudes too, in metres")
    add("--frequencies", metavar="N1,N2", help="search these numbers of frequencies too")
    add(
        "--recharge-min",
        type=float,
        default=60,
        metavar="MIN",
        help="until a swapped drone can fly again (default: 60)",
    )
    flags.add(parser, "-c --set --plugin --episodes --jobs --cluster --timeout --json")
    add("--out", type=Path, default=Path("size"), metavar="DIR", help="for the plot (default: size)")


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports import sizing
    from hoverbench.scenario.options import parse_sweep
    from hoverbench.workflows.runner import Runner
    from hoverbench.workflows.size import Target, size

    if len(arguments.controllers) > 1:
        raise InputError("size takes one -c; without it, planner flies")
    target = Target(arguments.coverage, arguments.confidence)
    searched = {"drones.altitude_m": arguments.altitudes, "radio.frequencies": arguments.frequencies}
    options = dict(parse_sweep(f"{key}={values}") for key, values in searched.items() if values)
    asked = (
        (*arguments.controllers, "planner")[0],
        flags.settings(arguments),
        options,
        arguments.max_drones,
        arguments.recharge_min,
    )
    with Runner(
        Registry(arguments.plugin),
        log=False,
        jobs=arguments.jobs,
        cluster=arguments.cluster,
        timeout_s=arguments.timeout,
        quiet=True,
    ) as runner:
        found = size(runner, arguments.scenario, target, *asked)
    # The answer comes first, so that a plot which cannot be written does not lose it.
    plot = arguments.out / f"{sizing.PLOT}.png"
    if arguments.json:
        output.result(json.dumps(found.summary | {"plot": str(plot)}))
    else:
        output.result(f"{sizing.describe(found.summary)}\nCoverage by fleet size: {plot}")
    sizing.plot(found.searched, list(options), target.coverage, arguments.out)
    return 0
