"""Decisions on successful rows, and corrections that override a rule."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated
from uuid import UUID, uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator

from tests.support.invoices import Invoice, Order, format_invoice, make_invoice, replace_line
from tests.support.journals import CARD, read_lines, run_batch
from truecast import Extractor, ProviderError, ReplyError
from truecast.fields import Grounded, NoSensitive
from truecast.operations.report import report
from truecast.operations.review import OverridableError, ReviewQueue
from truecast.storage.records import serialize_review
from truecast.testing import ScriptedModel

WRONG_TOTAL = make_invoice(3) | {"total": 3000}
TOTAL_MESSAGE = "total must equal the sum of the lines"


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def open_row(output_path):
    """Run a batch of one row, and return its queue and its entry."""
    queues = []

    def run_row(schema, source, reply, **options):
        extractor = run_batch(output_path, schema, [("a", source, reply)], retries=0, **options)
        queues.append(queue := ReviewQueue(output_path, extractor))
        return queue, queue.journal.get_entry(1)

    yield run_row
    for queue in queues:
        queue.journal.close()


def resume_without_calls(output_path, schema, source, **options):
    model = ScriptedModel()
    [result] = Extractor(schema, model, retries=0, **options).batch([("a", source)], out=output_path)
    assert not model.requests
    return result


def require_even(number):
    if number % 2:
        raise ValueError("must be even")
    return number


def test_override_is_explicit_recorded_and_typed_after_resume(output_path, open_row):
    queue, entry = open_row(Invoice, source := format_invoice(WRONG_TOTAL), WRONG_TOTAL)
    with pytest.raises(OverridableError, match=TOTAL_MESSAGE):
        queue.accept(entry)
    assert queue.journal.get_entry(1).review is None
    queue.accept(entry, "the supplier's error", override=True)
    for _ in range(2):
        result = resume_without_calls(output_path, Invoice, source)
        assert (type(result.value), result.value.lines[0].date) == (Invoice, date(2026, 3, 1))
        assert read_lines(output_path)["a"]["value"] == WRONG_TOTAL
    assert read_lines(output_path)["a"]["review"]["overrides"] == [
        {"path": "(root)", "code": "rule", "message": TOTAL_MESSAGE}
    ]
    table = queue.merge(output_path.with_suffix(".csv")).read_text("utf-8")
    assert f"corrected by a person | overrode (root): {TOTAL_MESSAGE}" in table
    assert report(output_path)["overridden"] == 1
    with pytest.raises(ValueError, match=TOTAL_MESSAGE):
        Invoice(**WRONG_TOTAL)


def test_valid_correction_records_no_override(open_row):
    queue, entry = open_row(Invoice, format_invoice(WRONG_TOTAL), WRONG_TOTAL)
    queue.correct(entry, make_invoice(3), override=True)
    assert "overrides" not in serialize_review(queue.journal.get_entry(1).review)


def test_every_failing_rule_is_listed_and_other_validators_still_run(output_path, open_row):
    class Shipment(BaseModel):
        city: Annotated[str, Grounded(), AfterValidator(str.upper)]
        counts: list[Annotated[int, AfterValidator(require_even)]]

        @model_validator(mode="after")
        def require_three_counts(self):
            if len(self.counts) != 3:
                raise AssertionError("needs three counts")
            return self

    async def check_stock(shipment):
        return "is out of stock"

    queue, entry = open_row(Shipment, "2 and 3", "What?", checks=[check_stock])
    value = {"city": "Jeju", "counts": [2, 3]}
    with pytest.raises(OverridableError) as caught:
        queue.correct(entry, value)
    assert [(issue.path, issue.code) for issue in caught.value.issues] == [
        (("counts", 1), "rule"),
        (("city",), "ungrounded"),
        ((), "rule"),
        ((), "rule"),
    ]
    queue.correct(entry, value, override=True)
    result = resume_without_calls(output_path, Shipment, "2 and 3", checks=[check_stock])
    assert (result.data, result.review.overrides) == (value | {"city": "JEJU"}, caught.value.issues)


def test_grounded_keyword_of_json_schema_can_be_overridden(output_path, open_row):
    schema = {"type": "object", "properties": {"city": {"type": "string", "x-truecast-grounded": True}}}
    queue, entry = open_row(schema, "to the island", "What?")
    queue.correct(entry, {"city": "Jeju"}, override=True)
    assert resume_without_calls(output_path, schema, "to the island").value == {"city": "Jeju"}


class Limited(BaseModel):
    count: Annotated[int, Field(le=100), AfterValidator(require_even)] = 2
    note: Annotated[str, NoSensitive()] = ""
    divisor: Annotated[int, AfterValidator(require_even)] = 2

    @model_validator(mode="after")
    def compute_ratio(self):
        self.count // (self.divisor - 1)
        return self


@pytest.mark.parametrize(
    ("schema", "value", "code"),
    [
        (Invoice, replace_line(WRONG_TOTAL, 0, date="soon"), "type"),
        (Invoice, WRONG_TOTAL | {"total": 1.5}, "type"),
        (Invoice, {"city": "Daegu", "lines": []}, "missing"),
        (Limited, {"count": 101}, "bound"),
        (Limited, {"note": CARD}, "sensitive"),
        (Limited, {"divisor": 1}, "rule"),
    ],
)
def test_override_does_not_bypass_the_schema(open_row, schema, value, code):
    queue, entry = open_row(schema, "x", "What?")
    with pytest.raises(ReplyError) as caught:
        queue.correct(entry, value, override=True)
    assert type(caught.value) is ReplyError and [issue.code for issue in caught.value.issues] == [code]
    assert queue.journal.get_entry(1).review is None


def test_override_does_not_cover_a_rule_that_is_added_later(output_path, open_row):
    def check_city(invoice):
        return invoice.city in open_cities or "the branch is closed"

    open_cities = ["Daegu"]
    queue, entry = open_row(Invoice, source := format_invoice(WRONG_TOTAL), WRONG_TOTAL, checks=[check_city])
    queue.accept(entry, override=True)
    open_cities.clear()
    result = resume_without_calls(output_path, Invoice, source, checks=[check_city])
    assert (result.ok, result.review) == (False, None)


def test_prompt_and_apply_can_override(output_path, run_cli):
    run_batch(output_path, Invoice, [("a", format_invoice(WRONG_TOTAL), WRONG_TOTAL)], retries=0)
    assert run_cli("review out.jsonl --apply -", '{"id": "a", "accept": true}').exit_code == 1
    assert "`override [NOTE]`" in run_cli("review out.jsonl", "accept\noverride as printed\n").stderr
    assert read_lines(output_path)["a"]["review"]["note"] == "as printed"
    decision = {"id": "a", "value": WRONG_TOTAL | {"total": 1}, "override": True}
    assert run_cli("review out.jsonl --apply -", json.dumps(decision)).exit_code == 0
    assert read_lines(output_path)["a"]["value"]["total"] == 1


def test_decisions_on_successful_and_outage_rows_survive_resume(output_path, run_cli):
    rows = [
        ("a", "3 to Daegu", {"city": "Daegu", "qty": 3}),
        ("b", "4 to Jeju", {"city": "Jeju", "qty": 4}),
        ("c", "5 to Ulsan", ProviderError("overloaded", retry_after=0)),
    ]
    run_batch(output_path, Order, rows)
    assert len(run_cli("review out.jsonl --list --all").stdout.splitlines()) == 2
    run_cli("review out.jsonl --all", "set qty 30\nreject\n")
    run_cli("review out.jsonl --apply -", '{"id": "c", "value": {"city": "Ulsan", "qty": 5}}')
    run_batch(output_path, Order, rows)
    a, b, c = read_lines(output_path).values()
    assert (a["value"]["qty"], b["value"], b["error"]["kind"], c["value"]["qty"]) == (30, None, "rejected", 5)


def test_accepting_a_successful_row_changes_nothing(open_row):
    class Price(BaseModel):
        cents: Annotated[int, AfterValidator(lambda dollars: dollars * 100)]
        weight: Decimal
        card: str
        uuid: UUID = Field(default_factory=uuid4)

    reply = f'{{"cents": 2, "weight": "1,234", "card": "{CARD}"}}'
    queue, entry = open_row(Price, f"2 dollars, 1,234 kg, {CARD}", reply, locale="de")
    assert queue.listing(entry)["draft"] == {"cents": 2, "weight": "1.234", "card": "*" * len(CARD)}
    assert queue.accept(entry).data == entry.value
    assert (entry.value["cents"], entry.value["weight"]) == (200, "1.234")


def test_draft_masks_what_the_journal_does_not_store(open_row):
    class Login(BaseModel):
        user: str
        password: SecretStr
        pin: int = Field(exclude=True)

    queue, entry = open_row(Login, "kim hunter22 4821", {"user": "kim", "password": "hunter22", "pin": 4821})
    assert queue.get_draft(entry).data == {"user": "kim", "password": "*" * 16, "pin": "*" * 16}
    with pytest.raises(ReplyError, match="holds a mask"):
        queue.accept(entry, override=True)


def test_converted_instance_of_a_fallback_is_not_a_draft(open_row):
    class Price(BaseModel):
        cents: Annotated[int, AfterValidator(lambda dollars: dollars * 100)]

    queue, entry = open_row(Price, "x", "What?", fallbacks=[lambda source, error: Price(cents=2)])
    assert entry.value == {"cents": 200}
    with pytest.raises(ReplyError, match="no draft"):
        queue.accept(entry)
