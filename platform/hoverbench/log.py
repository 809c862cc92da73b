"""The one logger. Its lines go to stderr, which keeps stdout for results."""

import logging
import sys


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up for each line, since notebooks and progress bars replace the stream.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(f"{prefix}{record.getMessage()}", file=sys.stderr, flush=True)


log = logging.getLogger("hoverbench")
log.addHandler(_Stderr())
log.setLevel(logging.INFO)
log.propagate = False


_notified: set[str] = set()
repeats_the_command = False  # true in a worker, which reads the same files again


def notify(message: str) -> None:
    """Says once what was left out of a file."""
    if message not in _notified and not repeats_the_command:
        _notified.add(message)
        log.warning(message)
