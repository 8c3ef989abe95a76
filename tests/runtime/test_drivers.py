import asyncio
import threading
from contextvars import ContextVar

import pytest

from tests.support.batches import Item, RowModel, make_texts
from truecast import Budget, Extractor, Media, Monitor, Parser, ProviderError, SchemaError
from truecast.documents.document import MAX_FILE_BYTES, MAX_SOURCE_CHARACTERS
from truecast.testing import ScriptedModel

CALLS = {
    "run": lambda extractor, sources: list(map(extractor.run, sources)),
    "arun": lambda extractor, sources: [asyncio.run(extractor.arun(source)) for source in sources],
    "batch": lambda extractor, sources: list(extractor.batch(sources, max_failure_rate=1)),
}
for_each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def build_async_recorder(received):
    async def record_argument(argument):
        await asyncio.sleep(0)
        received.append(argument)

    return record_argument


@for_each_call
def test_async_on_attempt_and_on_alarm_are_awaited(call):
    attempts, alarms = [], []
    monitor = Monitor(on_alarm=build_async_recorder(alarms))
    model = ScriptedModel("null", repeat=True)
    call(
        Extractor(Item, model, retries=0, monitor=monitor, on_attempt=build_async_recorder(attempts)),
        make_texts(20),
    )
    assert (len(attempts), [alarm.stage for alarm in alarms]) == (20, ["first_try", "final"])


def test_async_on_result_is_awaited_for_new_duplicate_and_reused_rows(tmp_path):
    results, rows = [], ["row 1", "row 1", "row 2", "row 1"]
    for _ in range(2):
        Extractor(Item, RowModel()).batch(
            rows, journal=tmp_path / "j", on_result=build_async_recorder(results)
        )
    assert sorted(result.id for result in results) == [1, 1, 2, 2, 3, 3, 4, 4]


def test_monitor_record_awaits_on_alarm():
    alarms = []
    monitor = Monitor(on_alarm=build_async_recorder(alarms))
    for _ in range(20):
        monitor.record(Parser(Item).read("null"), "Item")
    assert len(alarms) == 2


@for_each_call
def test_on_attempt_exception_is_not_handled_as_a_model_error(call):
    async def raise_outage(attempt):
        raise ProviderError("the metrics server is down")

    model = RowModel()
    with pytest.raises(ProviderError, match="metrics server"):
        call(Extractor(Item, model, on_attempt=raise_outage), ["row 1"])
    assert model.requested_rows == [1]


def test_sync_call_abandons_a_model_that_ignores_the_deadline():
    class BlockedModel:
        def complete(self, request):
            seen_request_ids.append(request_id.get())
            released.wait()

    released, request_id, seen_request_ids = threading.Event(), ContextVar("request_id"), []
    with request_id.set(7):
        result = Extractor(Item, BlockedModel(), budget=Budget(seconds=0.2)).run("row 1")
    released.set()
    assert (result.error.kind, seen_request_ids) == ("budget", [7])


@for_each_call
def test_invalid_source_fails_alone_without_a_call(call):
    model = RowModel()
    document = "row 4\n" + "A line of a long contract, as on 2,000 pages.\n" * 100_000
    sources = ["row 1", "row 2 \udc80", "row 3".ljust(MAX_SOURCE_CHARACTERS + 1, "."), document]
    first, surrogate, oversized, last = call(Extractor(Item, model), sources)
    assert (first.value.n, last.value.n, model.requested_rows) == (1, 4, [1, 4])
    assert (surrogate.error.kind, "U+DC80 at index 6" in str(surrogate.error)) == ("invalid", True)
    assert (oversized.error.kind, "limit is 10,000,000" in str(oversized.error)) == ("too_large", True)


def test_oversized_file_is_rejected_without_being_read(tmp_path):
    with (tmp_path / "scan.pdf").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert Extractor(Item, RowModel()).run(tmp_path / "scan.pdf").error.kind == "too_large"


def test_sources_that_differ_in_a_surrogate_have_distinct_keys():
    extractor, image = Extractor(Item, RowModel()), Media(b"\xff", "image/png")
    assert len({extractor.key([text, image]) for text in ("\ud83d", "\ud83e", "\\ud83d")}) == 3


@pytest.mark.parametrize(
    "create",
    [Parser, Extractor, lambda schema, **options: Extractor(schema, RowModel()).batch([], **options)],
)
def test_unknown_option_raises_schema_error(create):
    with pytest.raises(SchemaError, match="unknown option 'retires'"):
        create(Item, retires=1)
