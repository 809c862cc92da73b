"""Start MLflow on this machine, and print the link to the ranked table."""

import contextlib
import signal
from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output
from hoverbench.errors import InputError
from hoverbench.log import log


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="which table to open (default: the latest)"
    )
    flags.add(parser, "--store")
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: 5000, or any free one)")


def execute(arguments: Namespace) -> int:
    from hoverbench.store.experiments import link
    from hoverbench.store.runs import Store
    from hoverbench.store.server import serve
    from hoverbench.workflows.leaderboard import select_experiments

    store = Store(arguments.store, write=False)
    connection = store.connection
    experiment_id = store.latest(
        [e.experiment_id for e in select_experiments(connection, arguments.scenarios)]
    )
    if experiment_id is None:
        raise InputError(
            f"the store {connection.name} holds no results yet; run `hoverbench run paper` first"
        )
    if connection.uri.startswith(("http://", "https://")):
        output.result(link(connection.name, experiment_id))
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too
    log.info("Starting MLflow. Ctrl-C stops it.")
    with contextlib.suppress(KeyboardInterrupt), serve(connection, arguments.port) as (address, server):
        output.result(link(address, experiment_id))
        return int(server.wait() != 0)
    return 0
