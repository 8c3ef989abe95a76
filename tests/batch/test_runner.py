import asyncio
import pickle
import sqlite3
import threading
from datetime import date
from decimal import Decimal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, field_validator

from tests.support.batches import Item, RowModel, make_texts, read_lines
from tests.support.clocks import ManualClock
from truecast import Extractor, Parser
from truecast.batch.writers import write_output
from truecast.core.errors import ProviderError, SchemaError
from truecast.extraction.budget import Budget
from truecast.fields import RelativeDate
from truecast.runtime.clock import use_clock
from truecast.storage.errors import BatchError, BatchStopped
from truecast.storage.journal import Journal

INVALID_REPLY = {"n": "many"}


def build_extractor(model, schema=Item, **options):
    return Extractor(schema, model, retries=0, budget=Budget(calls=1), **options)


def test_results_are_typed_and_in_input_order_when_rows_finish_in_reverse():
    finished = []

    class ReversingModel(RowModel):
        async def acomplete(self, request):
            while len(finished) < 4 - self.parse_row_number(request):
                await asyncio.sleep(0)
            return self.complete(request)

    results = build_extractor(ReversingModel({2: INVALID_REPLY})).batch(
        iter(make_texts(5)), on_result=lambda result: finished.append(result.id)
    )
    assert finished == [5, 4, 3, 2, 1]
    assert [result.id for result in results] == [1, 2, 3, 4, 5]
    assert [result.value for result in results] == [Item(n=0), Item(n=1), None, Item(n=3), Item(n=4)]
    assert results[2].error.issues[0].path == ("n",)
    assert (results[-1].id, [r.id for r in results[1:3]], results.counts) == (
        5,
        [2, 3],
        {"ok": 4, "failed": 1},
    )
    for index in (5, -6):
        with pytest.raises(IndexError):
            results[index]


def test_output_is_written_when_results_are_ignored(tmp_path):
    build_extractor(RowModel()).batch([("a", "row 1"), (7, "row 2")], out=tmp_path / "out.jsonl")
    assert read_lines(tmp_path / "out.jsonl") == [
        {"id": "a", "ok": True, "value": {"n": 1, "note": ""}, "error": None},
        {"id": 7, "ok": True, "value": {"n": 2, "note": ""}, "error": None},
    ]


def test_sync_batch_in_running_loop_equals_async_batch():
    async def iter_rows():
        for text in make_texts(3):
            yield text

    async def run_both():
        return build_extractor(RowModel()).batch(make_texts(3)), await build_extractor(RowModel()).abatch(
            iter_rows()
        )

    first, second = asyncio.run(run_both())
    assert [r.value for r in first] == [r.value for r in second] == [Item(n=n) for n in range(3)]


def test_rows_are_read_on_the_calling_thread():
    database = sqlite3.connect(":memory:")
    assert build_extractor(RowModel()).batch(database.execute("SELECT 'k', 'row 4'"))[0].value == Item(n=4)
    database.close()


def test_rows_are_read_lazily_and_a_slow_row_blocks_no_other():
    model, finished = RowModel(delay=lambda n: 0.4 if n == 0 else 0), []

    def iter_rows():
        for n, text in enumerate(make_texts(30)):
            assert n - len(finished) <= 3
            yield text

    build_extractor(model).batch(iter_rows(), concurrency=3, on_result=finished.append)
    assert finished[-1].id == 1
    assert model.max_in_flight == 3


def test_sync_model_reaches_full_concurrency():
    barrier = threading.Barrier(40, timeout=10)

    class BlockingModel:
        def complete(self, request):
            barrier.wait()
            return RowModel().complete(request)

    assert build_extractor(BlockingModel()).batch(make_texts(40), concurrency=40).counts == {"ok": 40}


