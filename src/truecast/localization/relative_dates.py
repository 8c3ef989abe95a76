"""Resolve relative dates against `today`: `모레`, `다음주 월요일`, `in two weeks`, `the end of next month`.

Weeks run from Monday to Sunday. Adding months keeps the day of the month, clamped to the length of the
resulting month. A phrase that does not identify a single day matches no rule.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from truecast.localization.numerals import NUMERAL_TOKEN, TOKEN_SEPARATOR, parse_numeral
from truecast.localization.text import (
    ConversionError,
    Span,
    apply_rewrites,
    build_alternation,
    build_lookup,
    build_numbered_lookup,
)

type MatchGroups = dict[str, str]
type Rule = tuple[str, Callable[[MatchGroups, date], date]]

WEEKDAYS = build_numbered_lookup(
    """monday mon 월요일 월욜 월 | tuesday tue tues 화요일 화욜 화 | wednesday wed 수요일 수욜 수
    | thursday thu thur thurs 목요일 목욜 목 | friday fri 금요일 금욜 금 | saturday sat 토요일 토욜 토
    | sunday sun 일요일 일욜 일""",
    0,
)
MONTHS = build_numbered_lookup(
    """january jan | february feb | march mar | april apr | may | june jun | july jul | august aug
    | september sep sept | october oct | november nov | december dec""",
    1,
)
_NAMED_DAYS = build_numbered_lookup(
    """그끄저께 그끄제 | 그저께 그제 day_before_yesterday | 어제 어저께 어젯밤 작일 yesterday last_night
    | 오늘 금일 today tonight this_morning this_afternoon this_evening | 내일 낼 명일 tomorrow tmrw tmr
    | 모레 내일모레 내일_모레 낼모레 day_after_tomorrow | 글피 | 그글피""",
    -3,
)
_PERIOD_OFFSETS = build_numbered_lookup(
    """지지난 저저번 | 지난 저번 전 last previous | 이번 요번 이 금 당 this the | 다음 담 차 내 next
    | 다다음 다담 | 다다다음""",
    -2,
)
_YEARS = build_numbered_lookup(
    "재작년 | 작년 지난해 last_year | 올해 올 금년 this_year | 내년 명년 next_year", -2
)
_WEEK_ORDINALS = build_numbered_lookup(
    "마지막 last | | 첫 첫째 첫_번째 first | 둘째 두_번째 second | 셋째 세_번째 third | 넷째 네_번째 fourth",
    -1,
)
# As (months, days).
_PERIODS = build_lookup(
    {(0, 1): "day days 일", (0, 7): "week weeks wk wks 주 주일", (0, 14): "fortnight"}
    | {(1, 0): "month months mo mos 달 개월", (12, 0): "year years yr yrs 년"}
)
_NATIVE_DAYS = build_numbered_lookup("하루|이틀|사흘|나흘|닷새|엿새|이레|여드레|아흐레|열흘", 1)
_NAMED_DURATIONS = {word: (0, days) for word, days in _NATIVE_DAYS.items()} | build_lookup(
    {(0, 15): "보름", (6, 0): "반년 half_a_year"}
)

WEEKDAY_PATTERN = build_alternation(WEEKDAYS)
MONTH_PATTERN = rf"(?<![a-z])(?P<month>{build_alternation(MONTHS)})\.?"
_NAMED_DAY = rf"(?P<named>{build_alternation(_NAMED_DAYS)})"
_PERIOD_OFFSET = rf"(?P<offset>{build_alternation(_PERIOD_OFFSETS)})"
# A single syllable denotes a weekday only after 주.
_FULL_WEEKDAY = rf"(?P<weekday>{build_alternation([word for word in WEEKDAYS if len(word) > 1])})"
_COUNT = rf"a|{NUMERAL_TOKEN}(?:{TOKEN_SEPARATOR}{NUMERAL_TOKEN}){{0,5}}"
_DURATION_TERM = rf"({build_alternation(_NAMED_DURATIONS)})|({_COUNT}) ?({build_alternation(_PERIODS)})"
_DURATION = rf"(?P<duration>(?>{_DURATION_TERM})(?:(?: and |,? ?)(?>{_DURATION_TERM})){{0,2}})"
_YEAR = rf"(?P<year>{build_alternation(_YEARS)}|\d{{4}})"
_WEEK_OF_MONTH = rf"(?P<nth>{build_alternation(_WEEK_ORDINALS)}) ?{_FULL_WEEKDAY}"
_REWRITES = {
    r"^the (?=day|end|last (?:day|\w+ (?:of|in))|first|second|third|fourth|\d)": "",
    r"주 ?\((.)\)": r"주 \1",
}
INVALID_DATE_MESSAGE = "the day or month is out of range"
# A date without a year is accepted only if its offset in days from `today` is in this range.
_YEARLESS_DAY_RANGE = range(-31, 121)


class MissingTodayError(ConversionError):
    """Raised for a relative date if `today` is None."""


def parse_relative_date(text: str, today: date | None, parse_anchor: Callable[[str], date]) -> date | None:
    """Resolve the lowercase `text`, or return None. `parse_anchor` parses the X of `3 days after X`."""
    text = apply_rewrites(text, _REWRITES)
    for pattern, resolve in _RULES + _build_offset_rules("(?P<anchor>.+?)"):
        if match := re.fullmatch(pattern, text):
            groups = match.groupdict()
            anchor = parse_anchor(groups["anchor"]) if "anchor" in groups else today
            if anchor is None and not (groups.get("year") or "").isdigit():
                raise MissingTodayError("a relative date, but no reference day (`today`) was given")
            try:
                return resolve(groups, anchor or date.min)
            except ConversionError:
                raise
            except ValueError, OverflowError:
                break
    else:
        return None
    raise ConversionError(INVALID_DATE_MESSAGE)


def find_relative_dates(text: str, today: date) -> Iterator[tuple[Span, date]]:
    """Yield the span and date of each relative date in the lowercase `text`."""
    deadline_rules: list[Rule] = [
        (rf"by {_FULL_WEEKDAY}", _resolve_nearest_day),
        (rf"{_FULL_WEEKDAY}(?= ?까지)", _resolve_nearest_day),
    ]
    for pattern, resolve in _RULES + _build_offset_rules(_NAMED_DAY) + deadline_rules:
        for match in re.finditer(rf"(?<![\w.,])(?:{pattern})(?![a-z\d])", text):
            with suppress(ValueError, OverflowError):
                yield match.span(), resolve(match.groupdict(), today)


def get_nearest_year(month: int, today: date) -> int:
    return today.year + round((today.month - month) / 12)


def require_near_today(day: date, today: date) -> date:
    """Return `day`, whose year was inferred, unless it is too far from `today` to be certain."""
    if (day - today).days not in _YEARLESS_DAY_RANGE:
        raise ConversionError("the year is not stated; add it if the source shows it", ambiguous=True)
    return day


def _resolve_named_day(groups: MatchGroups, today: date) -> date:
    return today + timedelta(_NAMED_DAYS[groups.get("named") or "today"])


def _resolve_duration(groups: MatchGroups, anchor: date) -> date:
    anchor, months, days, sizes = _resolve_named_day(groups, anchor), 0, 0, []
    for named_duration, count_text, period in re.findall(_DURATION_TERM, groups["duration"]):
        if re.search(r"[.e]\d|half|\d{4}", count_text):
            raise ConversionError("not a whole number of days, weeks, months or years; write the date")
        count = (
            1 if count_text in ("", "a") else int(parse_numeral(re.findall(NUMERAL_TOKEN, count_text), "."))
        )
        count *= -1 if groups.get("back") else 1
        sizes.append(size := _NAMED_DURATIONS.get(named_duration) or _PERIODS[period])
        months, days = months + size[0] * count, days + size[1] * count
    # A year and six months is a sum, but 하루 이틀 is a day or two.
    if sizes != sorted(set(sizes), reverse=True):
        raise ConversionError("expected an exact date, found a range or an estimate")
    month_end = _get_month_end(anchor, months)
    return month_end.replace(day=min(anchor.day, month_end.day)) + timedelta(days)


def _resolve_day_of_week(groups: MatchGroups, today: date) -> date:
    return today + timedelta(
        7 * _PERIOD_OFFSETS[groups["offset"]] + WEEKDAYS[groups["weekday"]] - today.weekday()
    )


def _resolve_this_weekday(groups: MatchGroups, today: date) -> date:
    if (day := _resolve_day_of_week(groups, today)) < today:
        raise ConversionError(
            "that weekday has passed, so it may mean this week's or the next", ambiguous=True
        )
    return day


def _resolve_nearest_day(groups: MatchGroups, today: date) -> date:
    """Return the nearest day before or after `today` with the matched weekday or day of the month."""

    def matches_day(day: date) -> bool:
        if weekday := groups.get("weekday"):
            return day.weekday() == WEEKDAYS[weekday]
        return (day.month, day.day) == (int(groups["month"] or day.month), int(groups["day"]))

    step = -1 if groups.get("back") else 1
    if step == 1 and matches_day(today):
        raise ConversionError("it may mean the reference day itself or a later one", ambiguous=True)
    if day := next(filter(matches_day, (today + timedelta(step * days) for days in range(1, 367))), None):
        return day
    raise ConversionError(INVALID_DATE_MESSAGE)


def _resolve_day_of_month(groups: MatchGroups, today: date) -> date:
    if year := groups.get("year"):
        month = MONTHS.get(groups["month"]) or int(groups["month"])
        today = date(int(year) if year.isdigit() else today.year + _YEARS[year], month, 1)
    month_end = _get_month_end(today, _PERIOD_OFFSETS[groups.get("offset") or "this"])
    if nth := groups.get("nth"):
        days = [month_end.replace(day=day + 1) for day in range(month_end.day)]
        return [day for day in days if day.weekday() == WEEKDAYS[groups["weekday"]]][
            max(-1, _WEEK_ORDINALS[nth] - 1)
        ]
    return month_end.replace(day=1 if groups.get("first") else int(groups.get("day") or month_end.day))


def _resolve_day_of_nearest_month(groups: MatchGroups, today: date) -> date:
    month = MONTHS.get(groups["month"]) or int(groups["month"])
    return require_near_today(
        _resolve_day_of_month(groups, date(get_nearest_year(month, today), month, 1)), today
    )


def _get_month_end(day: date, month_offset: int) -> date:
    year, month = divmod(day.year * 12 + day.month + month_offset, 12)
    return date(year, month + 1, 1) - timedelta(1)


_DAY_KO = rf"(?:말일?|마지막 ?날|(?P<first>첫 ?날|초하루)|(?P<day>\d\d?) ?일|{_WEEK_OF_MONTH})"
_NTH_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)"
_DAY_EN = rf"(?:{_WEEK_OF_MONTH}|end|last day|(?P<first>first(?: day)?)|{_NTH_DAY})"
_NEAREST = r"(?:(?:this |the )?(?:up)?coming|오는|다가오는|돌아오는|(?P<back>last|this past|지난|저번))"
_RULES: list[Rule] = [
    (_NAMED_DAY, _resolve_named_day),
    # 다음 주일 is next week as well as next Sunday.
    (
        rf"{_PERIOD_OFFSET} ?(?:주(?!일(?![요욜])) ?|week,? (?:on )?|week's )(?P<weekday>{WEEKDAY_PATTERN})",
        _resolve_day_of_week,
    ),
    (rf"{_FULL_WEEKDAY},? (?:of )?{_PERIOD_OFFSET} week", _resolve_day_of_week),
    (rf"(?P<offset>next|다음|다다음) ?{_FULL_WEEKDAY}", _resolve_day_of_week),
    (rf"(?P<offset>this|이번|요번) ?{_FULL_WEEKDAY}", _resolve_this_weekday),
    (rf"{_NEAREST} ?(?:{_FULL_WEEKDAY}|(?:(?P<month>\d\d?)월 ?)?(?P<day>\d\d?)일)", _resolve_nearest_day),
    # 이월 is February.
    (rf"(?!이 ?월){_PERIOD_OFFSET} ?[달월] ?{_DAY_KO}", _resolve_day_of_month),
    (rf"{_YEAR}(?: ?년)? ?(?P<month>\d\d?) ?월 ?{_DAY_KO}", _resolve_day_of_month),
    (
        rf"{_DAY_EN} (?:of |(?<=day )in |(?=next|this))"
        rf"(?:(?:{_PERIOD_OFFSET} )?month|{MONTH_PATTERN},? {_YEAR})",
        _resolve_day_of_month,
    ),
    # A numbered day of a named month is a calendar date, which `dates.py` parses.
    (rf"(?P<month>\d\d?) ?월 ?(?![ \d]){_DAY_KO}", _resolve_day_of_nearest_month),
    (rf"(?!\d|first of){_DAY_EN} (?:of|(?<=day )in) {MONTH_PATTERN}", _resolve_day_of_nearest_month),
    (rf"{_PERIOD_OFFSET} month,? on the {_NTH_DAY}", _resolve_day_of_month),
    (rf"{MONTH_PATTERN} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:of )?{_YEAR}", _resolve_day_of_month),
    (r"월말|말일|month[- ]end|eom", _resolve_day_of_month),
    (rf"(?:in|after) {_DURATION}(?:'?s?'? time)?", _resolve_duration),
    (rf"{_DURATION} (?:later|from now|(?P<back>ago))", _resolve_duration),
    (rf"(?:지금부터 )?{_DURATION} ?(?:뒤|후|있다가|(?P<back>전))", _resolve_duration),
]


def _build_offset_rules(anchor: str) -> list[Rule]:
    return [
        (rf"{_DURATION} (?:from|after|(?P<back>before|ago)) {anchor}", _resolve_duration),
        (rf"{anchor}(?:으?로)?부터 {_DURATION} ?(?:뒤|후|(?P<back>전))", _resolve_duration),
    ]
