from decimal import Decimal, localcontext

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from tests.support.case_tables import get_outcome, parse_case_table
from truecast.core.errors import SchemaError
from truecast.localization.money import parse_money
from truecast.localization.numbers import parse_number

ENGLISH = """
    1,234.50 = 1234.50; 1.234,50 = 1234.50; 1 234,50 = 1234.50; 1'234.50 = 1234.50; 1’234 = 1234
    1\u202f234\u202f567,8 = 1234567.8; 12,34,567.5 = 1234567.5; 1,00,000 = 100000; 1.234.567 = 1234567
    1,234 = 1234; 3.141 = 3.141; 0.125 = 0.125; 0,125 = 0.125; 12,5 = 12.5; 1234.567 = 1234.567; .25 = 0.25
    １２，３４５ = 12345; −5 = -5; +3 = 3; -0 = 0; 007 = 7; 1e3 = 1000; 1.5E-2 = 0.015; ٤٢ = 42
    (1,200) = -1200; ($1,200.50) = -1200.50; $(300) = -300; -$5 = -5; $-5 = -5; minus five = -5
    $1,234 = 1234; €1,234 = 1234; 1.234,50 € = 1234.50; USD 15 = 15; 15 usd = 15; US$15 = 15; $15 USD = 15
    $1.2 million = 1200000; $1.234 million = 1234000; 1.5bn = 1500000000; $5M = 5000000; 2.5k = 2500
    2 million dollars = 2000000; 3 lakh = 300000; ₹2.5 crore = 25000000; Rs. 500 = 500; CHF 1'200 = 1200
    two = 2; Zero = 0; twenty-one = 21; twenty one = 21; seventeen = 17; one hundred and five = 105
    a hundred = 100; twelve hundred = 1200; two thousand, three hundred = 2300; a dozen = 12; 2 dozen = 24
    one million two hundred thousand = 1200000; 12 pcs = 12; 3 items = 3; 4.5 stars = 4.5; 3rd = 3
    ten dollars = 10; 123456789012345678901234567890.12 = 123456789012345678901234567890.12
    12345678901234567890123456789012345 million = 12345678901234567890123456789012345000000
"""
KOREAN = """
    ₩15,000 = 15000; ￦15,000 = 15000; 15,000원 = 15000; 15000 원 = 15000; ₩15,000원 = 15000; 0원 = 0
    3만원 = 30000; 3만 5천원 = 35000; 3만5000원 = 35000; 1억 2,500만 원 = 125000000; 1.5억 = 150000000
    만오천 원 = 15000; 만 5천원 = 15000; 만원 = 10000; 천원 = 1000; 십만 원 = 100000; 백오십만원 = 1500000
    일금 오만원정 = 50000; 금 50,000원정 = 50000; 일금 일백이십삼만사천오백육십칠원정 = 1234567
    5천만 = 50000000; 2천5백만원 = 25000000; 1조 2천억 = 1200000000000; 1억 5천만 원 = 150000000
    15,000천원 = 15000000; 1,200백만원 = 1200000000; 2.35만 = 23500; 1.234억 = 123400000; 3만 500원 = 30500
    이십일 개 = 21; 십오 = 15; 영 = 0; 하나 = 1; 둘 = 2; 세 개 = 3; 두 명 = 2; 열두 개 = 12; 스무 마리 = 20
    스물세 권 = 23; 마흔다섯 = 45; 백스물 = 120; 12개 = 12; 1,200명 = 1200; 3만 명 = 30000; 3박스 = 3
    -3만원 = -30000; 마이너스 5 = -5; (15,000원) = -15000; 100달러 = 100; 500엔 = 500; 200석 = 200
    이십일 = 21; 스물세 = 23; 열 세트 = 10; 두 사람 = 2; 5조각 = 5; 3만 석 = 30000
"""
REJECTED = """
    10~15명; 10-15; 3 to 5; $5-$10; 약 3만원; 3만원 정도; 3만 원대; 3만여 명; 100 이상; 이삼만원; 수만 원
    두세 개; 서너 명; 한두 번; about 5; ~5; 5+; <5; ≈3; over 100; 5 or 6; a few; several hundred; half
    1/2; ½; 5²; 10^3; ①; 4/5; 1,2,3; 1,2345; 12,34,56; 1.2.3; 1,234,5; 1,,234; 01,234; 1 23; 12 3456
    010-1234-5678; 2026-03-04; 0x1F; 1_000; NaN; inf; 1e999999999; 1e-999999999; N/A; -; $; 원; true
    nineteen eighty; one two; two fifty; twenty ten; hundred hundred; 1만 15000; 3천 4천; 억만
    만 5; 5천 만 억
    15,00원; $15 EUR; ₩15달러; $5 per month; 15,000원/개; 15,000원 (부가세 포함); abc 5; 5 apples; 1990s
    15%; 2kg; 5 pounds; 30분; 3일; 1,200-; △1,200; 5 max; 3만 5천원쯤; 사원; 일원; 구원; 이번; 사장
    오일; 영원; 네; 한; 조; 조원
"""
AMBIGUOUS = (
    "5m; 1.2M; 1.234 €; 1,234 €; $1.234; 15.000원; 1.000개; (5); -(1,200); 1억 2천; 1억 5000; 3만 5; 2천5"
)


