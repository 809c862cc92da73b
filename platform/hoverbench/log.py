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
