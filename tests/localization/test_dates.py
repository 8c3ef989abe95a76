from datetime import date, datetime, time

import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st

from tests.support.case_tables import get_outcome, parse_case_table
from truecast.localization import ConversionError
from truecast.localization.dates import parse_date, parse_datetime
from truecast.localization.times import parse_time

WEDNESDAY = date(2026, 3, 4)

MARCH_4 = """
    2026-03-04; 2026/3/4; 2026.03.04; 2026. 3. 4.; 20260304; ２０２６－０３－０４; 2026-03-04T00:00:00Z
    March 4, 2026; Mar. 4th, 2026; MARCH 4 2026; 4 March 2026; the 4th of March, 2026; 04-Mar-2026; 4MAR2026
    2026-Mar-04; Wednesday, March 4, 2026; Wed, 04 Mar 2026; March 4, 2026 (Wed); on March the 4th, 2026
    2026년 3월 4일; 2026년03월04일; 2026년 3월 4일 수요일; 2026년 3월 4일(수); 2026.3.4.(수); 2026年3月4日
    2026-03-04 (수요일); 2026년 3월 4일까지; by March 4, 2026; Wed 03/04/2026
"""
RELATIVE = """
    오늘 = 03-04; 내일 = 03-05; 모레 = 03-06; 내일모레 = 03-06; 글피 = 03-07; 그글피 = 03-08; 어제 = 03-03
    그저께 = 03-02; 내일까지 = 03-05; 3일 뒤 = 03-07; 3일후에 = 03-07; 이틀 후 = 03-06; 사흘 뒤 = 03-07
    나흘 전 = 02-28; 열흘 뒤 = 03-14; 보름 후 = 03-19; 일주일 뒤 = 03-11; 2주 후 = 03-18; 한 달 뒤 = 04-04
    두 달 전 = 01-04; 3개월 후 = 06-04; 십일 후 = 03-14; 이십일 뒤 = 03-24; 내일부터 3일 뒤 = 03-08
    다음주 월요일 = 03-09; 다음 주 일요일 = 03-15; 이번 주 월요일 = 03-02; 지난주 금요일 = 02-27
    다다음주 화요일 = 03-17; 담주 수요일 = 03-11; 차주 목요일 = 03-12; 금주 금요일까지 = 03-06
    다음주 월 = 03-09
    지난 월요일 = 03-02; 오는 월요일 = 03-09; 이번 금요일 = 03-06; 금요일까지 = 03-06; 이번 달 말 = 03-31
    월말 = 03-31; 다음 달 말일 = 04-30; 지난달 말 = 02-28; 다음 달 5일 = 04-05; 다음달 첫날 = 04-01
    올해 12월 25일 = 12-25; 내일(목) = 03-05; 다음주 월요일 (3월 9일) = 03-09
    today = 03-04; Tomorrow = 03-05; yesterday = 03-03; the day after tomorrow = 03-06; by tomorrow = 03-05
    in two weeks = 03-18; in 3 days = 03-07; in a month = 04-04; in a week's time = 03-11; 2 days ago = 03-02
    in twenty-one days = 03-25; ten days from now = 03-14; a week from tomorrow = 03-12; 5 days later = 03-09
    in a fortnight = 03-18; next Friday = 03-13; next Monday = 03-09; this Friday = 03-06; last Monday = 03-02
    last Wednesday = 02-25; this coming Monday = 03-09; Friday next week = 03-13; by Friday = 03-06
    next week on Tuesday = 03-10; end of the month = 03-31; the end of next month = 04-30
    the first day of next month = 04-01; the 15th of next month = 04-15
"""
REJECTED = """
    내년 봄쯤; 다음 주; 다음 달; 다음 달 초; 3월 중순; 주말; 조만간; 며칠 뒤; 2~3일 뒤; 3일 이내; 3일 뒤쯤
    3영업일 후; 2026년 3월; 2026년 2월 30일; 2026년 3월 4일 (목); 내일 오후 3시; 내일(금); 다음 월
    다음 달 31일; 1.5일 뒤; 익일; 2026년 3월 4일 ~ 3월 6일; 음력 2026년 3월 4일; 다음주 월요일 (3월 10일)
    soon; next week; next month; in a few days; in 2-3 days; within 3 days; in 3 business days
    March 2026; Q1 2026; 2026; 0; 1772582400; 2026-13-01; 2026-02-29; 2026-03/04; Thursday, March 4, 2026
    2026-03-04T15:00:00; March 4, 2026 at 3pm; tomorrow at noon; around March 4, 2026; March 4-6, 2026
    in 99999999999 days; in 9999 years; in 1e400 days; N/A; 13/13/2026
"""
AMBIGUOUS = "03/04/2026; 3.4.2026; 03-04-2026; 26.03.04; 3/4/26; 62년 3월 4일; Friday; 금요일; this Monday"


