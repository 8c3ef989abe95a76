"""Long sources in a journal and a cache."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.table_reader import Invoice, TableReader, create_lines, format_invoice
from truecast import Extractor, ProviderError
from truecast.operations.replay import replay
from truecast.operations.review import ReviewQueue

LINES = create_lines(200)
SOURCE = format_invoice(LINES, page_length=40)


def skip_one_line(lines):
    return [line for line in lines if line != LINES[70]]


def count_checkpoints(journal):
    with closing(sqlite3.connect(journal)) as connection:
        return connection.execute("SELECT count(*) FROM checkpoints").fetchone()[0]


class InterruptedReader(TableReader):
    def create_answer(self, request, text):
        answer = super().create_answer(request, text)
        if LINES[130] in answer.get("lines", ()):
            raise ProviderError("the quota is used up", "quota")
        return answer


def test_a_resume_requests_only_the_unfinished_chunk(tmp_path):
    with pytest.raises(ProviderError, match="page 4"):
        Extractor(Invoice, InterruptedReader()).batch([SOURCE], journal=tmp_path / "journal")
    model = TableReader()
    [result] = Extractor(Invoice, model).batch([SOURCE], journal=tmp_path / "journal")
    assert result.data["lines"] == LINES
    assert len(model.texts) == 1
    assert result.usage == Extractor(Invoice, TableReader()).run(SOURCE).usage
    assert count_checkpoints(tmp_path / "journal") == 0


def test_a_reply_with_a_card_number_is_not_checkpointed(tmp_path):
    lines = [*LINES[:50], LINES[50] | {"name": "Card 4111111111111111"}, *LINES[51:]]
    with pytest.raises(ProviderError):
        Extractor(Invoice, InterruptedReader()).batch([format_invoice(lines)], journal=tmp_path / "journal")
    assert count_checkpoints(tmp_path / "journal") == 4
    assert not any(b"4111111111111111" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "error_kind"),
    [
        ({}, None),
        ({"context": 1500}, None),
        ({"select": lambda lines: [line for line in lines if line["quantity"] > 7], "scope": "filter"}, None),
        ({"select": skip_one_line}, "incomplete"),
    ],
)
def test_a_stored_outcome_is_reused_and_replayed_without_a_call(tmp_path, options, error_kind):
    model, journal = TableReader(**options), tmp_path / "journal"
    [first] = Extractor(Invoice, model).batch([SOURCE], journal=journal)
    model.texts.clear()
    [second] = Extractor(Invoice, model).batch([SOURCE], journal=journal)
    assert (first.error and first.error.kind) == (second.error and second.error.kind) == error_kind
    assert (second.value, second.candidate, model.texts) == (first.value, first.candidate, [])
    assert [row.change for row in replay(journal, Invoice)] == ["same"]


def test_the_review_draft_of_an_incomplete_row_is_the_merged_value(tmp_path):
    Extractor(Invoice, TableReader(select=skip_one_line)).batch([SOURCE], journal=tmp_path / "journal")
    with ReviewQueue(tmp_path / "journal", Invoice) as queue:
        [entry] = queue
        assert len(queue.get_draft(entry).data["lines"]) == 199


def test_a_short_list_that_was_cached_without_verification_is_a_miss(tmp_path):
    model = TableReader()
    assert (
        len(Extractor(Invoice, model, cache=tmp_path / "cache", verify="off").run(SOURCE).value.lines) == 40
    )
    extractor = Extractor(Invoice, model, cache=tmp_path / "cache")
    assert extractor.run(SOURCE).data["lines"] == LINES
    cached = extractor.run(SOURCE)
    assert (cached.data["lines"], cached.attempts) == (LINES, ())
