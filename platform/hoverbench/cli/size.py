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
        "--base",
        metavar="X,Y",
        help="in metres, or as LAT,LON near site.origin (default: the scenario's, or the centre)",
    )
    add(
        "--recharge-min",
        type=float,
        metavar="MIN",
        help="until a battery is full again (default: base.recharge_s, or 60)",
    )
    flags.add(parser, "-c --set --plugin --episodes --jobs --cluster --timeout --json")
    add(
        "--out",
        type=Path,
        default=Path("size"),
        metavar="DIR",
        help="for the briefing and maps (default: size)",
    )


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports import sizing
    from hoverbench.reports.text import text_table
    from hoverbench.running.runner import Runner
    from hoverbench.scenario.options import parse_sweep, parse_values
    from hoverbench.workflows.sizing import briefing
    from hoverbench.workflows.sizing.question import ask
    from hoverbench.workflows.sizing.size import Target, size

    if len(arguments.controllers) > 1:
        raise InputError("size takes one -c; without it, planner flies")
    target, settings = Target(arguments.coverage, arguments.confidence), flags.settings(arguments)
    searched = {"drones.altitude_m": arguments.altitudes, "radio.frequencies": arguments.frequencies}
    options = dict(parse_sweep(f"{key}={values}") for key, values in searched.items() if values)
    if arguments.base:
        settings |= {
            "base.xy_m": parse_values(arguments.base.strip("[] "), f"--base {arguments.base}"),
            "base.lat_lon": None,
        }
    if arguments.recharge_min is not None:
        settings["base.recharge_s"] = 60 * arguments.recharge_min
    registry = Registry(arguments.plugin)
    question = ask(registry, arguments.scenario, (*arguments.controllers, "planner")[0], settings, options)
    if not arguments.json:
        output.result(
            text_table(sizing.assumption_cells([vars(one) for one in question.assumptions]), wrap=48) + "\n"
        )
    with Runner(
        registry,
        log=False,
        jobs=arguments.jobs,
        cluster=arguments.cluster,
        timeout_s=arguments.timeout,
        quiet=True,
        keep_frames=True,
    ) as runner:
        found = size(runner, question, target, arguments.max_drones)
    # The answer comes first, so that a file which cannot be written does not lose it.
    files = {
        "briefing": str(arguments.out / briefing.PAGE),
        "plot": str(arguments.out / f"{briefing.PLOT}.png"),
    }
    output.result(
        json.dumps(found.summary | files)
        if arguments.json
        else f"{sizing.describe(found.summary)}\nThe briefing is {files['briefing']}"
    )
    briefing.write_briefing(found, target, list(options), arguments.out)
    return 0
