"""Loops are stopped early, and repetitions that the source explains are not."""

import re

import pytest

from truecast.models.local.loop_detection import LoopDetector

SCHEMA_TEXT = 'item qty "positive"'
RECEIPT = "TOTAL 10.00\nCASH 100.00\npen 1\n" + "THANK YOU 2019\n" * 40


def count_tokens_until_loop(reply, source):
    """Return None if no loop is detected. As in the default model, each digit is one token."""
    detector = LoopDetector(source, SCHEMA_TEXT)
    tokens = re.findall(r" ?[A-Za-z]+|.", reply)
    return next((count for count, token in enumerate(tokens, 1) if detector.add_token(token)), None)


@pytest.mark.parametrize(
    ("reply", "max_token_count"),
    [
        ('{"total": 1' + "0" * 500, 30),
        ('{"total": 0.' + "3" * 500, 30),
        ('{"total": 31415926535897932384}', 30),
        ('{"item": "' + "pen and " * 500, 36),
        ('{"item": "' + "가나" * 500, 36),
        ('{"item": [' + '"pen", ' * 500, 36),
        ('{"qty": [' + "1, " * 500, 36),
        ("[" + '{"item": "pen", "qty": 1}, ' * 500, 90),
        ("{" + " " * 500, 30),
    ],
)
def test_loop_is_detected_early(reply, max_token_count):
    assert count_tokens_until_loop(reply, RECEIPT) <= max_token_count


@pytest.mark.parametrize(
    ("reply", "source"),
    [
        ('{"id": 1' + "0" * 40 + "}", "id 1" + "0" * 40),
        ('{"item": "31415926535897932384626"}', "3141 5926 5358 9793 2384 626"),
        ('{"item": "' + "-" * 60 + '"}', "-" * 60),
        ("[" + "7, " * 30 + "7]", "7 " * 31),
        ("[" + '"사과", ' * 20 + '"배"]', "사과를 " * 20 + "배"),
        ("[" + "true, " * 30 + "false]", "It passed.\n" * 31),
        ("[" + '"positive", ' * 30 + "null]", "Say if each is positive.\n" + "Great!\n" * 30),
        ("[" + '{"item": "pen", "unit": "USD"}, ' * 9 + "null]", "In USD:\n" + "pen\n" * 9),
        (str(list(range(200))), "0 to 199"),
    ],
)
def test_repetition_explained_by_source_is_not_a_loop(reply, source):
    assert count_tokens_until_loop(reply, source) is None


def test_loop_is_detected_once_source_is_exhausted():
    assert 90 <= count_tokens_until_loop("[" + "7, " * 500, "7 " * 30) <= 96
