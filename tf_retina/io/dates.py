"""Read dates as people type them. One that could be read two ways is never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from tf_retina.errors import RetinaError

ORDERS = ("dmy", "mdy", "ymd")
_YEARS = range(1980, 2080)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_TIME = re.compile(
    r"[ t,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|[+-]\d\d:?\d\d)?$"
)
_FILLERS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b")


def shared_orders(texts: Iterable[str], given: str | None = None) -> tuple[str, ...]:
    """The orders that fit a whole column: one 25/03/2021 shows how 04/03/2022 is meant."""
    if given:
        return (given,)
    orders = set(ORDERS)
    for text in texts:
        if not _states_its_order(parts := _parts(text)) and (readings := _readings(parts)):
            orders &= set(readings)
    return tuple(order for order in ORDERS if order in orders) or ORDERS


def read_date(text: str, orders: Iterable[str] = ORDERS) -> date:
    readings = _readings(parts := _parts(text))
    if not _states_its_order(parts):
        readings = {order: readings[order] for order in orders if order in readings}
    dates = sorted(set(readings.values()))
    if dates[1:]:
        raise RetinaError(
            f"date {text!r} is ambiguous: it could be {' or '.join(map(str, dates))}; "
            "write it as YYYY-MM-DD, or give --date_order"
        )
    if not dates:
        hint = ", since a day number depends on its spreadsheet" * bool(
            re.fullmatch(r"\d{5}", text)
        )
        raise RetinaError(f"date is {text!r}; expected a date such as 2024-03-25{hint}")
    return dates[0]


def _parts(text: str) -> list[str]:
    text = _FILLERS.sub(" ", _TIME.sub("", unicodedata.normalize("NFKC", text).lower()))
    if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return list(packed.groups())
    return re.findall(r"[0-9]+|[a-z]+", text)


def _states_its_order(parts: list[str]) -> bool:
    return any(part.isalpha() for part in parts) or any(len(part) == 4 for part in parts[:1])


def _readings(parts: list[str]) -> dict[str, date]:
    readings = {}
    for order in ORDERS if len(parts) == 3 else ():
        day, month, year = (parts[order.index(letter)] for letter in "dmy")
        if day[2:] or (month[2:] and not month.isalpha()):
            continue
        # Spreadsheets write 3-Apr-21, and never with the year first.
        if len(year) not in (2, 4) or (order == "ymd" and len(year) == 2 and month.isalpha()):
            continue
        with suppress(ValueError, OverflowError):
            named = [i for i, name in enumerate(_MONTHS, 1) if month[2:] and name.startswith(month)]
            whole = int(year) if year[2:] else _YEARS[(int(year) - _YEARS[0]) % 100]
            if whole in _YEARS:
                readings[order] = date(whole, named[0] if named else int(month), int(day))
    return readings
