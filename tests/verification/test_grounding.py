"""Where a source states a value."""

import unicodedata
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truecast.core.json_value import NumberLiteral
from truecast.core.validation_context import ValidationContext
from truecast.schema.graph import build_schema_graph
from truecast.verification.grounding import locate_value


def find_text(source, value, json_schema=None, **options):
    node = json_schema and build_schema_graph(json_schema)
    span = locate_value(value, ValidationContext(source=source, **options), node)
    return span and source[span[0] : span[1]]


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("Bill to: ACME\n  Corp.", "Acme Corp", "ACME\n  Corp"),
        ("고객 홍 길동님께", "홍길동", "홍 길동"),
        ("주식회사한빛에서", "한빛", "한빛"),
        (unicodedata.normalize("NFD", "é 서울시 강남"), "서울", unicodedata.normalize("NFD", "서울")),
        ("ﬁne Straße 5", "STRASSE 5", "Straße 5"),
        ("at Café Noir", unicodedata.normalize("NFD", "café"), "Café"),
        ("코드 ＡＢ－１２", "ab-12", "ＡＢ－１２"),
        ("O’Brien", "O'Brien", "O’Brien"),
        ("Kimberly and Kim", "Kim", "Kim"),
        ("Kimberly", "Kim", None),
        ("order A-1234", "A-123", None),
        ("to JohnSmith", "John Smith", "JohnSmith"),
        ("joanna, anna", "anna", "anna"),
        ("zero\u200bwidth", "zerowidth", "zero\u200bwidth"),
        ("a dozen eggs", 12, "dozen"),
        ("half a million people", 1_000_000, None),
        ("사과 하나랑 배", 1, "하나"),
        ("일금오만원정", 50000, "오만"),
        ("목록\n-5개", 5, "5"),
        ("anything", " ", None),
        ("15 and 5.5 and 5,000 and 0.5 and -5 and 5만 and 5k", 5, None),
        ("총 3만 5천원입니다", 35000, "3만 5천"),
        ("총 3만 5천원입니다", 5000, None),
        ("총 3만 5천원입니다", 3, None),
        ("만오천 원을 냈다", 15000, "만오천"),
        ("참가자 3만 이상", 30000, "3만"),
        ("관객 3만이 넘었다", 30000, "3만"),
        ("만 20세", 20, "20"),
        ("만 20세", 10020, None),
        ("피자 5조각", 5, "5"),
        ("배송은 10일 걸림", 10, "10"),
        ("사과 세 개와 배 두개", 2, "두"),
        ("이번에 이 사원이 오늘", 2, None),
        ("한국 세계", 1, None),
        ("Twenty-one guests", 21, "Twenty-one"),
        ("someone often", 1, None),
        ("one, two, three", 2, "two"),
        ("raised $1.2 million.", 1_200_000, "1.2 million"),
        ("raised $5M", 5_000_000, "5M"),
        ("Total: 1.234,50 €", 1234.5, "1.234,50"),
        ("Total: 1.234 €", 1234, "1.234"),
        ("Total: 1,234.50.", NumberLiteral("1234.5"), "1,234.50"),
        ("Total: 1,234", 1.234, None),
        ("qty 5 100 each", 100, "100"),
        ("sizes 7,8,9", 8, "8"),
        ("No.5", 5, "5"),
        ("10-15 people", 15, "15"),
        ("10-15 people", -15, None),
        ("loss (1,200)", -1200, "1,200"),
        ("it was −3.5", -3.5, "−3.5"),
        ("수량１２개", 12, "１２"),
        ("0.1", 0.1, "0.1"),
        ("nan", float("nan"), None),
        ("3 brass hinges", "brass hinge", "brass hinges"),
        ("2 batteries", "Battery", "batteries"),
        ("Dr. Roberts", "Robert", None),
        ("Mail j.kim@acme.com", "kim@acme.com", None),
        ("Mail j.kim@acme.com.", "J.Kim@acme.com", "j.kim@acme.com"),
        ("Mail j.kim@acme.com", "j-kim@acme.com", None),
        ("Mail kim@acme.com.au", "kim@acme.com", None),
        ("메일은 kim@acme.com입니다", "kim@acme.com", "kim@acme.com"),
        ("Invoice INV-2026-0042", "INV-2026", None),
        ("Invoice INV-2026-0042", "2026-0042", None),
        ("주문번호 A-1234를 취소", "A-1234", "A-1234"),
        ("Tel. 010-1234-5678", "01012345678", "010-1234-5678"),
        ("rooms 1-2", "12", None),
        ("grade A+", "A-", None),
        ("written in C", "C++", None),
        ("12 Dock Rd,\nUnit 3", "12 Dock Rd Unit 3", "12 Dock Rd,\nUnit 3"),
        ("김철수는 왔다", "김철수", "김철수"),
        ("Ordered on 2026-03-04", 3, None),
        ("Ordered on March 4, 2026", 4, None),
        ("at 15:30", 30, None),
        ("part SKU-7", 7, None),
        ("a pair of boots", 2, "pair"),
        ("8% off", 0.08, "8"),
        ("8 off", 0.08, None),
        ("costs $5", "USD", "$5"),
        ("costs 5원", "USD", None),
        ("due 4 March 2026", "March 4, 2026", "4 March 2026"),
        ("DATE: 21/03/18", "2018-03-21", "21/03/18"),
        ("1e999999999 " + "9" * 5000, 1, "1"),
    ],
)
def test_value_matches_whole_tokens_in_any_spelling(source, value, expected):
    assert find_text(source, value) == expected


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("Sent March 4, 2026.", "2026-03-04", "March 4, 2026"),
        ("Sent March 4, 2026.", "2026-04-03", None),
        ("검수는 다음주 월요일입니다.", "2026-03-09", "다음주 월요일"),
        ("납기는 2026년 4월 1일 오후 3시, 검수", "2026-04-01T15:00:00", "2026년 4월 1일 오후 3시"),
        ("납기는 2026년 4월 1일 오후 3시, 검수", "2026-04-01T03:00:00", None),
        ("Mar 4, 2026 at 9 am; Mar 9, 2026 at 3 pm", "2026-03-04T15:00:00", None),
        ("Mar 4, 2026 at 9 am; Mar 9, 2026 at 3 pm", "2026-03-09T15:00:00", "Mar 9, 2026 at 3 pm"),
        ("2026-03-04 15:00 KST", "2026-03-04T15:00:00Z", None),
        ("2026-03-04 15:00 KST", "2026-03-04T06:00:00Z", "2026-03-04 15:00 KST"),
        ("Dec 31, 2026, 9 pm to 1 am", "2027-01-01T01:00:00", "Dec 31, 2026, 9 pm to 1 am"),
        ("open 09:00-11:00", "11:00:00", "11:00"),
        ("by noon", "12:00:00", "noon"),
    ],
)
def test_date_and_time_match_by_value(source, value, expected):
    assert find_text(source, value, today=date(2026, 3, 4)) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("15 USD", "$15"),
        ("15000 KRW", "15,000원"),
        ("20 USD", "20"),
        ("15 KRW", None),
        ("7 USD", None),
        ("5 USD", None),
        ("5 SGD", "5 Singapore dollars"),
    ],
)
def test_money_does_not_match_another_currency(value, expected):
    source = "shipping $15, tip 15,000원, fee EUR 7, total 20, toll 5 Singapore dollars"
    assert find_text(source, value, {"type": "string", "x-truecast-money": {}}) == expected


