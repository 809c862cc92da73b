"""Search a controller's parameters on validation episodes, and print the best settings."""

import json
import shlex
from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output
from hoverbench.errors import InputError

_SHOWN = 10


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help="a bundled name or a path")
    flags.add(parser, "-c")
    parser.add_argument(
        "--search",
        action="append",
        default=[],
        metavar="KEY=LOW..HIGH|A,B",
        help="a parameter's range or values; repeat for more (default: those that the controller declares)",
    )
    parser.add_argument(
        "--trials", type=int, default=20, metavar="N", help="in all, stored ones included (default: 20)"
    )
    parser.add_argument(
        "--episodes",
        type=int,
        metavar="N",
        help="validation episodes for each trial (default: as many as the scenario tests on)",
    )
    flags.add(parser, "--set --plugin --seeds --jobs --cluster --timeout --store --json")
    parser.set_defaults(seeds=1)


def execute(arguments: Namespace) -> int:
    from hoverbench.reports.text import text_table
    from hoverbench.results.rows import counted
    from hoverbench.scenario.options import parse_search, spell
    from hoverbench.workflows.tuning.tune import tune

    if len(arguments.controllers) != 1:
        raise InputError("give the one controller to tune with -c")
    found = tune(
        arguments.scenario,
        arguments.controllers[0],
        search=flags.keyed(arguments.search, parse_search),
        trials=arguments.trials,
        settings=flags.settings(arguments),
        plugins=arguments.plugin,
        seeds=arguments.seeds,
        jobs=arguments.jobs,
        store=arguments.store,
        cluster=arguments.cluster,
        timeout=arguments.timeout,
    )
    if arguments.json:
        output.result(json.dumps(found.to_json(), default=str))
        return 0
    keys = list(found.best.parameters)
    lines = [
        [
            str(one.number),
            "failed" if one.error else f"{one.reward:.6g}",
            *(spell(one.parameters[key]) for key in keys),
        ]
        for one in found.ranked[:_SHOWN]
    ]
    output.result(text_table([["trial", "reward", *keys], *lines]))
    output.result(
        f"The best of {counted(len(found.attempts), 'trial')} on "
        f"{counted(found.episodes, 'validation episode')}. "
        "Its reward here is flattered by the choice, so score it on test episodes with `hoverbench run` "
        f"and:\n-c {shlex.quote(found.controller)}"
    )
    return 0
