import itertools
import random
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, SecretStr

from truecast.core.json_value import NumberLiteral
from truecast.evaluation import Scores, matching, score_row
from truecast.fields import Money

SEOUL = timezone(timedelta(hours=9))


def count_facts(expected, predicted):
    counts = Scores([score_row(expected, predicted)]).overall
    return counts.expected, counts.predicted, counts.correct


@pytest.mark.parametrize(
    ("expected", "predicted"),
    [
        ("ACME Sdn. Bhd.", "acme sdn bhd"),
        ("서울 특별시", "서울특별시"),
        ("010-1234-5678", "01012345678"),
        ("25/12/2018", "25.12.2018"),
        ("No.5, Jalan 1/2", "NO 5 JALAN 1-2"),
        ("1,000", "1000"),
        ("−5", "-5"),
        ("ＡＢ１", "ab1"),
        (Decimal("1.10"), 1.1),
        (5, 5.0),
        (NumberLiteral("9.00"), 9),
        (Money(Decimal("5.00"), "USD"), Money(Decimal(5), "USD")),
        (datetime(2026, 1, 1, 9, tzinfo=SEOUL), datetime(2026, 1, 1, tzinfo=UTC)),
        (SecretStr("a"), SecretStr("a")),
    ],
)
def test_equal_scalars_are_one_correct_fact(expected, predicted):
    assert count_facts({"x": expected}, {"x": predicted}) == (1, 1, 1)


@pytest.mark.parametrize(
    ("expected", "predicted"),
    [
        ("1.5", "15"),
        ("RM 12.50", "RM 1250"),
        ("12,50", "1250"),
        ("1,000", "1.000"),
        (".5", "5"),
        ("-5", "5"),
        ("-$5", "$5"),
        ("A-", "A"),
        ("1/2", "12"),
        ("1/11/2020", "11/1/2020"),
        ("C++", "C"),
        ("?", "!"),
        (True, 1),
        (False, 0),
        (2**60, 2**60 + 1),
        (Money(Decimal(5), "USD"), Money(Decimal(5), "EUR")),
        (SecretStr("a"), SecretStr("b")),
    ],
)
def test_different_scalars_are_one_wrong_fact(expected, predicted):
    assert count_facts({"x": expected}, {"x": predicted}) == (1, 1, 0)


@pytest.mark.parametrize(
    ("expected", "predicted", "counts"),
    [
        ({"a": None, "b": []}, {"b": None}, (0, 0, 0)),
        ({"a": 1}, {"b": 1}, (1, 1, 0)),
        (["a", "a", "b"], ["b", "a", "b"], (3, 3, 2)),
        ({"a": [1]}, {"a": 1}, (1, 1, 0)),
        ((1, 2), (2, 1), (2, 2, 0)),
        ([{"n": "a", "q": 1}, {"n": "b", "q": 2}], [{"n": "b", "q": 1}, {"n": "a", "q": 2}], (4, 4, 2)),
        ([{"n": "a", "t": [1, 2]}, {"n": "b", "t": [3]}], [{"n": "a", "t": [2, 3]}], (5, 3, 2)),
    ],
)
def test_structures_are_aligned_before_counting(expected, predicted, counts):
    assert count_facts(expected, predicted) == counts


def test_models_use_aliases_and_skip_generated_ids():
    class Record(BaseModel):
        id: uuid.UUID = Field(default_factory=uuid.uuid4)
        full_name: str = Field(alias="fullName")

    row = score_row(Record(fullName="Kim"), Record(fullName="Lee"))
    assert [pair.path for pair in row.pairs] == [("fullName",)]


@pytest.mark.parametrize("seed", range(40))
def test_short_lists_get_the_optimal_matching(seed):
    generator = random.Random(seed)
    expected, predicted = (
        [{key: generator.randrange(3) for key in "abcd"} for _ in range(generator.randint(1, 5))]
        for _ in range(2)
    )
    shorter, longer = sorted([expected, predicted], key=len)
    optimum = max(
        sum(len(first.items() & second.items()) for first, second in zip(shorter, order, strict=False))
        for order in itertools.permutations(longer)
    )
    assert count_facts(expected, predicted)[2] == optimum


@pytest.mark.parametrize("value_count", [3, 30, 10**6])
def test_long_shuffled_lists_are_aligned_with_few_comparisons(value_count, monkeypatch):
    generator, calls, count_shared_facts = random.Random(1), Counter(), matching._count_shared_facts
    monkeypatch.setattr(
        matching, "_count_shared_facts", lambda *items: calls.update("c") or count_shared_facts(*items)
    )
    expected = [{key: generator.randrange(value_count) for key in "abcd"} for _ in range(2000)]
    predicted = [item | {generator.choice("abcd"): -1} for item in expected]
    generator.shuffle(predicted)
    assert 0.98 * 6000 <= count_facts(expected, predicted)[2] <= 6000
    assert calls.total() < 50 * 2000


def test_scores_separate_successes_from_candidates():
    expected = {"a": 1, "b": 2}
    summary = Scores(
        [
            score_row(expected, expected, {("a",): 0.9, ("b",): 0.96}),
            score_row(expected, {"a": 1, "b": 3}, {("a",): 0.6, ("b",): 0.6}),
            score_row(expected, expected, {("a",): 0.2}, error="unverified", is_low_confidence=True),
            score_row(expected, {"b": 4}, {("b",): 0.0}, error="unverified"),
            score_row(expected, None, error="no_value"),
            score_row(None, None, error="no_value"),
        ]
    ).to_dict()
    assert (summary["correct"], summary["silently_wrong"], summary["failed"]) == (2, 1, 3)
    assert summary["failed_by_kind"] == {"unverified": 2, "no_value": 1}
    assert (summary["precision"], summary["recall"], summary["f1"]) == (3 / 4, 3 / 10, 6 / 14)
    assert summary["fields"]["b"]["facts"] == {"expected": 5, "predicted": 2, "correct": 1}
    assert summary["best_answer"]["facts"] == {"expected": 10, "predicted": 7, "correct": 5}
    assert summary["best_answer"]["correct"] == 3
    assert summary["auroc"] == (4 + 2.5) / 8
    thresholds = {row.pop("min_confidence"): tuple(row.values()) for row in summary["thresholds"]}
    assert thresholds[0] == (3 / 6, 5 / 6, 1)
    assert thresholds[0.5] == (2 / 6, 3 / 4, 1)
    assert thresholds[0.9] == (1 / 6, 1, 0)
    assert thresholds[0.95] == (0, None, 0)


def test_auroc_is_none_without_a_wrong_fact():
    assert Scores([score_row([1], [1], {(0,): 0.5})]).auroc is None
