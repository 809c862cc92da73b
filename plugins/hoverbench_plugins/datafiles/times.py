"""Times as seconds: plain numbers, clock readings, or dates in any one spelling."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

import hoverbench as hb

Refuse = Callable[["pd.Series[str]", hb.Array, str], None]
_CLOCK = r"(?i)^(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?z?$"
_UNITS_S = {"ms": 1e-3, "min": 60, "minutes": 60, "h": 3600, "hours": 3600}


def looks_numeric(cells: "pd.Series[str]") -> bool:
    return bool(cells.head(100).str.fullmatch(r"[-+]?[\d.,' ]+(?:[eE][-+]?\d+)?").mean() > 0.5)


def scale_numbers(values: hb.Array, column: str) -> hb.Array:
    """Seconds, unless the column's name ends in another unit, or the size shows a finer Unix time."""
    unit_s = _UNITS_S.get(column.rpartition("_")[2], 1.0)
    while unit_s <= 1 and abs(values).min() * unit_s > 1e11:
        unit_s /= 1000
    return values * unit_s


def parse_times(cells: "pd.Series[str]", time_format: str | None, refuse: Refuse) -> hb.Array:
    codes, distinct = pd.factorize(cells.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True))
    texts = pd.Series(distinct)
    if not time_format and texts.head(1).str.fullmatch(_CLOCK).all():
        return _clock_s(cells, texts, codes, refuse)
    readings = {spelling: _date_s(texts, spelling) for spelling in [time_format or "ISO8601"]}
    if not time_format and np.isnan(readings["ISO8601"]).any():
        readings |= {spelling: _date_s(texts, spelling) for spelling in _spellings(texts)}
    whole = {spelling: seconds for spelling, seconds in readings.items() if not np.isnan(seconds).any()}
    if not whole:
        closest = min(readings.values(), key=lambda seconds: np.isnan(seconds).sum())
        refuse(
            cells, np.isnan(closest)[codes], "is not a time like the others; correct it, or set time_format"
        )
    first, *others = whole.values()
    for other in others:
        # Only differences matter, so a doubt that shifts every time alike is harmless.
        differs = abs((other - other[0]) - (first - first[0])) > 1e-3
        refuse(cells, differs[codes], f"can be read in two ways; set time_format to one of {list(whole)}")
    return first[codes]


def _clock_s(cells: "pd.Series[str]", texts: "pd.Series[str]", codes: hb.Array, refuse: Refuse) -> hb.Array:
    *numbers, half = (part for _, part in texts.str.extract(_CLOCK).items())
    hours, minutes, seconds = (number.astype(float).to_numpy() for number in numbers)
    refuse(cells, np.isnan(hours)[codes], "is not a time of day like the others")
    if np.isnan(seconds).all() and half.isna().all():
        refuse(cells, np.ones(1, bool), 'could be hours or minutes; set time_format: "%H:%M" or "%M:%S"')
    hours = np.where(half.isna(), hours, hours % 12 + np.where(half.str.lower() == "pm", 12, 0))
    times_s: hb.Array = hours * 3600 + minutes * 60 + np.nan_to_num(seconds)
    if np.diff(np.sort(times_s), prepend=times_s.min()).max() > 12 * 3600:
        refuse(cells, (times_s == times_s.min())[codes], "may be after midnight; add a date column")
    return times_s[codes]


def _spellings(texts: "pd.Series[str]") -> list[str]:
    samples = [texts.iloc[0], texts.iloc[-1]]
    # pandas recognises neither two-digit years nor every 12-hour reading, so those are derived.
    samples += list(
        pd.Series(samples).str.replace(r"^(\d\d?[-./]\w+[-./])(\d\d\b)", r"\g<1>20\2", regex=True)
    )
    samples += list(pd.Series(samples).str.replace(r"(?i)\d\d?(:[\d:.]+\s*)[ap]m", r"10\1AM", regex=True))
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(text, dayfirst=first) for text in samples for first in (False, True)}
    found = {
        guess for guess in guesses if guess and not guess.startswith(("%Y-%d", "%Y/%d", "%Y.%d", "%Y%d"))
    }
    found |= {guess.replace("%Y", "%y") for guess in found}
    return sorted(
        found
        | {guess.replace("%b", "%B") for guess in found}
        | {guess.replace("%B", "%b") for guess in found}
    )


def _date_s(texts: "pd.Series[str]", spelling: str) -> hb.Array:
    """NaN where a text does not fit. A time without a zone is UTC."""
    try:
        moments = pd.to_datetime(texts, format=spelling, utc=True, errors="coerce")
    except ValueError as error:
        raise hb.InputError(f"time_format: {error}") from None
    return (moments - moments.min()).dt.total_seconds().to_numpy(np.float64, na_value=np.nan) + (
        moments.min().timestamp() if moments.notna().any() else 0
    )
