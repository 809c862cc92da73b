"""What a stored row can only learn from the rows around it."""

from collections import defaultdict

from hoverbench.evaluation.survey import disagreement, newest
from hoverbench.results.rows import Row

_IN_WORDS = {
    "mobility": "mobility model",
    "channel": "channel model",
    "energy": "energy model",
    "what-if": "channel model",
}


def mark_outdated(oldest_first: list[Row]) -> None:
    """A row is outdated if its world behaved otherwise than that of the newest row on its board."""
    boards = defaultdict(list)
    for row in oldest_first:
        if not row.error:
            boards[row.fingerprint].append(row)
    for rows in boards.values():
        current = newest(row.physics for row in rows)
        for row in rows:
            stage = disagreement(row.physics, current)
            row.outdated = _IN_WORDS.get(stage, stage) if stage else None


def note_earlier_code(oldest_first: list[Row]) -> None:
    """An edited controller's other rows keep their scores, and say whose they are."""
    latest = {(row.owner, row.name): row.source for row in oldest_first if row.source and not row.error}
    for row in oldest_first:
        if row.source and row.source != latest.get((row.owner, row.name), row.source):
            row.caveats = [*row.caveats, "scored with an earlier version of its code"]


def tell_owners_apart(rows: list[Row]) -> None:
    """Different people's controllers of one name get their owners' names, on every board."""
    owners = defaultdict(set)
    for row in rows:
        owners[row.controller].add(row.owner)
    owned = {(row.fingerprint, row.controller) for row in rows if row.owner}
    for row in rows:
        rivals = owners[row.controller] - {row.owner, ""}
        if row.owner and rivals:
            person = row.owner.partition(", ")[0]
            is_enough = all(rival.partition(", ")[0] != person for rival in rivals)
            row.controller += f" ({person if is_enough else row.owner})"
        elif rivals and (row.fingerprint, row.controller) in owned:
            row.controller += " (version 0.1)"  # which did not record owners
