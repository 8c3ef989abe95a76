import asyncio
import json
import math
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, SecretStr

from tests.support.invoices import Order
from tests.support.journals import CARD, run_batch
from truecast import Media, SchemaError
from truecast.core.messages import Reply
from truecast.evaluation import compare_extractors, read_reviewed_labels
from truecast.fields import Money
from truecast.operations.review import ReviewQueue
from truecast.storage.errors import BatchError

REPLIES = {
    "3 to Daegu": {"city": "Daegu", "qty": 3},
    "5 to Busan, not 7": {"city": "Busan", "qty": 7},
    "500 to Ulsan, or 50": {"city": "Ulsan", "qty": 500},
}
ROWS = [
    ("3 to Daegu", Order(city="daegu", qty=3)),
    ("second", "5 to Busan, not 7", {"city": "Busan", "qty": "5"}),
    {"id": "third", "text": "500 to Ulsan, or 50", "expected": {"city": "Ulsan", "qty": 50}},
]


def test_evaluation_reports_outcomes_usage_and_worst_examples(create_extractor):
    extractor = create_extractor(REPLIES)
    summary = json.loads(json.dumps(extractor.evaluate([*ROWS, ROWS[0]]).to_dict()))
    assert (summary["correct"], summary["silently_wrong"], summary["failed_by_kind"]) == (
        2,
        1,
        {"invalid": 1},
    )
    assert (summary["precision"], summary["recall"]) == (5 / 6, 5 / 8)
    assert (summary["usage"]["calls"], summary["usage"]["cost"]) == (len(extractor.model.requests), None)
    assert [example["id"] for example in summary["worst"]] == ["second", "third"]
    [difference] = summary["worst"][0]["differences"]
    assert (difference["path"], difference["expected"], difference["predicted"]) == ("qty", 5, 7)
    assert (difference["evidence"]["text"], difference["evidence"]["start"]) == ("7", 16)


def test_async_evaluation_equals_sync(create_extractor):
    extractor = create_extractor(REPLIES)
    assert asyncio.run(extractor.aevaluate(ROWS)).to_dict() == extractor.evaluate(ROWS).to_dict()


def test_labels_get_the_coercion_and_validators_of_the_schema_once(create_extractor):
    class Payment(BaseModel):
        day: date
        fee: Decimal
        total: Money
        count: Annotated[int, AfterValidator(lambda count: count * 2)]

    source = "2 items on 2026-03-05, fee 1.5, total 12 USD"
    reply = {"day": "2026-03-05", "fee": "1.5", "total": "12 USD", "count": 2}
    labels = [
        {"day": "March 5, 2026", "fee": Decimal("1.50"), "total": "USD 12.00", "count": 2},
        {"day": date(2026, 3, 5), "fee": 1.5, "total": Money(Decimal(12), "USD"), "count": 2},
        Payment(**reply),
    ]
    evaluation = create_extractor({source: reply}, Payment).evaluate((source, label) for label in labels)
    assert evaluation.outcomes == {"correct": 3} and evaluation.overall.expected == 12


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a", "x", {"city": "Jeju", "qty": 0}), r"row 4 \(id a\): qty"),
        (("x", {"city": "Jeju", "qty": 1, "remark": "x"}), "row 4: .*remark"),
        (("x", {"city": object()}), "row 4: .*not JSON data"),
        ((" ", None), "row 4: the source is empty"),
        ((Media(b"", "image/png"), None), "row 4: the source must be one text"),
    ],
)
def test_invalid_label_is_rejected_before_any_call(create_extractor, row, message):
    extractor = create_extractor(REPLIES)
    with pytest.raises(BatchError, match=message):
        extractor.evaluate([*ROWS, row])
    assert extractor.model.requests == []


def test_invalid_arguments_name_the_cause(create_extractor):
    extractor = create_extractor(REPLIES)
    for rows, error_type, message in [
        ("labels.jsonl", TypeError, "read_labels"),
        (["ab"], TypeError, "row 1 is not"),
        ([], BatchError, "no labelled rows"),
    ]:
        with pytest.raises(error_type, match=message):
            extractor.evaluate(rows)
    with pytest.raises(SchemaError, match="unknown option 'out'"):
        extractor.evaluate(ROWS, out="out.jsonl")


def test_journal_rescores_without_calls(create_extractor, tmp_path):
    journal = tmp_path / "evaluation.journal"
    first = create_extractor(REPLIES, name="openai:gpt-5-mini").evaluate(ROWS, journal=journal)
    offline = create_extractor({}, name="openai:gpt-5-mini")
    assert first.usage.cost > 0 and offline.evaluate(ROWS, journal=journal).to_dict() == first.to_dict()
    relabelled = [("5 to Busan, not 7", {"city": "Busan", "qty": 7})]
    assert offline.evaluate(relabelled, journal=journal).outcomes == {"correct": 1}