@pytest.mark.parametrize(("text", "value"), parse_case_table(ENGLISH) + parse_case_table(KOREAN))
def test_number_formats_are_parsed_exactly(text, value):
    with localcontext(prec=3):
        assert parse_number(text) == Decimal(value)


@pytest.mark.parametrize("text", [*parse_case_table(REJECTED), "", "9" * 1_000_000])
def test_inexact_or_malformed_number_is_rejected(text):
    assert get_outcome(parse_number, text) == "rejected"


@pytest.mark.parametrize("text", parse_case_table(AMBIGUOUS))
def test_text_with_two_interpretations_is_ambiguous(text):
    assert get_outcome(parse_number, text) == "ambiguous"


@pytest.mark.parametrize(
    ("hint", "accepted", "rejected"),
    [
        ("price_krw", "₩5; 5원; KRW 5; 5", "$5; 5 €; 5엔; 5개; 5kg; 5%"),
        ("priceUsd", "$5; 5달러; 5 dollars", "5원; C$5; £5"),
        ("amount Amount Total in euros", "€5; 5 EUR", "$5"),
        ("total 합계 금액(원)", "5원", "5달러; 5명"),
        ("price Price in pounds", "£5; 5 pounds", "5 lb; $5"),
        ("price_per_kg", "$5", "5kg"),
        ("price_cents", "5 cents; 5", "$5"),
        ("revenue 매출 (단위: 백만원)", "5", "5원; 5만; 5백만원"),
        ("population Population in millions", "5", "5 million"),
        ("price 가격, 예: 3만원", "5원", "$5"),
        ("net_weight_g", "5g; 5 grams; 5그램", "5kg; 5mg; 5㎏; 5ml; $5; 5개"),
        ("weight_g Weight G Convert from kg", "5", "5kg"),
        ("weight_lb", "5 lbs; 5 pounds", "£5; 5kg"),
        ("weight", "5", "5kg; 5 pounds; $5"),
        ("size Length in cm, e.g. of a user's desk", "5cm", "5 in; 5g; 5s; 5m"),
        ("length_m", "5m; 5 meters", "5km; 5k"),
        ("area_m2", "5㎡; 5 m²; 5m2", "5평; 5m"),
        ("duration 소요 시간(분)", "5분; 5 min", "5시간; 5초"),
        ("lead_days", "5일; 5 days", "5주; 5 business days"),
        ("age", "5세; 다섯 살; 만 5세; 5 years old", "5개월; 5대"),
        ("age_months", "5개월", "5세"),
        ("discount_percent", "5%; 5 percent; 5퍼센트", "5%p; $5"),
        ("rate A percentage, from 0 to 1", "5", "5%"),
        ("temp_c", "5°C; 5℃; 5도", "5°F"),
        ("qty Qty Number of item(s) bought at this price", "5개; 5 pcs", "$5; 5s; 5 boxes"),
        ("box_count", "5 boxes", "5 bottles"),
        ("bedrooms", "5 bedrooms", "5 bathrooms"),
        ("orders Orders placed this month", "5건", "5주"),
    ],
)
def test_unit_must_match_field_hint(hint, accepted, rejected):
    for text in parse_case_table(accepted):
        assert get_outcome(parse_number, text, hint=hint) == 5, text
    for text in parse_case_table(rejected):
        assert isinstance(get_outcome(parse_number, text, hint=hint), str), text


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("₩15,000", {}, "15000 KRW"),
        ("$1,234.50", {}, "1234.50 USD"),
        ("$1,234.50", {"locale": "en_CA"}, "1234.50 CAD"),
        ("$1,234.50", {"locale": "ko-KR"}, "1234.50 USD"),
        ("$20", {"hint": "total_aud"}, "20 AUD"),
        ("$20", {"hint": "price_krw"}, "rejected"),
        ("1.234,50 €", {}, "1234.50 EUR"),
        ("1.234 €", {}, "ambiguous"),
        ("1.234 €", {"locale": "de"}, "1234 EUR"),
        ("1,234 €", {"locale": "de"}, "1.234 EUR"),
        ("15,000원", {"locale": "de"}, "15000 KRW"),
        ("15.000원", {"locale": "ko"}, "ambiguous"),
        ("1.234 €", {"locale": "ko"}, "ambiguous"),
        ("¥500", {}, "ambiguous"),
        ("¥500", {"locale": "ja_JP"}, "500 JPY"),
        ("¥500", {"locale": "ko_KR"}, "ambiguous"),
        ("(1,200)", {}, "ambiguous"),
        ("(1,200)", {"locale": "ko"}, "-1200 KRW"),
        ("3만", {"hint": "KRW"}, "30000 KRW"),
        ("12 pounds", {}, "12 GBP"),
        ("USD $12", {}, "12 USD"),
        ("12개", {"locale": "ko"}, "rejected"),
        (1.234, {"locale": "de"}, "1.234 EUR"),
        (True, {"locale": "ko"}, "rejected"),
        (float("nan"), {"locale": "ko"}, "rejected"),
        ({"amount": "1.234", "currency": "KWD"}, {"locale": "de"}, "1.234 KWD"),
        ({"amount": "3만", "currency": "원"}, {}, "30000 KRW"),
        ({"amount": "$5", "currency": "EUR"}, {}, "rejected"),
        ({"amount": 5, "currency": "EUR", "tax": 1}, {}, "rejected"),
    ],
)
def test_money_is_parsed_with_hint_and_locale(text, options, expected):
    result = get_outcome(parse_money, text, **options)
    assert (result if isinstance(result, str) else "{} {}".format(*result)) == expected


