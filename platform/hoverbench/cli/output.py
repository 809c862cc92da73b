"""Stdout holds results alone. What plugins, libraries and their subprocesses print goes to stderr."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from hoverbench.reports import text

_results: list[TextIO] = []


def result(content: object) -> None:
    print(content, file=_results[-1], flush=True)


@contextlib.contextmanager
def reserved(*, for_good: bool) -> Iterator[None]:
    """`for_good` also covers what is printed as the process exits, such as a C library's buffer."""
    sys.stdout.flush()
    own = os.dup(1)
    text.terminal_width = os.get_terminal_size(own).columns if os.isatty(own) else None
    os.dup2(2, 1)
    _results.append(open(own, "w", encoding=sys.stdout.encoding, errors="replace", closefd=False))  # noqa: SIM115
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        with contextlib.suppress(BrokenPipeError):
            _results.pop().close()
        if not for_good:
            os.dup2(own, 1)
        os.close(own)
