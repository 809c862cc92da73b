"""The program of a worker process: jobs arrive on stdin, and progress and results leave on stdout."""

import faulthandler
import os
import pickle
import queue
import signal
import threading
from typing import Any, BinaryIO


def forward(pipe: Any, messages: "queue.Queue[Any]") -> None:
    """Moves messages from a pipe to a queue, until the other end closes."""
    while True:
        try:
            messages.put(pickle.load(pipe))
        except (EOFError, OSError, pickle.UnpicklingError):
            return


def send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(requests: BinaryIO, jobs: "queue.Queue[Any]") -> None:
    """The pipe closes when the command ends, however it ends. The worker and all that it started follow."""
    try:
        forward(requests, jobs)
    finally:
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def main() -> None:
    # The pipes move aside, so that a plugin and its subprocesses read nothing and print to stderr.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()  # a crash prints the line on which it happened
    from hoverbench.process import tune_for_short_life

    tune_for_short_life()
    import numba  # noqa: F401 - while the command is still opening its store

    from hoverbench import log
    from hoverbench.evaluation.transport import perform_packed

    log.repeats_the_command = True
    jobs: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    while packed := jobs.get():
        send(replies, 0.0)
        send(replies, perform_packed(packed, lambda share: send(replies, share)))


if __name__ == "__main__":
    main()
