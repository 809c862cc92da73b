"""What every trace format reduces to: each user's waypoints, joined by straight lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import hoverbench as hb


@dataclass(frozen=True)
class Recording:
    user: hb.Array  # (rows,), an index from 0 with no gaps
    time_s: hb.Array  # (rows,)
    points: hb.Array  # (rows, 2): x and y, or longitude and latitude
    degrees: bool | None  # None when the file does not say
    parked: bool = False  # whether users stay, active, outside their recorded span
    radio_on: hb.Array | None = None  # (rows,), from each waypoint on

    @property
    def users(self) -> int:
        return int(self.user.max()) + 1

    def in_order(self) -> "Recording":
        """Sorted by user and time. Rows at one time keep their order, which makes a jump."""
        order = np.lexsort((self.time_s, self.user))
        radio_on = None if self.radio_on is None else self.radio_on[order]
        return replace(
            self,
            user=self.user[order],
            time_s=self.time_s[order],
            points=self.points[order],
            radio_on=radio_on,
        )

    def sample(self, times_s: hb.Array, max_gap_s: float | None = None) -> tuple[hb.Array, hb.Array]:
        """Points (times, users, 2) and who is active (times, users), from rows that are in order."""
        points, active = np.empty((len(times_s), self.users, 2)), np.empty((len(times_s), self.users), bool)
        bounds = np.searchsorted(self.user, np.arange(self.users + 1))
        for n, rows in enumerate(map(slice, bounds[:-1], bounds[1:])):
            own_s = self.time_s[rows]
            for axis in range(2):
                points[:, n, axis] = np.interp(times_s, own_s, self.points[rows, axis])
            # The tolerance absorbs the rounding of large timestamps.
            before = (np.searchsorted(own_s, times_s + 1e-5, "right") - 1).clip(0)
            after = np.searchsorted(own_s, times_s - 1e-5).clip(max=len(own_s) - 1)
            active[:, n] = self.parked or (own_s[0] - 1e-5 <= times_s) & (times_s <= own_s[-1] + 1e-5)
            if max_gap_s is not None and not self.parked:
                active[:, n] &= own_s[after] - own_s[before] <= max_gap_s
            if self.radio_on is not None:
                # A recorded user is still there at the last point before a gap.
                at_a_record = not self.parked and abs(own_s[before] - times_s) <= 1e-5
                active[:, n] &= self.radio_on[rows][before] | at_a_record
        return points, active


def number_users(names: Sequence[str]) -> hb.Array:
    """An index for each distinct name, in an order that depends on neither row order nor format."""

    def natural(name: str) -> tuple[int, int, str]:
        return (0, len(name.lstrip("0")), name.lstrip("0")) if name.isdigit() else (1, 0, name)

    return np.argsort(sorted(range(len(names)), key=lambda k: (natural(names[k]), names[k])))