def test_empty_source_fails_without_a_call_and_duplicates_are_requested_once():
    model = RowModel()
    results = build_extractor(model).batch(
        ["row 1", " ", None, ("x", float("nan")), "row 1", "row 2", "row 1"]
    )
    assert [r.value.n if r.ok else r.error.kind for r in results] == [1, *["no_value"] * 3, 1, 2, 1]
    assert model.requested_rows == [1, 2]
    assert len(build_extractor(model).batch([])) == 0


@pytest.mark.parametrize("rows", ["orders.csv", {"a": "row 1"}, [{"text": "row 1"}], [3], [("a", "b", "c")]])
def test_invalid_rows_argument_is_rejected(rows):
    model = RowModel()
    with pytest.raises(TypeError, match="pair"):
        build_extractor(model).batch(rows)
    assert model.requested_rows == []


@pytest.mark.parametrize(
    "option", [{"concurrency": 0}, {"calls_per_minute": 0}, {"max_failure_rate": 5}, {"x": 1}]
)
def test_invalid_option_raises_schema_error(option):
    with pytest.raises(SchemaError, match=next(iter(option))):
        build_extractor(RowModel()).batch(make_texts(1), **option)


class Payment(BaseModel):
    amount: Decimal = Field(alias="Amount")
    day: date


def test_resume_returns_typed_values_without_calls(tmp_path):
    model = RowModel({0: "{Amount: 1234567.10, 'day': '2026-03-04'}", 1: INVALID_REPLY})
    rows = ["row 0: pay 1,234,567.10 on 2026-03-04", "row 1"]
    for _ in range(2):
        valid, invalid = build_extractor(model, Payment).batch(rows, journal=tmp_path / "j")
        assert (str(valid.value.amount), valid.value.day) == ("1234567.10", date(2026, 3, 4))
        assert valid.usage.total_tokens == 15
        assert invalid.error.kind == "invalid"
    assert model.requested_rows == [0, 1]


def test_moved_rows_are_reused_and_changed_rows_are_requested(tmp_path):
    model = RowModel()
    first = build_extractor(model).batch(make_texts(3), journal=tmp_path / "j")
    second = build_extractor(model).batch(["row 9", "row 2", "row 1, edited"], journal=tmp_path / "j")
    assert model.requested_rows == [0, 1, 2, 9, 1]
    assert [r.value.n for r in second] == [9, 2, 1]
    assert [r.value.n for r in first] == [0, 1, 2]


@pytest.mark.parametrize("change", ["schema", "system", "model", "context"])
def test_changed_configuration_reuses_nothing(tmp_path, change):
    class Other(BaseModel):
        n: float

    build_extractor(RowModel()).batch(make_texts(2), journal=tmp_path / "j")
    model = RowModel()
    model.name = "other" if change == "model" else model.name
    options = {
        "schema": {"schema": Other},
        "system": {"system": "Be brief."},
        "context": {"context": {"a": 1}},
    }
    build_extractor(model, **options.get(change, {})).batch(make_texts(2), journal=tmp_path / "j")
    assert model.requested_rows == [0, 1]


def build_schema(validator):
    class Checked(BaseModel):
        n: int
        _validator = field_validator("n")(validator)

    return Checked


def test_stored_values_are_revalidated(tmp_path):
    def double_unless_one(n):
        assert n != 1
        return n * 2

    model, output_path = RowModel(), tmp_path / "out.jsonl"
    build_extractor(model, build_schema(lambda n: n)).batch(make_texts(3), out=output_path)
    build_extractor(model, build_schema(double_unless_one)).batch(make_texts(3), out=output_path)
    assert [line["value"] for line in read_lines(output_path)] == [{"n": 0}, None, {"n": 4}]
    assert model.requested_rows.count(1) == 2


def test_fallback_instance_is_not_converted_twice(tmp_path):
    schema, output_path = build_schema(lambda n: n * 2), tmp_path / "out.jsonl"
    with_fallback = build_extractor(RowModel({0: INVALID_REPLY}), schema, fallbacks=[lambda *_: schema(n=2)])
    for _ in range(2):
        assert [result.value.n for result in with_fallback.batch(make_texts(2), out=output_path)] == [4, 2]
        assert [line["value"]["n"] for line in read_lines(output_path)] == [4, 2]


