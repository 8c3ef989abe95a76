"""Where a source text states each date, time of day, and date with a time."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property

from truecast.localization.dates import DATE_PATTERNS, YEARLESS_DATE_PATTERNS, iter_candidate_dates
from truecast.localization.relative_dates import MONTH_PATTERN, MONTHS, find_relative_dates
from truecast.localization.text import ConversionError, Span
from truecast.localization.times import TIME_PATTERN, parse_time

# The most characters between the two times of a range, as in `9 pm to 1 am`.
_MAX_RANGE_GAP = 8
_MONTH_PATTERNS = (
    rf"{MONTH_PATTERN},? (?P<year>\d{{4}})(?!\d)",
    r"(?<![\d./-])(?P<month>\d\d?)[./](?P<year>\d{4})(?!\d)",
    r"(?<![\w./])(?P<year>\d{4})(?:년 ?|[./-])(?P<month>\d\d?)(?!\d)월?",
)
_has_clause_break = re.compile(r"[;\n]|[.!?] ").search


class CalendarIndex:
    """`text` is in lower case. Relative dates and dates without a year need `today`."""

    def __init__(self, text: str, day_first: bool | None, today: date | None) -> None:
        self._text = text
        self._day_first = day_first
        self._today = today

    def find_date(self, value: date) -> list[Span]:
        return self._spans_by_date.get(value, [])

    def find_month(self, year: int, month: int) -> list[Span]:
        return sorted(self._spans_by_month.get((year, month), ()))

    def find_time(self, value: time) -> list[Span]:
        return [
            span for span, zoned in self._times.get(value.replace(tzinfo=None), ()) if _agrees(zoned, value)
        ]

    def find_datetime(self, value: datetime) -> list[Span]:
        """The date and the time must belong together, and denote the same instant if both have a zone."""
        local = self._datetimes.get(value.replace(tzinfo=None), ())
        spans = [span for span, stated in local if None in (stated.tzinfo, value.tzinfo)]
        spans += [span for span, _ in self._datetimes.get(value, ())] if value.tzinfo else []
        # A `datetime` field has no other way to hold a date that is stated without a time.
        if not spans and value.time() == time.min:
            spans = self.find_date(value.date())
        return sorted(spans)

    def is_inside_other_date(self, span: Span) -> bool:
        """Whether `span` is a proper part of a date phrase, as 내일 is of 내일모레."""
        index = bisect_right(self.dates, span[0], key=lambda entry: entry[0][0])
        return bool(index) and span[1] <= (outer := self.dates[index - 1][0])[1] and span != outer

    @cached_property
    def full_date_spans(self) -> list[Span]:
        """The dates that state their year. Eight plain digits may as well be a number."""
        return [
            span for span, _ in self._full_dates if not self._text[slice(*span)].replace(" ", "").isdigit()
        ]

    @cached_property
    def dates(self) -> list[tuple[Span, date]]:
        """Each date in source order, except those inside a longer date phrase."""
        dates = list(self._full_dates)
        if today := self._today:
            # A date without a year may be the nearest such day or the next one.
            for reference in today, today + timedelta(182):
                dates += self._match_dates(YEARLESS_DATE_PATTERNS, reference)
            dates += find_relative_dates(self._text, today)
        outermost: list[tuple[Span, date]] = []
        for span, day in sorted(set(dates), key=lambda entry: (entry[0][0], -entry[0][1], entry[1])):
            if not outermost or span[1] > outermost[-1][0][1] or span == outermost[-1][0]:
                outermost.append((span, day))
        return outermost

    @cached_property
    def time_spans(self) -> list[Span]:
        return sorted({span for entries in self._times.values() for span, _ in entries})

    @cached_property
    def times(self) -> list[time]:
        """One reading of each time of day, in source order."""
        by_span = dict(entry for entries in self._times.values() for entry in entries)
        return [by_span[span] for span in self.time_spans]

    @cached_property
    def _full_dates(self) -> list[tuple[Span, date]]:
        return self._match_dates(DATE_PATTERNS, None) if re.search(r"\d{4}", self._text) else []

    def _match_dates(self, patterns: Iterable[str], reference: date | None) -> list[tuple[Span, date]]:
        return [
            (match.span(), day)
            for pattern in patterns
            for match in re.finditer(rf"(?<!\d){pattern}(?!\d)", self._text)
            for day in iter_candidate_dates(match, self._day_first, reference)
        ]

    @cached_property
    def _spans_by_date(self) -> dict[date, list[Span]]:
        spans = defaultdict(list)
        for span, day in self.dates + self._short_year_dates:
            spans[day].append(span)
        return dict(spans)

    @cached_property
    def _spans_by_month(self) -> dict[tuple[int, int], set[Span]]:
        spans = defaultdict(set)
        for span, day in self.dates:
            spans[day.year, day.month].add(span)
        for pattern in _MONTH_PATTERNS:
            for match in re.finditer(pattern, self._text):
                spans[int(match["year"]), MONTHS.get(match["month"]) or int(match["month"])].add(match.span())
        return dict(spans)

    @cached_property
    def _short_year_dates(self) -> list[tuple[Span, date]]:
        """`21/03/18` states each date that some order of its parts gives."""
        dates = []
        for match in re.finditer(r"(?<![\d./-])(\d\d?)([-/.])(\d\d?)\2(\d\d)(?![\d/-]|\.\d)", self._text):
            first, second, third = int(match[1]), int(match[3]), int(match[4])
            orders = {True: [(third, second, first)], False: [(third, first, second)]}
            orders_to_try = orders.get(self._day_first) or [*orders[True], *orders[False]]  # type: ignore[arg-type]
            for year, month, day in [*orders_to_try, (first, second, third)]:
                for century in 1900, 2000:
                    with suppress(ValueError):
                        dates.append((match.span(), date(century + year, month, day)))
        return dates

    @cached_property
    def _times(self) -> dict[time, list[tuple[Span, time]]]:
        times = defaultdict(list)
        for match in re.finditer(rf"{TIME_PATTERN}|\b(?:noon|midnight)\b|정오|자정", self._text):
            # `09:00-11:00` is a range: its second time would be read as a UTC offset of the first.
            parts = [match[0]] if _parse_times(match[0]) else match[0].split("-")
            start = match.start()
            for part in parts:
                for stated in _parse_times(part):
                    times[stated.replace(tzinfo=None)].append(((start, start + len(part.rstrip())), stated))
                start += len(part) + 1
        return dict(times)

    @cached_property
    def _datetimes(self) -> dict[datetime, list[tuple[Span, datetime]]]:
        """Each time combined with the date that it belongs to, keyed by local time and by instant."""
        datetimes = defaultdict(list)
        previous: tuple[Span, time] | None = None
        for span, stated in sorted(
            (entry for entries in self._times.values() for entry in entries), key=lambda entry: entry[0]
        ):
            is_overnight = (
                previous is not None
                and 0 <= span[0] - previous[0][1] <= _MAX_RANGE_GAP
                and stated.replace(tzinfo=None) < previous[1].replace(tzinfo=None)
            )
            for date_span, day in self._get_dates_of_time(span):
                moment = datetime.combine(day + timedelta(is_overnight), stated)
                extent = min(span[0], date_span[0]), max(span[1], date_span[1])
                for key in {moment, moment.replace(tzinfo=None)}:
                    datetimes[key].append((extent, moment))
            previous = span, stated
        return dict(datetimes)

    def _get_dates_of_time(self, span: Span) -> list[tuple[Span, date]]:
        """The date in the same clause as the time at `span`, or else the last one before it."""
        index = bisect_left(self.dates, span[0], key=lambda entry: entry[0][0])
        neighbours = [entry[0] for entry in self.dates[max(index - 1, 0) : index + 1]]

        def rank(date_span: Span) -> tuple[bool, int]:
            start, end = min(span[1], date_span[1]), max(span[0], date_span[0])
            is_separate = end - start > 200 or _has_clause_break(self._text, start, end) is not None
            return is_separate, date_span[0] if is_separate else end - start

        nearest = min(neighbours, key=rank, default=None)
        return [entry for entry in self.dates[max(index - 4, 0) : index + 4] if entry[0] == nearest]


def _parse_times(text: str) -> list[time]:
    """An hour without `am` or `pm` states both times."""
    times = set()
    for half_day in "", "오전 ", "오후 ":
        with suppress(ConversionError):
            times.add(parse_time(half_day + text))
    return sorted(times)


def _agrees(stated: time, value: time) -> bool:
    return None in (stated.tzinfo, value.tzinfo) or stated.utcoffset() == value.utcoffset()
