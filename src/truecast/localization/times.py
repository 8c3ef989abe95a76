"""Parse a time of day, with an optional UTC offset."""

import re
from datetime import time, timedelta, timezone

from truecast.localization.text import ConversionError, normalize_phrase

_PERIOD_OFFSETS = {
    "am": 0,
    "오전": 0,
    "새벽": 0,
    "아침": 0,
    "pm": 12,
    "오후": 12,
    "낮": 12,
    "저녁": 12,
    "밤": 12,
}
# The hours for which each informal period of the day determines AM or PM.
_PERIOD_HOURS = {
    "새벽": range(1, 8),
    "아침": range(4, 12),
    "낮": (12, 1, 2, 3, 4, 5),
    "저녁": range(4, 12),
    "밤": range(6, 12),
}
_NAMED_TIMES = {"noon": "12:00", "정오": "12:00", "midnight": "00:00", "자정": "00:00"}
TIME_PATTERN = (
    r"(?:(?P<before>오전|오후|새벽|아침|낮|저녁|밤|am|pm) ?)?(?<![\d:])(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d{1,6})0*)?)?"
    r"| ?시(?!간)(?: ?(?P<half>반)| ?(?P<minute_ko>\d\d?) ?분(?: ?(?P<second_ko>\d\d?) ?초)?| 정각)?"
    r"|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<after>[ap])\.?m\.?)?"
    r"(?: ?\(?(?P<zone>z|utc|gmt|kst|jst)?(?P<offset>[-+]\d\d?(?::?[0-5]\d)?)?\)?)?"
)


def parse_time(text: str) -> time:
    text = normalize_phrase(text, "a time").lower()
    match = re.fullmatch(TIME_PATTERN, _NAMED_TIMES.get(text, text))
    if not match or (match["before"] and match["after"]):
        raise ConversionError("not a time of day; write it as HH:MM:SS")
    minute = 30 if match["half"] else int(match["minute"] or match["minute_ko"] or 0)
    second = int(match["second"] or match["second_ko"] or 0)
    microsecond = int((match["fraction"] or "").ljust(6, "0"))
    hour, zone = _parse_hour(match), _parse_timezone(match)
    if hour > 23 or minute > 59 or second > 59:
        raise ConversionError("the hour, minute or second is out of range")
    return time(hour, minute, second, microsecond, zone)


def _parse_hour(match: re.Match[str]) -> int:
    hour = int(match["hour"])
    period = match["before"] or (match["after"] and match["after"] + "m")
    if not period:
        # `15:30` and `09:30` are on the 24-hour clock, but people write `3:30` for the afternoon.
        if len(match["hour"]) == 1 and 0 < hour < 9 and not match["second"]:
            raise ConversionError(
                "the hour may be before or after noon; use the 24-hour clock", ambiguous=True
            )
        return hour
    if (hour > 12 and _PERIOD_OFFSETS[period]) or (hour == 0 and not _PERIOD_OFFSETS[period]):
        return hour
    if hour not in _PERIOD_HOURS.get(period, range(1, 13)):
        raise ConversionError("the hour contradicts the period of the day; use the 24-hour clock")
    return hour % 12 + _PERIOD_OFFSETS[period]


def _parse_timezone(match: re.Match[str]) -> timezone | None:
    name, offset = match["zone"], match["offset"]
    if not offset:
        return timezone(timedelta(hours=9 if name in ("kst", "jst") else 0)) if name else None
    digits = offset[1:].replace(":", "")
    hours, minutes = (int(digits), 0) if len(digits) < 3 else (int(digits[:-2]), int(digits[-2:]))
    # `09:00-11:00` is usually a time range, and `06:15+1` an arrival on the next day.
    is_numeric_offset = len(digits) > 1 and (offset[0] == "+" or match["second"])
    is_offset = name in ("utc", "gmt") or (not name and is_numeric_offset)
    if not is_offset or hours > 14:
        raise ConversionError("not a single time of day; write it as HH:MM:SS, with any offset as +HH:MM")
    return timezone(timedelta(hours=hours, minutes=minutes) * (-1 if offset[0] == "-" else 1))
