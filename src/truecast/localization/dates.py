"""Parse calendar dates. The only component ever inferred is the year of a date close to `today`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import NoReturn

from truecast.localization.relative_dates import (
    INVALID_DATE_MESSAGE,
    MONTH_PATTERN,
    MONTHS,
    WEEKDAY_PATTERN,
    WEEKDAYS,
    get_nearest_year,
    parse_relative_date,
    require_near_today,
)
from truecast.localization.text import (
    ConversionError,
    apply_rewrites,
    build_alternation,
    build_numbered_lookup,
    is_inexact,
    normalize_phrase,
)
from truecast.localization.times import TIME_PATTERN, parse_time

_ORDINALS = build_numbered_lookup(
    """first | second | third | fourth | fifth | sixth | seventh | eighth | ninth | tenth | eleventh | twelfth
    | thirteenth | fourteenth | fifteenth | sixteenth | seventeenth | eighteenth | nineteenth | twentieth""",
    1,
)
_ORDINALS |= {f"twenty-{word}": 20 + day for word, day in _ORDINALS.items() if day < 10}
_ORDINALS |= {"thirtieth": 30, "thirty-first": 31}
_DAY = rf"(?:the )?(?P<day>\d\d?|{build_alternation(_ORDINALS)})(?:st|nd|rd|th)?"
_DAY_MONTH = rf"{_DAY}(?: (?:day )?of |\. |[- /.])?{MONTH_PATTERN}"
_MONTH_DAY_KO = r"(?P<month>\d\d?) ?[월月] ?(?P<day>\d\d?) ?[일日]"
_YEAR = r"(?P<year>\d{4})"
# Either of `first` and `second` may be the day.
DATE_PATTERNS = (
    rf"{_YEAR} ?(?P<mark>[-/.]) ?(?P<month>\d\d?) ?(?P=mark) ?(?P<day>\d\d?)",
    rf"{_YEAR} ?[년年] ?{_MONTH_DAY_KO}",
    r"(?P<year>(?:19|20)\d\d)(?P<mark> ?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)",
    rf"{MONTH_PATTERN}[- /]?{_DAY}(?:, ?| of |[- /]){_YEAR}",
    rf"{_DAY_MONTH}(?:, ?|[- /])?{_YEAR}",
    rf"{_YEAR}[- /,.]+{MONTH_PATTERN}[- /]{_DAY}",
    rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",
)
YEARLESS_DATE_PATTERNS = (
    _MONTH_DAY_KO,
    rf"{MONTH_PATTERN} {_DAY}",
    _DAY_MONTH,
    r"(?P<first>\d\d?)/(?P<second>\d\d?)",
)
# Two digits that are marked as the year.
_SHORT_YEAR = r"'?(\d\d)(?= ?년 ?\d\d? ?월)|'(\d\d)(?=\.)"
_DEADLINE = r"^(?:(?:due|by|until|till|no later than|eod|cob|end of day) (?:on )?)+|(?<![^오]전) ?까지$"
_PART_OF_DAY = r"(?<!this)(?<!last) (?:morning|afternoon|evening|night)$| ?(?:오전|오후|아침|저녁|(?<!젯)밤)$"
_LEADING_WEEKDAY = rf"^(?:on )?({WEEKDAY_PATTERN})\.?,? "
_TRAILING_WEEKDAY = rf",? ?(?:\( ?({WEEKDAY_PATTERN})\.? ?\)|(?<=[ .])({WEEKDAY_PATTERN}))$"
_REWRITES = {
    r"(?<=\d)[t ]00:00(?::00(?:\.0+)?)?(?:z|\+00:00)?$|^on |(?:입니다|이?요)?[.!]?$": "",
    r"(?:(?<=일)날|(?<=[일늘])자| ?중| ?안)?(?:에|으?로|부터)?$": "",
}


def parse_date(text: str, *, day_first: bool | None = None, today: date | None = None) -> date:
    """Return the date that `text` denotes. A relative date such as `tomorrow` requires `today`."""
    parse_nested = partial(parse_date, day_first=day_first, today=today)
    text, is_deadline = re.subn(
        _DEADLINE, "", apply_rewrites(normalize_phrase(text, "a date").lower(), _REWRITES)
    )
    text = re.sub(_PART_OF_DAY, "", text) if today else text
    if re.search(rf"(?:{TIME_PATTERN})$", text):
        raise ConversionError("expected a date, found a time of day too; write only the date")
    if text in WEEKDAYS and len(text) > 1:
        if not is_deadline:
            raise ConversionError("the week is not stated; add `this`, `next` or `last`", ambiguous=True)
        text = f"coming {text}"
    if is_deadline and (day_of_month := re.fullmatch(r"(?:the )?(\d\d?)(?:st|nd|rd|th| ?일)", text)):
        text = f"coming {day_of_month[1]}일"
    if today and (short_year := re.match(_SHORT_YEAR, text)):
        year = today.year // 100 * 100 + int(short_year[1] or short_year[2])
        text = f"{year}{text[short_year.end() :]}" if abs(year - today.year) <= 1 else text
    if day := _parse_absolute_date(text, day_first, today) or parse_relative_date(text, today, parse_nested):
        return day
    match = re.fullmatch(r"([^()]+?) ?\(([^()]+)\)", text) or re.fullmatch(r"([a-z ]+), (.+)", text)
    if match is None:
        _raise_invalid_date(text)
    if match[1] in WEEKDAYS and re.search(r"\d", match[2]):
        return parse_nested(f"{match[2]} ({match[1]})")
    day, restatement = parse_nested(match[1]), match[2].strip(". ")
    # `내일(목)`, `모레 (3/6)` and `tomorrow, March 5` state the date twice.
    numeric_pattern = rf"(?:0?{day.month}[-/.월] ?0?{day.day}일?|{day.day}일)"
    with suppress(ConversionError):
        if (
            WEEKDAYS.get(restatement) == day.weekday()
            or re.fullmatch(numeric_pattern, restatement)
            or parse_nested(restatement) == day
        ):
            return day
    raise ConversionError("the second part does not restate the same day")


def parse_datetime(text: str, *, day_first: bool | None = None) -> datetime:
    text = normalize_phrase(text, "a date and time").lower()
    text = re.sub(r"(?:12 )?noon|정오", "12:00", text)
    # In ISO 8601 the seconds are optional. `T15:00-05:00` cannot be a time range, but `T09:00-11:00` can.
    if (iso := re.fullmatch(r"(.+\dt(\d\d:\d\d))-(\d\d:\d\d)", text)) and iso[3] <= iso[2]:
        text = f"{iso[1]}:00-{iso[3]}"
    match = re.fullmatch(
        rf"(?P<date>.+?)(?:t|,? at |,? ?[-@] |, | )(?P<time>{TIME_PATTERN})", text
    ) or re.fullmatch(rf"(?P<time>{TIME_PATTERN}),? (?:on )?(?P<date>.+)", text)
    if not match:
        raise ConversionError("not a date with a time of day; write it as YYYY-MM-DDTHH:MM:SS")
    day = _parse_absolute_date(match["date"], day_first) or _raise_invalid_date(match["date"])
    return datetime.combine(day, parse_time(match["time"]))


def _parse_absolute_date(text: str, day_first: bool | None, today: date | None = None) -> date | None:
    weekday = None
    if weekday_match := re.search(f"{_LEADING_WEEKDAY}|{_TRAILING_WEEKDAY}", text):
        weekday = WEEKDAYS[weekday_match[1] or weekday_match[2] or weekday_match[3]]
        text = text[: weekday_match.start()] + text[weekday_match.end() :]
    text = text.removeprefix("on ").removesuffix(".")
    patterns = DATE_PATTERNS + YEARLESS_DATE_PATTERNS if today else DATE_PATTERNS
    match = next(filter(None, (re.fullmatch(pattern, text) for pattern in patterns)), None)
    if match is None:
        return None
    if not (days := set(iter_candidate_dates(match, day_first, today))):
        raise ConversionError(INVALID_DATE_MESSAGE)
    if not (days := {day for day in days if weekday in (None, day.weekday())}):
        raise ConversionError("the date does not fall on the weekday given")
    if len(days) > 1:
        raise ConversionError(
            f"the date may be {min(days)} or {max(days)}; write it as YYYY-MM-DD", ambiguous=True
        )
    return (
        require_near_today(days.pop(), today) if today and "year" not in match.re.groupindex else days.pop()
    )


def iter_candidate_dates(match: re.Match[str], day_first: bool | None, today: date | None) -> Iterator[date]:
    """Yield each valid date that `match` can denote. A missing year is the one nearest to `today`."""
    if "first" in match.re.groupindex:
        first, second = int(match["first"]), int(match["second"])
        orders = [(first, second), (second, first)]
        if day_first is not None and max(first, second) <= 12:
            orders = [orders[day_first]]
    else:
        orders = [
            (
                MONTHS.get(match["month"]) or int(match["month"]),
                _ORDINALS.get(match["day"]) or int(match["day"]),
            )
        ]
    for month, day in orders:
        with suppress(ValueError):
            if today and "year" not in match.re.groupindex:
                yield date(get_nearest_year(month, today), month, day)
            else:
                yield date(int(match["year"]), month, day)


def _raise_invalid_date(text: str) -> NoReturn:
    if re.fullmatch(r"'?\d\d? ?[-/.년] ?\d\d? ?[-/.월] ?\d\d?[일.]?", text):
        raise ConversionError("the year has only two digits; write the date as YYYY-MM-DD", ambiguous=True)
    if is_inexact(text):
        raise ConversionError("expected an exact date, found a range or an estimate")
    raise ConversionError("not an exact date with a year; write it as YYYY-MM-DD if the source states one")
