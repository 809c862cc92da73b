"""Where the site's pages are. A page's whole state is in its address."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from hoverbench.results.rows import Row


@dataclass(frozen=True)
class View:
    """One way to look at one leaderboard."""

    fingerprint: str
    metric: str = "reward"
    sees: str | None = None
    rows: tuple[str, ...] = ()  # the keys of the two that are compared


@dataclass(frozen=True)
class Link:
    text: str
    address: str
    current: bool = False
    detail: str = ""


class Addresses(ABC):
    most_compared: int | None = None  # how many of a leaderboard's best rows can be chosen

    @abstractmethod
    def front(self) -> str: ...

    @abstractmethod
    def board(self, view: View) -> str: ...

    @abstractmethod
    def comparison(self, view: View) -> str:
        """Where the form with two ticked rows leads."""

    @abstractmethod
    def figure(self, view: View | None, name: str, suffix: str) -> str: ...

    @abstractmethod
    def replay(self, row: Row) -> str: ...

    def drawn(self, view: View) -> View:
        """The view whose figures a page shows."""
        return view

    def kept_in_forms(self, view: View) -> dict[str, str]:
        return {}

    def in_mlflow(self, row: Row) -> dict[str, str]:
        """By the link's text."""
        return {}

    def mlflow_view(self, row: Row) -> str | None:
        return None
