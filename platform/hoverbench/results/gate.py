"""Whether new scores are worse than recorded ones."""

import math
from dataclasses import dataclass
from typing import Literal

from hoverbench.components.mission import Array
from hoverbench.evaluation.metrics import METRICS
from hoverbench.results.statistics import estimate

_LEVEL = 0.98  # two-sided, so a one-sided test at 1%
_CAP_LEVEL = 0.998


@dataclass(frozen=True)
class Verdict:
    subject: str
    metric: str
    status: Literal["unchanged", "improved", "regressed", "incomparable", "failed"]
    detail: str

    @property
    def passes(self) -> bool:
        return self.status in ("unchanged", "improved")


def judge(subject: str, metric: str, old: Array, new: Array, tolerance: float) -> Verdict:
    """Scores are (training seeds, episodes), and are paired by both."""
    change, base, digits = estimate(new - old), abs(float(old.mean())), METRICS[metric].digits + 1
    # With one episode there is no measure of noise, and the tolerance alone decides.
    noise = change.half_width(_LEVEL) or 0.0
    if len(old) > 1 and noise:
        # Seeds that collapse would inflate the noise that excuses them. So the baseline's own spread caps it.
        noise = min(noise, math.sqrt(2) * (estimate(old).half_width(_CAP_LEVEL) or math.inf))
    detail = f"{old.mean():.{digits}f} -> {new.mean():.{digits}f}"
    if base:
        detail += (
            f" ({round(change.mean / base, 4) + 0:+.2%}" + f" ± {noise / base:.2%}" * bool(change.parts) + ")"
        )
    # The floor covers the rounding of the recorded scores.
    if abs(change.mean) <= max(max(tolerance, 1e-7) * base, noise):
        return Verdict(subject, metric, "unchanged", detail)
    return Verdict(
        subject, metric, "improved" if change.mean * METRICS[metric].sign > 0 else "regressed", detail
    )
