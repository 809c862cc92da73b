"""The command line: one module a subcommand. Each imports what it needs only when it runs."""

import argparse
import signal
import sys
from collections.abc import Sequence

from hoverbench import __version__
from hoverbench.cli import (
    check,
    leaderboard,
    listing,
    new,
    output,
    regress,
    replay,
    report,
    reproduce,
    run,
    show,
    size,
    tune,
    ui,
)
from hoverbench.errors import ContractError, InputError
from hoverbench.process import tune_for_short_life

COMMANDS = {
    "run": run,
    "leaderboard": leaderboard,
    "ui": ui,
    "list": listing,
    "show": show,
    "new": new,
    "check": check,
    "tune": tune,
    "regress": regress,
    "report": report,
    "replay": replay,
    "reproduce": reproduce,
    "size": size,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "hoverbench",
        description="The benchmark for controllers of drone base stations. Start with: hoverbench run paper",
        epilog="Exit 0 is success, 1 a failed controller, check or gate, and 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"hoverbench {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        tune_for_short_life()
    arguments = build_parser().parse_args(argv)
    try:
        with output.reserved(for_good=argv is None):
            status: int = arguments.execute(arguments)
    except BrokenPipeError:  # as with `| head`
        return 128 + signal.SIGPIPE
    except (InputError, ContractError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, ContractError) else 2
    except KeyboardInterrupt:
        print("\nStopped. Repeat the command to carry on from what is stored.", file=sys.stderr)
        return 128 + signal.SIGINT
    return status
