"""Write a small installable package with a working component, a test and a CI gate."""

from argparse import ArgumentParser, Namespace

from hoverbench.cli import output
from hoverbench.scenario.kinds import KINDS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=("learner", *KINDS))
    parser.add_argument("name", metavar="NAME", help="of the component, and of the new folder")


def execute(arguments: Namespace) -> int:
    from hoverbench.workflows.scaffold import scaffold

    folder = scaffold(arguments.kind, arguments.name)
    output.result(
        f"Wrote {folder}/. Next:\n  cd {folder}\n  pip install -e .\n  hoverbench check {arguments.name}"
    )
    return 0
