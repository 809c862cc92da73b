"""An exception in a plugin, told from its author's point of view."""

import traceback
from pathlib import Path

from hoverbench.errors import ContractError, InputError
from hoverbench.files import is_installed

_CORE = str(Path(__file__).parent.parent / "_")[:-1]


def describe_failure(error: BaseException) -> tuple[str, str]:
    """One line with the cause and the author's own line; and the traceback without hoverbench's frames."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_CORE)
    ]
    last_line = "".join(traceback.format_exception_only(error))
    if isinstance(error, ContractError | InputError):
        return str(error), ""
    own = [frame for frame in frames if not is_installed(frame.filename)] or frames[:1]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line})" if own else ""
    trace = "".join(traceback.format_list(frames or traceback.extract_tb(error.__traceback__)))
    return (
        f"{type(error).__name__}: {error!s:.500}{place}",
        f"Traceback (most recent call last):\n{trace}{last_line}",
    )
