"""`hoverbench ui`: finding the page to open."""

from collections.abc import Sequence

from hoverbench.errors import InputError
from hoverbench.log import log
from hoverbench.store.reading import read_results, select_experiments
from hoverbench.store.runs import Store


def board_to_open(store: Store, scenarios: Sequence[str]) -> str | None:
    """The fingerprint of a scenario's plain leaderboard, or None for the front page."""
    if not select_experiments(store.connection, scenarios):
        raise InputError(
            f"the store {store.connection.name} holds no results yet; run `hoverbench run paper` first"
        )
    families = list(read_results(store, scenarios).families.values()) if scenarios else []
    if len(families) != 1:
        return None
    plain = families[0][0]
    if plain.first.settings:
        log.info(f"Opening {plain.title}.")
    return plain.first.fingerprint