def test_candidates_and_token_confidences_are_scored_and_survive_the_journal(create_extractor, tmp_path):
    def create_reply(qty, probability):
        tokens = ('{"city": "Jeju", "qty": ', 0.0), (str(qty), math.log(probability)), ("}", 0.0)
        return Reply("".join(text for text, _ in tokens), "complete", token_logprobs=tokens)

    replies = {
        "1 to Jeju": create_reply(1, 0.97),
        "1 to Jeju, not 2": create_reply(2, 0.75),
        "Jeju needs 1": create_reply(1, 0.6),
        "Jeju: 1 box": create_reply(9, 0.99),
    }
    rows, journal = [(text, Order(city="Jeju", qty=1)) for text in replies], tmp_path / "evaluation.journal"
    summary = create_extractor(replies, min_confidence=0.7).evaluate(rows, journal=journal).to_dict()
    assert (summary["silently_wrong"], summary["failed_by_kind"]) == (1, {"unverified": 2})
    assert (summary["recall"], summary["best_answer"]["recall"]) == (3 / 8, 6 / 8)
    assert summary["auroc"] == 11 / 12
    assert create_extractor({}, min_confidence=0.7).evaluate(rows, journal=journal).to_dict() == summary
    for row in summary["thresholds"]:
        offline = create_extractor({}, min_confidence=row["min_confidence"]).evaluate(rows, journal=journal)
        assert row["coverage"] == 1 - offline.outcomes["failed"] / 4
        assert (row["precision"], row["silently_wrong"]) == (
            offline.overall.precision,
            offline.outcomes["silently_wrong"],
        )


def test_configurations_share_neither_journal_results_nor_cache(create_extractor, tmp_path):
    cache = tmp_path / "cache.db"
    extractors = {
        f"retries={count}": create_extractor(REPLIES, retries=count, cache=cache) for count in (0, 1)
    }
    extractors["retries=0"].extract("3 to Daegu")
    comparison = compare_extractors(extractors, ROWS, journal=tmp_path / "evaluation.journal")
    assert [evaluation.calls for evaluation in comparison.values()] == [3, 4]


def test_models_with_one_identity_are_scored_separately(create_extractor, tmp_path):
    extractors = {qty: create_extractor({"3 or 4 to Jeju": {"city": "Jeju", "qty": qty}}) for qty in "34"}
    rows = [("3 or 4 to Jeju", Order(city="Jeju", qty=3))]
    comparison = compare_extractors(extractors, rows, journal=tmp_path / "evaluation.journal")
    assert [evaluation.overall.f1 for evaluation in comparison.values()] == [1, 0.5]


def test_reviewed_rows_are_labels_and_their_journal_is_protected(create_extractor, tmp_path):
    run_batch(tmp_path / "out.jsonl", Order, [(text[:3], text, reply) for text, reply in REPLIES.items()])
    journal = tmp_path / "out.jsonl.journal"
    with pytest.raises(BatchError, match="no corrected row"):
        read_reviewed_labels(journal)
    with ReviewQueue(journal, Order) as queue:
        queue.correct(next(iter(queue)), {"city": "Ulsan", "qty": 50})
    labels = read_reviewed_labels(journal)
    assert labels == [("500", "500 to Ulsan, or 50", {"city": "Ulsan", "qty": 50})]
    assert create_extractor(REPLIES).evaluate(labels).failures == {"invalid": 1}
    with pytest.raises(BatchError, match="journal of a batch"):
        create_extractor(REPLIES).evaluate(labels, journal=journal)


def test_summary_has_no_card_number(create_extractor):
    source, number = f"card {CARD} or 4111111111111111", 4111111111111111
    extractor = create_extractor({source: {"a": CARD, "b": number, CARD: "card"}}, {"type": "object"})
    text = json.dumps(extractor.evaluate([(number, source, {"a": number, "b": CARD})]).to_dict())
    assert '"differences": [{' in text and "4111" not in text


def test_summary_has_no_secret(create_extractor):
    class Login(BaseModel):
        password: SecretStr

    source = "hunter2, formerly hunter1"
    evaluation = create_extractor({source: {"password": "hunter1"}}, Login).evaluate(
        [(source, {"password": "hunter2"})]
    )
    assert evaluation.outcomes == {"silently_wrong": 1} and "hunter" not in json.dumps(evaluation.to_dict())