@pytest.mark.parametrize(
    ("description", "source", "value", "expected"),
    [
        ("weight in kg", "It weighs 500 g.", 500, None),
        ("weight in kg", "It weighs 500 g.", 0.5, "500"),
        ("weight in kg", "무게는 500그램입니다", 0.5, "500"),
        ("duration in minutes", "It takes 2 hours", 120, "2"),
        ("price in USD", "It costs €35.", 35, None),
        ("price in USD", "It costs $35.", 35, "35"),
        ("revenue in millions", "Revenue was $5.2M", 5.2, "5.2M"),
    ],
)
def test_number_matches_in_the_unit_of_its_field(description, source, value, expected):
    assert find_text(source, value, {"type": "number", "description": description}) == expected


def test_locale_decides_separators():
    assert find_text("1.500 Stück", 1500, locale="de_DE") == "1.500"
    assert find_text("1.500 Stück", 1.5, locale="de_DE") is None


@given(st.lists(st.text("abcXYZé가나다", min_size=1), min_size=1), st.data())
def test_any_prefix_of_whole_words_matches(words, data):
    count = data.draw(st.integers(1, len(words)))
    assert find_text("\n".join(words), " ".join(words[:count])) == "\n".join(words[:count])


@given(st.text("0123456789.,-e 만억천원이세k$(²٣:/@"), st.integers() | st.text("0123456789.,-e만$:@"))
def test_span_is_inside_source(source, value):
    span = locate_value(value, ValidationContext(source=source))
    assert span is None or 0 <= span[0] < span[1] <= len(source)
