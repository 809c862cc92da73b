"""Rerun a recorded baseline, and fail if a controller got worse."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output
from hoverbench.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE.json")
    parser.add_argument(
        "--update", nargs="*", metavar="SCENARIO", help="record these scenarios, or with none, the same again"
    )
    others = parser.add_mutually_exclusive_group()
    others.add_argument(
        "--add", action="store_true", help="with --update, keep the other entries (the default)"
    )
    others.add_argument("--replace", action="store_true", help="with --update, drop the other entries")
    flags.add(parser, "-c --set --episodes --seeds --plugin --jobs --timeout")
    parser.add_argument(
        "--tolerance", help="how much of a score may be lost, as 1%% or 0.01 (default: as recorded, or 0.5%%)"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write a Markdown summary")


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports import verdicts as views
    from hoverbench.running.runner import Runner
    from hoverbench.scenario.options import parse_tolerance
    from hoverbench.workflows.gate.regress import record, regress

    path, settings = arguments.baseline, flags.settings(arguments)
    tolerance = None if arguments.tolerance is None else parse_tolerance(arguments.tolerance)
    if not arguments.update and (arguments.controllers or settings or arguments.add or arguments.replace):
        raise InputError(
            "-c, --set, --episodes, --add and --replace go with --update SCENARIO; otherwise the "
            "baseline decides"
        )
    if arguments.update is None and arguments.seeds is not None:
        raise InputError("--seeds goes with --update; otherwise the baseline decides")
    with Runner(
        Registry(arguments.plugin), log=False, jobs=arguments.jobs, timeout_s=arguments.timeout
    ) as runner:
        if arguments.update is not None:
            baseline = record(
                path,
                runner,
                arguments.update,
                arguments.controllers,
                settings,
                arguments.seeds,
                tolerance,
                drop_others=arguments.replace,
            )
            count = len(baseline.entries)
            output.result(f"{path} now holds {count} {'entry' if count == 1 else 'entries'}.")
            return 0
        verdicts = regress(path, runner, tolerance)
    output.result(views.as_text(verdicts))
    for file, render in [(arguments.junit, views.as_junit), (arguments.markdown, views.as_markdown)]:
        if file:
            # In place, since CI services hand out a file that they watch.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(render(verdicts), "utf-8")
    return 0 if all(verdict.passes for verdict in verdicts) else 1