def test_validator_exception_propagates_and_finished_rows_are_kept(tmp_path):
    bugs, model = {5: None}, RowModel()
    schema = build_schema(lambda n: {}[n] if n in bugs else n)
    with pytest.raises(KeyError):
        build_extractor(model, schema).batch(make_texts(8), journal=tmp_path / "j", concurrency=1)
    bugs.clear()
    assert build_extractor(model, schema).batch(make_texts(8), journal=tmp_path / "j").counts == {"ok": 8}
    assert model.requested_rows == [0, 1, 2, 3, 4, 5, 5, 6, 7]


def test_outage_is_retried_at_the_end_and_on_resume_and_never_reviewed(tmp_path):
    outage = ProviderError("503")
    model, reported = RowModel({0: [outage], 1: [outage, outage], 2: INVALID_REPLY}), []
    rows = [*make_texts(4), "row 0"]
    results = build_extractor(model).batch(
        rows, journal=tmp_path / "j", concurrency=1, on_result=reported.append
    )
    assert model.requested_rows == [0, 1, 2, 3, 0, 1]
    assert results.counts == {"ok": 3, "outage": 1, "failed": 1}
    assert sorted(result.id for result in reported) == [1, 2, 3, 4, 5]
    with Journal(tmp_path / "j") as journal:
        assert [entry.id for entry in journal.iter_entries("failed")] == [3]
    assert build_extractor(model).batch(rows, journal=tmp_path / "j").counts == {"ok": 4, "failed": 1}
    assert model.requested_rows[6:] == [1]


@pytest.mark.parametrize("kind", ["auth", "quota", "setup"])
def test_fatal_error_stops_the_run_and_keeps_the_old_output(tmp_path, kind):
    output_path = tmp_path / "out.jsonl"
    output_path.write_text("valid")
    model = RowModel({2: [ProviderError("no", kind)]})
    with pytest.raises(ProviderError) as caught:
        build_extractor(model).batch(make_texts(50), out=output_path, concurrency=1, overwrite=True)
    assert (caught.value.kind, model.requested_rows, output_path.read_text()) == (kind, [0, 1, 2], "valid")
    assert build_extractor(model).batch(make_texts(50), out=output_path, overwrite=True).counts == {"ok": 50}
    assert len(model.requested_rows) == 51


def test_high_failure_rate_stops_the_run_unless_overridden(tmp_path):
    model = RowModel(dict.fromkeys(range(100), INVALID_REPLY))
    with pytest.raises(BatchStopped, match="max_failure_rate=1") as caught:
        build_extractor(model).batch(make_texts(100), journal=tmp_path / "j")
    assert 20 <= len(model.requested_rows) == len(caught.value.finished) <= 28
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    build_extractor(model).batch(make_texts(100), journal=tmp_path / "j", max_failure_rate=1)
    assert sorted(model.requested_rows) == list(range(100))
    model.replies_by_row = {}
    assert build_extractor(model).batch(
        make_texts(100), journal=tmp_path / "j", retry_failed=True
    ).counts == {"ok": 100}


def test_sustained_outage_stops_a_run_that_began_without_errors():
    model = RowModel(dict.fromkeys(range(100, 400), ProviderError("503")))
    with pytest.raises(BatchStopped, match="provider is available") as caught:
        build_extractor(model).batch(make_texts(400))
    assert caught.value.outage
    assert len(model.requested_rows) < 160


def test_rows_with_a_permanent_outage_do_not_block_a_resume(tmp_path):
    model = RowModel(dict.fromkeys(range(0, 100, 2), ProviderError("500")))
    for count in 100, 110:
        results = build_extractor(model).batch(make_texts(count), journal=tmp_path / "j")
    assert results.counts == {"ok": 60, "outage": 50}


