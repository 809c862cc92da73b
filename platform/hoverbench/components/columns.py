"""How a metric is shown and ranked. docs/model.md defines those that every row has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    title: str
    digits: int
    higher_is_better: bool = True

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


CORE_COLUMNS = {
    "served": Column("users served", 1),
    "coverage": Column("coverage", 3),
    "energy_kj": Column("energy (kJ)", 0, higher_is_better=False),
    "reward": Column("reward", 0),
    "swaps": Column("battery swaps", 1, higher_is_better=False),
    "rate_mbps": Column("rate (Mbit/s)", 2),
    "fairness": Column("Jain's fairness", 3),
    "longest_outage_s": Column("longest outage (s)", 0, higher_is_better=False),
    "distance_km": Column("distance flown (km)", 1, higher_is_better=False),
    "user_min_per_kj": Column("user-minutes per kJ", 2),
    "score": Column("normalised score", 3),
}
BASE_COLUMNS = {
    "airframes": Column("airframes", 1, higher_is_better=False),
    "batteries": Column("batteries", 1, higher_is_better=False),
    "lowest_landing": Column("lowest charge on landing", 3),
}
# What exports print beside the metrics.
_OTHER_NAMES = (
    "bound chargers controller decide_ms episode episodes error fingerprint later_failure notes "
    "objective rank "
    "rank_worst "
    "refresh run_id scenario seed seeds sees status tied train_s train_steps"
)


def is_reserved(name: str) -> bool:
    taken = name in CORE_COLUMNS | BASE_COLUMNS or name in _OTHER_NAMES.split()
    return taken or name.startswith("lost_to_") or name.endswith(("_low", "_high"))