@pytest.mark.parametrize("text", parse_case_table(MARCH_4))
def test_absolute_date_formats_are_parsed(text):
    assert parse_date(text) == WEDNESDAY


@pytest.mark.parametrize(("text", "day"), parse_case_table(RELATIVE))
def test_relative_date_is_resolved_against_today(text, day):
    assert parse_date(text, today=WEDNESDAY) == date.fromisoformat(f"2026-{day}")
    with pytest.raises(ConversionError, match="no reference day"):
        parse_date(text)


@pytest.mark.parametrize("text", [*parse_case_table(REJECTED), "", "2026-03-04" + " " * 1_000_000])
def test_inexact_or_invalid_date_is_rejected(text):
    assert get_outcome(parse_date, text, today=WEDNESDAY) == "rejected"


@pytest.mark.parametrize("text", parse_case_table(AMBIGUOUS))
def test_text_with_two_interpretations_is_ambiguous(text):
    assert get_outcome(parse_date, text, today=WEDNESDAY) == "ambiguous"


def test_day_first_disambiguates_numeric_dates():
    assert parse_date("03/04/2026", day_first=True) == date(2026, 4, 3)
    assert parse_date("03/04/2026", day_first=False) == date(2026, 3, 4)
    assert parse_date("13/04/2026") == parse_date("04/13/2026") == date(2026, 4, 13)
    assert parse_date("04/04/2026") == date(2026, 4, 4)


def test_relative_dates_cross_month_and_week_boundaries():
    assert parse_date("한 달 뒤", today=date(2026, 1, 31)) == date(2026, 2, 28)
    assert parse_date("in a year", today=date(2028, 2, 29)) == date(2029, 2, 28)
    assert parse_date("다음 달 말", today=date(2026, 12, 15)) == date(2027, 1, 31)
    assert parse_date("다음주 월요일", today=date(2026, 3, 8)) == date(2026, 3, 9)


TIMES = """
    15:30 = 15:30; 09:05:07 = 09:05:07; 3:30 PM = 15:30; 3pm = 15:00; 12 a.m. = 00:00; 12:15 pm = 12:15
    noon = 12:00; 오후 3시 30분 = 15:30; 오후 3시 반 = 15:30; 오전 12시 = 00:00; 낮 12시 = 12:00
    밤 11시 = 23:00
    새벽 2시 = 02:00; 14시 5분 9초 = 14:05:09; 오후 3:30 = 15:30; 15:30 KST = 15:30+09:00
    15:30Z = 15:30+00:00
    15:30:00.25-05:00 = 15:30:00.25-05:00; 3:30 pm UTC+5:30 = 15:30+05:30
"""


@pytest.mark.parametrize(("text", "iso_time"), parse_case_table(TIMES))
def test_time_formats_are_parsed(text, iso_time):
    expected = time.fromisoformat(iso_time)
    assert (parse_time(text), parse_time(text).tzinfo) == (expected, expected.tzinfo)
    for datetime_text in f"2026년 3월 4일 {text}", f"March 4, 2026 at {text}", f"{text}, 4 March 2026":
        assert parse_datetime(datetime_text) == datetime.combine(WEDNESDAY, expected)


@pytest.mark.parametrize(
    "text",
    parse_case_table(
        "3:30; 3시; 24:00; 15:61; 13 am; 밤 12시; 밤 1시; 09:00-11:00; 3pm CST; 3; 3시쯤; 3시간; 0 pm"
    ),
)
def test_ambiguous_or_invalid_time_is_rejected(text):
    assert isinstance(get_outcome(parse_time, text), str)
    assert isinstance(get_outcome(parse_datetime, f"2026-03-04 {text}"), str)


def test_datetime_requires_a_time():
    assert get_outcome(parse_datetime, "March 4, 2026") == "rejected"


@given(
    st.lists(st.sampled_from([*"019/.,( )일월금주뒤", "내일", "부터 ", "fri", "may ", " after ", "a day"]))
)
def test_arbitrary_text_raises_only_conversion_error(tokens):
    assert isinstance(get_outcome(parse_date, "".join(tokens), today=WEDNESDAY), date | str)


@given(
    st.dates(date(1000, 1, 1)),
    st.sampled_from(["en_US", "en_GB", "ko_KR"]),
    st.sampled_from(["medium", "long", "full"]),
)
def test_babel_formatted_date_round_trips(day, locale, length):
    assert parse_date(format_date(day, length, locale)) == day
