"""Rerun a recorded baseline, and fail if a controller got worse."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags
from hoverbench.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE.json")
    parser.add_argument(
        "--update", nargs="*", metavar="SCENARIO", help="record these scenarios, or with none, the same again"
    )
    parser.add_argument("--add", action="store_true", help="with --update, keep the other entries")
    flags.add(parser, "-c --set --episodes --seeds --plugin --jobs")
    parser.add_argument(
        "--tolerance", type=float, help="share of a score that may be lost (default: as recorded, or 0.005)"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write a Markdown summary")


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports import verdicts as views
    from hoverbench.workflows.regress import record, regress
    from hoverbench.workflows.runner import Runner

    path, settings, tolerance = arguments.baseline, flags.settings(arguments), arguments.tolerance
    if not arguments.update and (arguments.controllers or settings or arguments.add):
        raise InputError(
            "-c, --set, --episodes and --add go with --update SCENARIO; otherwise the baseline decides"
        )
    if arguments.update is None and arguments.seeds is not None:
        raise InputError("--seeds goes with --update; otherwise the baseline decides")
    if tolerance is not None and not 0 <= tolerance <= 1:
        raise InputError(f"--tolerance is a share from 0 to 1, such as 0.005, not {tolerance:g}")
    with Runner(Registry(arguments.plugin), log=False, jobs=arguments.jobs) as runner:
        if arguments.update is not None:
            given = (arguments.update, arguments.controllers, settings, arguments.seeds, tolerance)
            count = len(record(path, runner, *given, keep=arguments.add).entries)
            print(f"{path} now holds {count} {'entry' if count == 1 else 'entries'}.")
            return 0
        verdicts = regress(path, runner, tolerance)
    print(views.as_text(verdicts))
    for file, render in [(arguments.junit, views.as_junit), (arguments.markdown, views.as_markdown)]:
        if file:
            # In place, since CI services hand out a file that they watch.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(render(verdicts), "utf-8")
    return 0 if all(verdict.passes for verdict in verdicts) else 1