def test_unknown_locale_raises_schema_error():
    with pytest.raises(SchemaError, match="unknown locale"):
        parse_number("1", locale="xx_YY")


@given(
    st.decimals(-(10**12), 10**12, places=3),
    st.sampled_from(["en_US", "de_DE", "fr_FR", "en_IN", "ko_KR", "sv_SE", "pt_BR"]),
)
def test_babel_formatted_number_round_trips(number, locale):
    assert parse_number(format_decimal(number, locale=locale), locale=locale) == number


def format_in_hangul(number):
    words = ""
    for power, large_multiplier in (12, "조"), (8, "억"), (4, "만"), (0, ""):
        if section := number // 10**power % 10_000:
            digit_multipliers = zip(f"{section:04}", ["천", "백", "십", ""], strict=True)
            words += (
                "".join(
                    "영일이삼사오육칠팔구"[int(d)] + multiplier
                    for d, multiplier in digit_multipliers
                    if d != "0"
                )
                + large_multiplier
            )
    return words


@given(st.integers(10, 10**15))
def test_hangul_amount_round_trips_or_is_ambiguous(number):
    lacks_last_multiplier = (number >= 10**8 and 0 < number % 10**8 < 10**4) or (
        number > 10**4 and 0 < number % 10**4 < 10
    )
    expected = "ambiguous" if lacks_last_multiplier else number
    assert get_outcome(parse_number, f"일금 {format_in_hangul(number)}원정") == expected


@given(st.lists(st.sampled_from([*"0159.,' -()$€e만억천일세원k%", "two", "hundred", "dozen"]), max_size=9))
def test_arbitrary_text_raises_only_conversion_error(tokens):
    assert isinstance(get_outcome(parse_number, "".join(tokens)), Decimal | str)
