"""Test that a component keeps its contract."""

from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="+", metavar="NAME|FILE", help="NAME[:KEY=VALUE,...], or a plugin file"
    )
    parser.add_argument(
        "--scenario", help="on which to try it (default: paper, or search for a nearby controller)"
    )
    flags.add(parser, "--plugin")


def execute(arguments: Namespace) -> int:
    from hoverbench.workflows.check import check

    broken = False
    for target in arguments.targets:
        for name, findings in check(target, arguments.scenario, arguments.plugin):
            output.result(name)
            for finding in findings:
                broken = broken or finding.problem is not None
                output.result(
                    f"  FAIL  {finding.rule}: {finding.problem}"
                    if finding.problem
                    else f"  ok    {finding.rule}"
                )
            for finding in findings:
                if finding.note:
                    output.result(f"  {finding.note}")
    return 1 if broken else 0
