"""A stored value passes the same stages as a fresh one, whichever store it comes from."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count
from typing import Annotated, TypedDict
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, ConfigDict, Field, RootModel, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from tests.support.batches import Item, RowModel, make_texts, read_lines
from truecast import Extractor, fields
from truecast.operations.review import ReviewQueue
from truecast.storage.journal import Journal
from truecast.testing import ScriptedModel


@pytest.fixture(params=["cache", "async cache", "cache in a batch", "journal"])
def run_with_store(request, tmp_path):
    """Extract from one source with a new extractor, on a store that all calls share."""

    def run_with_store(schema, model, source="row 7", **options):
        if request.param == "journal":
            return Extractor(schema, model, retries=0, **options).batch([source], journal=tmp_path / "j")[0]
        extractor = Extractor(schema, model, retries=0, cache=tmp_path / "j", **options)
        if request.param == "cache in a batch":
            return extractor.batch([source])[0]
        return extractor.run(source) if request.param == "cache" else asyncio.run(extractor.arun(source))

    return run_with_store


def test_stored_value_must_pass_the_checks(run_with_store):
    async def check_not_blocked(item):
        return "is blocked" if item.n in blocked else None

    blocked, model = set(), RowModel()
    for _ in range(2):
        assert run_with_store(Item, model, checks=[check_not_blocked]).value == Item(n=7)
    assert model.requested_rows == [7]
    blocked.add(7)
    [issue] = run_with_store(Item, model, checks=[check_not_blocked]).error.issues
    assert issue.message == "is blocked"


def test_stored_value_must_pass_verification(run_with_store, tmp_path):
    class Shipment(BaseModel):
        city: Annotated[str, fields.Grounded()]

    model = ScriptedModel({"city": "Busan"}, repeat=True)
    run_with_store(Shipment, model, "ship to Busan")
    assert run_with_store(Shipment, model, "ship to Busan").spans == {("city",): (8, 13)}
    with Journal(tmp_path / "j") as journal:
        journal._database.commit_statements(
            ("UPDATE results SET record = replace(record, 'Busan', 'Jeju')", [])
        )
    assert run_with_store(Shipment, model, "ship to Busan").value.city == "Busan"
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("schema", "reply", "options", "expected"),
    [
        (str, '"null"', {}, "null"),
        (str, '"{\\"a\\": 1}"', {}, '{"a": 1}'),
        (list[str], '["a\\tb", "C:\\\\new"]', {}, ["a\tb", "C:\\new"]),
        (list[Decimal], '["1,500"]', {"locale": "de"}, [Decimal("1.500")]),
        (list[Decimal], "[1.500]", {"locale": "de"}, [Decimal("1.500")]),
        (list[date], '["03/04/2026"]', {"day_first": True}, [date(2026, 4, 3)]),
        (dict[int, float], '{"1": 2}', {"strict": True}, {1: 2.0}),
    ],
)
def test_stored_json_is_not_reinterpreted(run_with_store, schema, reply, options, expected):
    model = ScriptedModel(reply)
    assert [run_with_store(schema, model, verify="off", **options).value for _ in range(2)] == [expected] * 2


class Audit(BaseModel):
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Line(BaseModel):
    model_config = ConfigDict(frozen=True)
    n: int
    line_id: SkipJsonSchema[UUID] = Field(default_factory=uuid4, serialization_alias="lineId")


class Invoice(BaseModel):
    lines: tuple[Line, ...]
    audit: Audit = Field(default_factory=Audit)
    reference: str = ""

    @model_validator(mode="after")
    def derive_reference(self):
        self.reference = f"INV-{self.lines[0].line_id}"
        return self


@dataclass(frozen=True, slots=True)
class Ticket:
    n: int
    ticket_id: UUID = field(default_factory=uuid4)


class Event(TypedDict):
    n: int
    event_id: Annotated[UUID, Field(default_factory=uuid4)]


@pytest.mark.parametrize(
    ("schema", "reply"),
    [
        (Invoice, {"lines": [{"n": 1}, {"n": 2}]}),
        (dict[int, Ticket], {"4": {"n": 1}}),
        (RootModel[list[Line]], [{"n": 1}]),
        (Event, {"n": 1}),
    ],
)
def test_generated_values_stay_as_first_stored(run_with_store, schema, reply):
    model = ScriptedModel(reply)
    first, second, third = (run_with_store(schema, model, "rows 1, 2 and 4") for _ in range(3))
    assert first.unwrap() == second.value == third.value
    assert first.sha256 == third.sha256


def test_generated_default_is_kept_when_a_validator_changes_another_field(run_with_store):
    class Stock(BaseModel):
        n: int
        counted_on: date = Field(default_factory=lambda: date(2026, 5, run_number))
        scale_n = field_validator("n")(lambda n: n * run_number)

    model, values = RowModel(), []
    for run_number in (1, 2):  # noqa: B007
        values.append(run_with_store(Stock, model).data)
    assert values == [{"n": 7, "counted_on": "2026-05-01"}, {"n": 14, "counted_on": "2026-05-01"}]


def build_scaled_schema(factor):
    class Scaled(BaseModel):
        n: int
        tag: UUID = Field(default_factory=uuid4)
        scale_n = field_validator("n")(lambda n: n * factor)

    return Scaled


def correct_first_failure(output_path, schema, value):
    with ReviewQueue(output_path, schema) as queue:
        return queue.correct(next(iter(queue)), value)


def test_correction_follows_changed_validators_and_checks(tmp_path):
    def run_batch(factor):
        extractor = Extractor(build_scaled_schema(factor), model, retries=0, checks=[check_below_1000])
        return extractor, extractor.batch(make_texts(1), out=output_path)

    def check_below_1000(value):
        return value.n < 1000

    model, output_path = RowModel({0: {"n": "many"}}), tmp_path / "out.jsonl"
    tag = correct_first_failure(output_path, run_batch(1)[0], {"n": 3}).data["tag"]
    for factor in (10, 100):
        [result] = run_batch(factor)[1]
        assert result.data == read_lines(output_path)[0]["value"] == {"n": 3 * factor, "tag": tag}
    results = run_batch(1000)[1]
    assert (results.counts, results[0].review, model.requested_rows) == ({"failed": 1}, None, [0])
    assert read_lines(output_path)[0]["ok"] is False


def test_review_saved_during_a_run_is_in_its_results(tmp_path):
    def review_first_row(result):
        if result.id == 2:
            correct_first_failure(output_path, Item, {"n": 5})

    output_path, extractor = tmp_path / "out.jsonl", Extractor(Item, RowModel({0: "null"}), retries=0)
    results = extractor.batch(make_texts(2), out=output_path, concurrency=1, on_result=review_first_row)
    assert results.counts == {"corrected": 1, "ok": 1}
    assert [result.data for result in results] == [line["value"] for line in read_lines(output_path)]


def test_validators_run_once_for_each_source_in_a_large_batch(tmp_path):
    class Numbered(BaseModel):
        n: int
        sequence: int = 0

        @model_validator(mode="after")
        def assign_sequence(self):
            self.sequence = next(sequence)
            return self

    sequence, output_path = count(), tmp_path / "out.jsonl"
    rows = [*make_texts(1030), "row 3", "row 1020"]
    results = Extractor(Numbered, RowModel({1025: "null"}), retries=0).batch(rows, out=output_path)
    assert [result.data for result in results] == [line["value"] for line in read_lines(output_path)]
    assert results.counts == {"ok": 1031, "failed": 1}
    assert (type(results[-1].value), results[1025].error.kind, next(sequence)) == (Numbered, "no_value", 1029)
