"""The review of a row whose list was merged from several calls."""

from tests.support.table_reader import Invoice, TableReader, create_lines, format_invoice
from truecast import Extractor
from truecast.operations.review import ReviewQueue
from truecast.operations.review_drafts import is_partial_draft

LINES = create_lines(120)
SOURCE = format_invoice(LINES, page_length=40)


def accept_and_resume(journal, model, *, override=False, **options):
    """Return whether the draft was partial, and the result of a run after it was accepted."""
    extractor = Extractor(Invoice, model, retries=0, **options)
    extractor.batch([SOURCE], journal=journal)
    with ReviewQueue(journal, extractor) as queue:
        [entry] = queue
        is_partial = is_partial_draft(entry, queue.get_draft(entry))
        queue.accept(entry, override=override)
    model.texts.clear()
    [result] = extractor.batch([SOURCE], journal=journal)
    assert not model.texts
    return is_partial, result


def test_incomplete_candidate_is_accepted_as_it_is(tmp_path):
    model = TableReader(select=lambda lines: [line for line in lines if line != LINES[70]])
    is_partial, result = accept_and_resume(tmp_path / "journal", model)
    assert is_partial and result.data["lines"] == LINES[:70] + LINES[71:]


def test_override_keeps_every_merged_line(tmp_path):
    def check_total(invoice):
        return invoice.total == 1 or "the total is wrong"

    is_partial, result = accept_and_resume(
        tmp_path / "journal", TableReader(), override=True, checks=[check_total]
    )
    assert not is_partial and result.data["lines"] == LINES
