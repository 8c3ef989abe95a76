"""Verified and `unverified` rows in the output file, a resumed batch, the review queue and a replay."""

import pytest
from pydantic import BaseModel, field_validator

from tests.support.journals import CARD, read_lines, run_batch
from truecast import Extractor
from truecast.operations.replay import replay
from truecast.operations.review import ReviewQueue
from truecast.testing import ScriptedModel


class Shipment(BaseModel):
    city: str
    qty: int


SOURCE = "Send 3 lamps and 2 desks to Seoul."
SYSTEM = "The default city is Busan."
STATED, DERIVED, INVENTED = ({"city": "Seoul", "qty": qty} for qty in (3, 5, 40))
FROM_SYSTEM = {"city": "Busan", "qty": 3}
QUOTATION = {"qty_quote": "3 lamps and 2 desks", "qty": 5}
NO_QUOTATION = {"qty_quote": None, "qty": None}
STRICT = {"verify": "strict"}

# The replies, the extractor's options, and the expected purposes and value. None is `unverified`.
CASES = {
    "unsupported": ([INVENTED, NO_QUOTATION], {}, ["ask", "verify"], None),
    "corrected": ([INVENTED, {"qty_quote": "3 lamps", "qty": 3}], {}, ["ask", "verify"], STATED),
    "quotation": ([DERIVED, QUOTATION], {}, ["ask", "verify"], DERIVED),
    "system prompt": ([FROM_SYSTEM], {"system": SYSTEM}, ["ask"], FROM_SYSTEM),
    "system prompt and quotation": (
        [FROM_SYSTEM | {"qty": 5}, QUOTATION],
        {"system": SYSTEM},
        ["ask", "verify"],
        FROM_SYSTEM | {"qty": 5},
    ),
    "system prompt and unsupported": (
        [FROM_SYSTEM | {"qty": 40}, NO_QUOTATION],
        {"system": SYSTEM},
        ["ask", "verify"],
        None,
    ),
    "strict": ([STATED, STATED], STRICT, ["ask", "reread"], STATED),
    "strict and quotation": ([DERIVED, QUOTATION, DERIVED], STRICT, ["ask", "verify", "reread"], DERIVED),
    "strict and disputed": ([STATED, STATED | {"qty": 2}], STRICT, ["ask", "reread"], None),
    "low confidence": ([STATED, STATED], STRICT | {"min_confidence": 0.9999}, ["ask", "reread"], None),
}
EVERY_CASE = pytest.mark.parametrize(
    ("replies", "options", "purposes", "expected"), CASES.values(), ids=CASES
)


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out.jsonl"


def resume_without_calls(output_path, **options):
    model = ScriptedModel()
    [result] = Extractor(Shipment, model, **options).batch([("a", SOURCE)], out=output_path)
    assert not model.requests
    return result


@EVERY_CASE
def test_resume_keeps_outcome_without_a_call(output_path, replies, options, purposes, expected):
    run_batch(output_path, Shipment, [("a", SOURCE, *replies)], **options)
    line = read_lines(output_path)["a"]
    assert line["value"] == expected
    assert expected or line["error"]["kind"] == "unverified"
    result = resume_without_calls(output_path, **options)
    assert [attempt.purpose for attempt in result.attempts] == purposes
    assert result.data == expected
    assert expected or isinstance(result.candidate, Shipment)
    assert read_lines(output_path)["a"] == line


@EVERY_CASE
def test_replay_reports_no_change(output_path, replies, options, purposes, expected):
    run_batch(output_path, Shipment, [("a", SOURCE, *replies)], **options)
    [row] = replay(output_path, Shipment)
    assert (row.change, row.needs_call, row.after.data) == ("same", False, expected)
    assert [attempt.purpose for attempt in row.after.attempts] == purposes
    assert expected or row.after.error.issues == row.before.error.issues


@pytest.mark.parametrize("case", [name for name, (*_, expected) in CASES.items() if expected is None])
def test_reviewer_accepts_candidate_and_correction_survives_resume(output_path, case):
    replies, options, *_ = CASES[case]
    run_batch(output_path, Shipment, [("a", SOURCE, *replies)], **options)
    with ReviewQueue(output_path, Shipment) as queue:
        [entry] = queue
        draft = queue.listing(entry)["draft"]
        assert draft == replies[0]
        assert queue.correct(entry, draft).value == Shipment(**draft)
    result = resume_without_calls(output_path, **options)
    assert result.value == Shipment(**draft)
    assert read_lines(output_path)["a"]["value"] == draft


def test_replay_reads_system_prompt_value_beside_masked_number(output_path):
    class Payment(BaseModel):
        city: str
        card: str

        @field_validator("city", "card")
        @classmethod
        def keep_last_characters(cls, text):
            return text[-4:]

    run_batch(output_path, Payment, [("a", f"Card {CARD}", {"city": "Busan", "card": CARD})], system=SYSTEM)
    [row] = replay(output_path, Payment)
    assert row.before.data == {"city": "usan", "card": "1111"}
    assert (row.change, row.after.data["city"]) == ("masked", "usan")


def test_strict_cache_hit_needs_no_call(tmp_path):
    model = ScriptedModel(STATED, STATED)
    first, second = (Extractor(Shipment, model, cache=tmp_path / "c", **STRICT).run(SOURCE) for _ in range(2))
    assert (second.value, second.evidence) == (Shipment(**STATED), first.evidence)
    assert len(model.requests) == 2


def test_strict_does_not_reuse_value_that_was_read_once(tmp_path):
    model = ScriptedModel(STATED, STATED, STATED | {"qty": 2})
    assert Extractor(Shipment, model, cache=tmp_path / "c").run(SOURCE).data == STATED
    result = Extractor(Shipment, model, cache=tmp_path / "c", **STRICT).run(SOURCE)
    assert [(issue.path, issue.code) for issue in result.error.issues] == [(("qty",), "disputed")]


def test_strict_resume_reads_again_value_that_was_read_once(output_path):
    run_batch(output_path, Shipment, [("a", SOURCE, STATED)])
    model = ScriptedModel(STATED, STATED)
    [result] = Extractor(Shipment, model, **STRICT).batch([("a", SOURCE)], out=output_path)
    assert (result.data, result.attempts[-1].purpose) == (STATED, "reread")
