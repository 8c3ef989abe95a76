"""With `verify="off"`, evidence is computed on first access and equals the eager evidence."""

import pickle
from collections import Counter

import pytest
from pydantic import BaseModel

from truecast import Extractor
from truecast.batch.result_store import ResultStore
from truecast.testing import ScriptedModel
from truecast.verification.source_index import SourceIndex

SOURCE = "Ada Kim ordered these.\nlamp: 3\ndesk: two"
ANSWER = {"name": "Ada Kim", "city": "Leeds", "counts": [3, 2]}


class Order(BaseModel):
    name: str
    city: str
    counts: list[int]


def create_extractor(verify="off", reply=ANSWER, **options):
    model = ScriptedModel(reply, repeat=True)
    return Extractor(Order, model, system="The default city is Leeds.", verify=verify, **options)


@pytest.fixture
def expected_evidence():
    evidence = create_extractor("auto").run(SOURCE).evidence
    assert [own.status for own in evidence.values()] == ["quoted", "inferred", "quoted", "normalized"]
    return evidence


@pytest.fixture
def index_counter(monkeypatch, expected_evidence):
    counter, initialize = Counter(), SourceIndex.__init__

    def count_index(index, *arguments, **options):
        counter["indexes"] += 1
        initialize(index, *arguments, **options)

    monkeypatch.setattr(SourceIndex, "__init__", count_index)
    return counter


@pytest.mark.parametrize(
    "options", [{}, {"reply": repr(ANSWER)}, {"reply": "none", "fallbacks": [lambda *_: ANSWER]}]
)
def test_evidence_is_computed_once_on_first_access(options, index_counter, expected_evidence):
    result = create_extractor(**options).run(SOURCE)
    assert (result.data, index_counter.total()) == (ANSWER, 0)
    assert result.evidence == expected_evidence
    index_count = index_counter.total()
    assert (result.to_dict()["evidence"]["name"]["text"], index_counter.total()) == ("Ada Kim", index_count)


def test_pickle_has_the_evidence_and_not_the_source(expected_evidence):
    pickled = pickle.dumps(create_extractor().run(SOURCE))
    assert pickle.loads(pickled).evidence == expected_evidence
    assert b"ordered these" not in pickled


def test_journal_and_cache_do_not_compute_evidence(tmp_path, index_counter, expected_evidence):
    extractor = create_extractor(cache=tmp_path / "cache")
    results = [extractor.batch([SOURCE], out=tmp_path / "out.jsonl")[0] for _ in range(2)]
    results.append(extractor.run(SOURCE))
    assert (len(extractor.model.requests), index_counter.total()) == (1, 0)
    assert [result.evidence for result in results] == [expected_evidence] * 3


@pytest.mark.parametrize(("suffix", "is_lazy"), [("", True), ("\n\nCard 4111 1111 1111 1111", False)])
def test_result_store_writes_a_source_only_if_it_has_no_sensitive_number(
    suffix, is_lazy, index_counter, expected_evidence
):
    store, result = ResultStore(has_secrets=False, max_in_memory=0), create_extractor().run(SOURCE + suffix)
    store.add_result("key", result, None)
    loaded, _ = store.get_result("key")
    assert loaded is not result
    assert (index_counter.total() == 0, type(loaded.evidence) is not dict) == (is_lazy, is_lazy)
    assert loaded.evidence == expected_evidence
