import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from benchmarks import sensitive_data
from tests.support.case_tables import parse_case_table
from truecast.redaction import find_sensitive, redact

TO_FULL_WIDTH = str.maketrans("0123456789-", "０１２３４５６７８９－")
# Issuers' published test numbers, and invented registration numbers. The last two have no check digit.
CARDS = """4111 1111 1111 1111; 5555 5555 5555 4444; 2223 0031 2200 3222; 3782 822463 10005; 3056 930902 5904
    6011 1111 1111 1117; 3566 0020 2036 0505; 6200 0000 0000 0005; 6205 5000 0000 0000 004"""
RESIDENTS = "900101 1234568; 850315 2345678; 900101 1234567; 210304 3987650"
SEPARATORS = ["", " ", "-", ".", " - ", "\u00a0", "–", "\n", "ㅡ", "―", "﹣", "+", "\u200c", "    "]
TEMPLATES = ["{}", "카드{}로 결제", "no.{}.", "x{}y", "{} 12/27", "2026-03-04 {} 123", '["{}", 5]']


@pytest.mark.parametrize("number", parse_case_table(CARDS) + parse_case_table(RESIDENTS))
def test_sensitive_numbers_are_detected_and_masked(number):
    for separator in SEPARATORS:
        for template in TEMPLATES:
            text = template.format(number.replace(" ", separator))
            full_width = text.translate(TO_FULL_WIDTH)
            for encoded in (
                text,
                full_width,
                json.dumps(text),
                json.dumps(json.dumps(full_width)),
                ascii(text),
            ):
                assert find_sensitive(encoded), encoded
                masked = redact(encoded)
                assert len(masked) == len(encoded)
                assert "*" * len(number.replace(" ", "")) in masked, encoded


def test_masking_preserves_other_text_and_json_syntax():
    assert redact("카드4111-1111-1111-1111, 수량 12") == "카드*******************, 수량 12"
    assert json.loads(redact(json.dumps("번호4111111111111111\n끝"))) == "번호****************\n끝"


@pytest.mark.parametrize(
    "text", parse_case_table("1234-5678-9012-3456; 41111111111111111227; 411111 1111111111; 991332-1234567")
)
def test_a_mistyped_number_is_masked_but_not_rejected(text):
    assert set(redact(text)) == {"*"}
    assert find_sensitive(text) is None


ORDINARY = """8801234567893; 8801011234567; 18801234567890; 4006381333931; 9780306406157; 490154203237518
    010-1234-5678; +82-10-1234-5678; 010-1234-5678 010-8765-4321; 1772582400000; 20260304153000
    2026-03-04 15:30:00.123456; 20260304-0001234; ORD-2603043000123; 123-45-67890; 110-123-456789
    550e8400-e29b-41d4-4111-111111111111; 0.4111111111111111; 주문번호 260304-3123456
    법인등록번호: 200111-1234567; e3b0c44298fc4111111111111111c8996fb92427ae41"""


@pytest.mark.parametrize("text", parse_case_table(ORDINARY))
def test_ordinary_numbers_are_not_rejected(text):
    assert find_sensitive(text) is None


@pytest.mark.parametrize(
    "text",
    parse_case_table(
        "1772582400000; 2026-03-04 15:30:00.123456; 010-1234-5678 010-8765-4321; 0.30000000000000004"
    ),
)
def test_timestamps_phone_numbers_and_floats_are_not_masked(text):
    assert redact(text) == text


def test_label_affects_only_ambiguous_numbers():
    assert find_sensitive("2603043000123") and not find_sensitive("2603043000123", "order_id")
    assert find_sensitive("주민번호 8801011234567") and find_sensitive("8801011234567", "rrn")
    assert find_sensitive("4111111111111111", "order_id") and find_sensitive("900101-1234567", "order_id")


@given(st.sampled_from(["4", "51", "94", "62"]), st.integers(0, 10**14), st.text(), st.text())
def test_any_card_is_masked_in_any_text(prefix, account, before, after):
    digits = (prefix + f"{account:015}")[:15]
    card = "-".join(re.findall("....", digits + luhn.calc_check_digit(digits)))
    masked = redact(f"{before}:{card}:{after}")
    assert masked[len(before) + 1 :][:19] == "*" * 19
    assert len(masked) == len(before) + 21 + len(after)


def test_usual_key_gives_full_detection_and_few_false_positives():
    assert all(
        rejected == masked == 100
        for _, _, rejected, masked in sensitive_data.measure_rates(sensitive_data.SENSITIVE, 200)
    )
    assert all(
        rejected <= 3 for _, _, rejected, _ in sensitive_data.measure_rates(sensitive_data.ORDINARY, 200)
    )
