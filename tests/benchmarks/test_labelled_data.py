"""The harness of the benchmarks on labelled data, with invented rows and no real model."""

import json

import pytest

from benchmarks import labelled_accuracy, planted_values
from benchmarks.labelled.chat_server import serve_recording
from benchmarks.labelled.datasets import Dataset, list_facts, load_datasets, select_sample
from benchmarks.labelled.peer_extractors import PEER_FACTORIES, build_record
from benchmarks.labelled.recorded_model import RecordedModel
from benchmarks.labelled.recording import Recording
from truecast import ProviderError
from truecast.core.messages import Message, Reply, Request, Usage
from truecast.evaluation.labels import Label
from truecast.testing import ScriptedModel

FIELDS = {
    "city": {"type": "string", "description": "Destination city"},
    "count": {"type": ["integer", "null"], "description": "Number of boxes"},
    "is_paid": {"type": ["boolean", "null"], "description": "Whether it is paid"},
    "names": {"type": "array", "items": {"type": "string"}, "description": "Names of people"},
}
SCHEMA = {"title": "Delivery", "type": "object", "properties": FIELDS, "required": list(FIELDS)}
ROWS = [
    Label(
        0,
        "Send 3 boxes to New York for Ann. Paid.",
        dict(zip(FIELDS, ["New York", 3, True, ["Ann"]], strict=True)),
    ),
    Label(
        1, "Send two boxes to San Jose for Bo.", dict(zip(FIELDS, ["San Jose", 2, None, ["Bo"]], strict=True))
    ),
]
DATASET = Dataset("deliveries", SCHEMA, ROWS)


def create_model(*replies):
    model = ScriptedModel(*replies, repeat=True)
    model.identity = "scripted"
    return model


def test_absent_data_directory_skips_both_benchmarks(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRUECAST_TEST_DATA", str(tmp_path))
    assert load_datasets() == planted_values.run_benchmark() == labelled_accuracy.run_benchmark() == []
    assert "TRUECAST_TEST_DATA" in capsys.readouterr().err


def test_sample_alternates_sets_and_has_only_odd_rows():
    rows = [Label(index, "", {}) for index in range(20)]
    sample = select_sample([Dataset("snips_bookings", {}, rows), Dataset("sroie_receipts", {}, rows)], 5)
    assert [f"{dataset.name[:2]}{row.id}" for dataset, row in sample] == [
        "sn1",
        "sn3",
        "sr1",
        "sn5",
        "sn7",
        "sr3",
        "sn9",
    ]


def test_recorded_model_generates_only_new_requests(tmp_path):
    reply = Reply("ab", "complete", Usage(5, 2), token_logprobs=(("a", -0.5), ("b", 0.0)))
    model, messages = create_model(reply), (Message("user", ("text",)),)
    requests = [
        Request(messages, schema={"a": 1, "b": 2}, timeout=1),
        Request(messages, schema={"a": 1, "b": 2}, timeout=2),
        Request(messages, schema={"b": 2, "a": 1}),
    ]
    assert [RecordedModel(model, Recording(tmp_path)).complete(request) for request in requests] == [
        reply
    ] * 3
    assert model.requests == [requests[0], requests[2]]


def test_planted_answer_has_exactly_one_new_fact_that_the_source_lacks():
    answers = planted_values.plant_values(DATASET, ROWS[1])
    assert answers == planted_values.plant_values(DATASET, ROWS[1])
    assert {item.kind for item in answers} >= {"another row's string", "number", "boolean"}
    for item in answers:
        assert set(list_facts(item.answer)) - set(list_facts(ROWS[1].expected)) == {
            (item.field_name, item.value)
        }
        assert str(item.value) not in ROWS[1].source


@pytest.mark.parametrize(
    ("value", "expected"), [("san-jose", True), ("San Diego", False), (2, True), (1250.5, True), (250, False)]
)
def test_source_test_ignores_spelling(value, expected):
    assert planted_values.is_in_source(value, "Two boxes to SAN JOSE, $1,250.50") is expected


def test_planted_table_counts_planted_and_labelled_answers_separately():
    cells = {row[0]: row[-1] for row in planted_values.build_table([DATASET]).rows}
    assert cells["rejected: planted number"] == "2 of 2 (100.0%)"
    assert cells["rejected: labelled answers"] == "0 of 2 (0.0%)"
    assert cells["calls per labelled answer"] == 1


def test_candidate_counts_for_the_best_answer_and_not_for_successes():
    model = create_model(ROWS[0].expected, ROWS[1].expected | {"city": "Boston"})
    metrics = labelled_accuracy.compute_metrics(
        labelled_accuracy.run_truecast([(DATASET, row) for row in ROWS], model)
    )
    assert (metrics["F1, best answer"], metrics["F1, successes"]) == (f"{12 / 14:.2f}", f"{8 / 11:.2f}")
    assert (metrics["correct"], metrics["failed"], metrics["their wrong facts"]) == (1, 1, 0)
    assert metrics["calls per row"] == 1.5


def test_provider_error_is_raised_and_not_scored():
    with pytest.raises(ProviderError, match="no weights"):
        labelled_accuracy.run_truecast(
            [(DATASET, ROWS[0])], create_model(ProviderError("no weights", "setup"))
        )


def test_repetition_loop_is_recorded_and_scored_as_a_failure(tmp_path):
    model = create_model(ProviderError("repetition loop", "bad_request"))
    for _ in range(2):
        recorded = RecordedModel(model, Recording(tmp_path))
        [run] = labelled_accuracy.run_truecast([(DATASET, ROWS[0])], recorded)
        assert run.score.error == "bad_request"
    assert len(model.requests) == 1


def test_scalar_field_takes_its_first_extraction():
    extractions = [
        ("city", "A"),
        ("names", "B"),
        ("city", "C"),
        ("names", "D"),
        ("count", "3"),
        ("is_paid", "false"),
    ]
    assert build_record(SCHEMA, extractions) == {
        "city": "A",
        "names": ["B", "D"],
        "count": 3,
        "is_paid": False,
    }


@pytest.mark.parametrize("peer_name", PEER_FACTORIES)
def test_peer_sees_descriptions_and_returns_the_recorded_record(peer_name, tmp_path):
    pytest.importorskip(peer_name.lower().replace("-", "_"))
    row, requests = ROWS[1], []

    def generate_completion(request):
        requests.append(request)
        extractions = {"extractions": [{name: value} for name, value in list_facts(row.expected)]}
        message = {
            "role": "assistant",
            "content": json.dumps(extractions if peer_name == "LangExtract" else row.expected),
        }
        return {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
        }

    with serve_recording(Recording(tmp_path), generate_completion) as endpoint:
        records = [PEER_FACTORIES[peer_name](DATASET, endpoint.url)(row.source) for _ in range(2)]
    assert [list_facts(record) for record in records] == [list_facts(row.expected)] * 2
    [request] = requests
    assert (request["temperature"], request["response_format"]["type"]) == (0, "json_schema")
    assert "Destination city" in json.dumps(request["messages"])
