"""Documents, media, chats and reference dates as the rows of a batch."""

import json
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from pydantic import BaseModel

from tests.support.batches import Item, RowModel
from tests.support.documents import (
    create_docx,
    create_email,
    create_html,
    create_image,
    create_pdf,
    draw_scan,
)
from truecast import Document, Extractor, Media, load_document
from truecast.batch import BatchError, read_rows
from truecast.fields import RelativeDate
from truecast.integrations.ray import _ExtractionActor
from truecast.operations.replay import replay
from truecast.testing import ScriptedModel


class Delivery(BaseModel):
    due: RelativeDate


def get_due_dates(rows, **options):
    results = Extractor(Delivery, ScriptedModel({"due": "tomorrow"}, repeat=True)).batch(rows, **options)
    return [result.value.due.isoformat() if result.ok else result.error.message for result in results]


def test_unreadable_file_fails_its_own_row_and_a_resume_makes_no_call(tmp_path):
    files = {
        "1.pdf": create_pdf("row 1"),
        "2.docx": create_docx([["row 2"]]),
        "3.pdf": create_pdf("row 3", encrypt="secret"),
        "4.html": create_html([["row 4"]]),
        "5.eml": bytes(create_email("row 5", [("scan.pdf", create_pdf(draw_scan))])),
        "6.md": b"row 6\r\n",
    }
    (directory := tmp_path / "in").mkdir()
    for name, content in files.items():
        (directory / name).write_bytes(content)
    extractor = Extractor(Item, model := RowModel())
    for _ in range(2):
        results = extractor.batch(read_rows(directory), journal=tmp_path / "journal")
        assert [result.value and result.value.n for result in results] == [1, 2, None, 4, 5, 6]
        assert "3.pdf: it is encrypted" in results[2].error.message
    assert sorted(model.requested_rows) == [1, 2, 4, 5, 6]
    assert dict(read_rows(directory))["6.md"] == "row 6"


def test_rows_take_every_form_of_source(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(create_pdf("row 1"))
    chat = [{"role": "user", "content": "row 3"}, {"role": "assistant", "content": "Noted."}]
    rows = [
        path,
        ("b", load_document(create_pdf("row 2"))),
        chat,
        ["row 4", Media(b"PNG", "image/png")],
        ["e", "row 5"],
    ]
    results = Extractor(Item, RowModel()).batch([*rows, tmp_path / "missing.pdf", [{"role": "tool"}]])
    assert [(result.id, result.value.n) for result in results[:5]] == [
        (1, 1),
        ("b", 2),
        (3, 3),
        (4, 4),
        ("e", 5),
    ]
    assert "missing.pdf: No such file" in results[5].error.message
    assert "a chat message needs" in results[6].error.message


def test_different_images_have_different_results_which_replay_keeps(tmp_path):
    extractor = Extractor(Item, ScriptedModel({"n": 1}, {"n": 2}))
    rows = [Media(create_image(size), "image/png") for size in (1, 2)]
    results = extractor.batch(rows, journal=tmp_path / "journal", concurrency=1)
    assert [result.value.n for result in results] == [1, 2]
    assert [row.after.value.n for row in replay(tmp_path / "journal", Item)] == [1, 2]


def test_ray_stage_loads_a_column_of_bytes():
    table = pyarrow.table(
        {"bytes": [create_pdf("row 1"), create_pdf("row 2")[:99], create_docx([["row 3"]])]}
    )
    rows = _ExtractionActor(Extractor(Item, RowModel()), "bytes", "", {})(table).to_pylist()
    assert [row["value"] and json.loads(row["value"])["n"] for row in rows] == [1, None, 3]
    assert "truncated" in rows[1]["error"]


def test_each_row_has_its_own_reference_date_unless_today_is_set():
    rows = [
        load_document(bytes(create_email("Due tomorrow"))),
        *(Document("Due tomorrow", date(2026, 5, day)) for day in (1, 7)),
    ]
    assert get_due_dates(rows) == ["2026-03-04", "2026-05-02", "2026-05-08"]
    assert get_due_dates(rows, today=date(2027, 1, 1)) == ["2027-01-02"] * 3


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
def test_reference_date_comes_from_a_column(tmp_path, suffix):
    path, record = tmp_path / f"in{suffix}", {"Sent At": datetime(2026, 3, 3, 23, 30), "text": "Due tomorrow"}
    if suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), path)
    elif suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        workbook.active.append(list(record))
        workbook.active.append(list(record.values()))
        workbook.save(path)
    else:
        table = "Sent At,text\n3/3/2026 11:30 PM,Due tomorrow"
        path.write_text(table if suffix == ".csv" else json.dumps(record, default=str))
    assert get_due_dates(read_rows(path, today_column="sent_at")) == ["2026-03-04"]
    with pytest.raises(BatchError, match="sent_on"):
        get_due_dates(read_rows(path, today_column="sent_on"))


@pytest.mark.parametrize("cell", ["03/04/2026", "", "yesterday"])
def test_unusable_reference_date_fails_its_row(tmp_path, cell):
    path = Path(tmp_path, "in.csv")
    path.write_text(f"sent,text\n2026년 3월 3일,Due tomorrow\n{cell},Due tomorrow\n", "utf-8")
    first, second = get_due_dates(read_rows(path, today_column="sent"))
    assert first == "2026-03-04"
    assert "row 2, column 'sent': " in second
