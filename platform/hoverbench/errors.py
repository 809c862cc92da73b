"""The errors that users see as one message, with no traceback."""

from collections.abc import Iterable


class InputError(Exception):
    """Something that the user gave cannot be used. The message names the place and the cause."""


class ContractError(Exception):
    """A component broke its contract, for example with a wrong shape or a NaN."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The tail of a message about an unknown word: the nearest known one, else all of them."""
    import difflib

    names = sorted(known)
    text = str(word)[:100].lower()
    nearest = difflib.get_close_matches(text, names, n=1) or [n for n in names if n.startswith(f"{text}_")]
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(names)}" if names else "there are none to choose from"