def test_failed_source_is_retried_once_for_all_its_rows(tmp_path):
    model, rows = RowModel({0: INVALID_REPLY}), ["row 0", "row 1", "row 2", "row 0"]
    build_extractor(model).batch(["row 0"], journal=tmp_path / "j")
    build_extractor(model).batch(rows, journal=tmp_path / "j", retry_failed=True, concurrency=1)
    assert model.requested_rows == [0, 0, 1, 2]


def test_failure_rate_below_the_limit_does_not_stop_the_run():
    model = RowModel(dict.fromkeys(range(0, 100, 2), INVALID_REPLY))
    assert build_extractor(model).batch(make_texts(100)).counts == {"ok": 50, "failed": 50}


def test_second_run_on_a_locked_journal_is_rejected(tmp_path):
    def start_second_run(_):
        with pytest.raises(BatchError, match="another run is using"):
            build_extractor(RowModel()).batch(make_texts(5), journal=tmp_path / "j")

    assert build_extractor(RowModel()).batch(
        make_texts(1), journal=tmp_path / "j", on_result=start_second_run
    ).counts == {"ok": 1}


def test_reference_date_is_kept_after_midnight(tmp_path):
    class Due(BaseModel):
        day: RelativeDate

    def run_on(day, row_count, **options):
        rows = [f"{text} is due tomorrow" for text in make_texts(row_count)]
        with use_clock(ManualClock(date(2026, 3, day))):
            results = build_extractor(model, Due).batch(
                rows, journal=tmp_path / "j", concurrency=1, **options
            )
        return [result.value.day.day for result in results]

    tomorrow = {"day": "tomorrow"}
    model = RowModel(dict.fromkeys(range(4), tomorrow) | {1: [ProviderError("no", "quota"), *[tomorrow] * 2]})
    with pytest.raises(ProviderError):
        run_on(1, 3)
    assert run_on(2, 3) == [2, 2, 2]
    assert run_on(10, 4) == [2, 2, 2, 11]
    assert model.requested_rows == [0, 1, 1, 2, 3]
    assert run_on(10, 2, today=date(2026, 3, 20)) == [21, 21]


def test_reviews_are_kept_on_resume(tmp_path):
    model, output_path = RowModel({0: INVALID_REPLY, 1: INVALID_REPLY}), tmp_path / "out.jsonl"
    build_extractor(model).batch(make_texts(3), out=output_path)
    with Journal(tmp_path / "out.jsonl.journal") as journal:
        first, second = journal.iter_entries("failed")
        journal.save_review(first.key, Parser(Item).read('{"n": 40}'))
        journal.save_review(second.key, None, "spam")
        write_output(journal)
    merged = read_lines(output_path)
    assert [(line["ok"], line.get("review", {}).get("verdict")) for line in merged] == [
        (True, "corrected"),
        (False, "rejected"),
        (True, None),
    ]
    corrected, rejected, _ = build_extractor(model).batch(make_texts(3), out=output_path, retry_failed=True)
    assert (corrected.value, rejected.ok, rejected.review.note) == (Item(n=40), False, "spam")
    assert read_lines(output_path) == merged
    assert model.requested_rows == [0, 1, 2]


def test_progress_shows_rate_failures_tokens_and_remaining_time(capsys):
    build_extractor(RowModel({1: INVALID_REPLY})).batch(make_texts(4), progress=True)
    captured = capsys.readouterr()
    assert captured.out == ""
    assert all(part in captured.err for part in ("4/4", "row", "1 failed", "60 tokens", "0:00:00 left"))


def test_default_uuid_is_kept_in_the_output(tmp_path):
    class Tagged(Item):
        tag: UUID = Field(default_factory=uuid4)

    output_path = tmp_path / "out.jsonl"
    Extractor(Tagged, RowModel()).batch(make_texts(1), out=output_path)
    [first] = read_lines(output_path)
    Extractor(Tagged, RowModel()).batch(make_texts(2), out=output_path)
    assert read_lines(output_path)[0] == first
