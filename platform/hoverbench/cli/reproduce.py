"""Run a study, by default the paper's: redraw its figures and judge its claims."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hoverbench.cli import flags, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", default="paper", metavar="STUDY", help="a study file (default: paper)"
    )
    parser.add_argument(
        "--learner", metavar="NAME[:KEY=VALUE,...]", help="in place of the study's, such as mappo-paper"
    )
    parser.add_argument("--print", action="store_true", help="print the study file, to copy for your own")
    flags.add(parser, "--set --plugin --episodes --seeds --jobs --cluster --timeout --store --force")
    parser.add_argument("--out", type=Path, default=Path("study"), metavar="DIR", help="default: study")


def execute(arguments: Namespace) -> int:
    from hoverbench.components.registry import Registry
    from hoverbench.reports.text import text_table
    from hoverbench.running.runner import Runner
    from hoverbench.scenario.loading import locate
    from hoverbench.scenario.options import spell
    from hoverbench.workflows.studies.study import STUDIES, StudyRun

    if arguments.print:
        output.result(locate(arguments.study, bundled=STUDIES).read_text("utf-8").rstrip())
        return 0
    settings = flags.settings(arguments)
    words = [
        f"--{name}={getattr(arguments, name)}" for name in ("learner", "seeds") if getattr(arguments, name)
    ]
    words += [f"--set={key}={spell(value)}" for key, value in settings.items()]
    command = shlex.join(
        ["hoverbench", "reproduce", arguments.study, *words, *(f"--plugin={p}" for p in arguments.plugin)]
    )
    where = {
        "jobs": arguments.jobs,
        "cluster": arguments.cluster,
        "timeout_s": arguments.timeout,
        "force": arguments.force,
    }
    with Runner(
        Registry(arguments.plugin), arguments.store, command=command, keep_frames=True, **where
    ) as runner:
        tables = StudyRun(arguments.study, runner, arguments.learner, settings).run(
            arguments.seeds, arguments.out
        )
    output.result(f"The figures are in {arguments.out / 'index.html'}")
    for section in reversed(tables):
        output.result(f"\n{section.title}\n{text_table(section.table, wrap=40)}\n{section.note}".rstrip())
    return 0
