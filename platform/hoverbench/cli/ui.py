"""Serve the leaderboard inside MLflow on this machine, and print its link."""

import contextlib
import os
import signal
import sys
from argparse import ArgumentParser, Namespace

from hoverbench.cli import flags, output
from hoverbench.log import log


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help="open its leaderboard (default: the front page)"
    )
    flags.add(parser, "--store")
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: 5000, or any free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the link, even on a desktop")


def execute(arguments: Namespace) -> int:
    import threading
    import webbrowser

    from hoverbench.reports.site.addresses import View
    from hoverbench.store.runs import Store
    from hoverbench.store.server import serve
    from hoverbench.web.addresses import Served
    from hoverbench.workflows.ui import board_to_open

    store = Store(arguments.store, write=False)
    fingerprint = board_to_open(store, arguments.scenarios)
    page = Served().board(View(fingerprint)) if fingerprint else Served().front()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too
    log.info("Starting MLflow. Ctrl-C stops it.")
    with (
        contextlib.suppress(KeyboardInterrupt),
        serve(store.connection, arguments.port, page) as (link, server),
    ):
        output.result(link)
        if _has_desktop() and not arguments.no_browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()  # some browsers block
        return 1 if server.wait() else 0
    return 0


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
