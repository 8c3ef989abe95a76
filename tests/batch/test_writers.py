import csv
import errno

import pytest

from tests.support.batches import Item, RowModel, make_texts, read_lines
from truecast import Extractor
from truecast.batch.readers import read_rows
from truecast.batch.writers import write_output
from truecast.core.errors import ProviderError
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal


def test_error_line_has_kind_and_issue_paths(tmp_path):
    Extractor(Item, RowModel({0: {"n": "many"}}), retries=0).batch(make_texts(1), out=tmp_path / "out.jsonl")
    [line] = read_lines(tmp_path / "out.jsonl")
    assert (line["id"], line["ok"], line["value"], line["error"]["kind"]) == (1, False, None, "invalid")
    assert [(issue["path"], issue["code"]) for issue in line["error"]["issues"]] == [("n", "type")]


def test_unicode_line_separators_do_not_split_jsonl_records(tmp_path):
    note = "한\u2028글\x85\n"
    rows = [("\ud83d", f"row 0 {note}")]
    Extractor(Item, RowModel({0: {"n": 0, "note": note}})).batch(rows, out=tmp_path / "out.jsonl")
    [line] = read_lines(tmp_path / "out.jsonl")
    assert (line["id"], line["value"]["note"]) == ("\ud83d", note)


def test_csv_output_prevents_formula_injection(tmp_path):
    value = {
        "id": 7,
        "=name": "=1+1",
        "a": " @SUM(A1)",
        "b": -5,
        "c": "-2.50",
        "d": "-2+3",
        "e": ["한글"],
        "f": "＝1",
    }
    model = RowModel({0: value, 1: "Sorry."})
    rows = [("+82", "row 0"), ("b", "row 1")]
    Extractor({"type": "object"}, model, retries=0, verify="off").batch(rows, out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    header, ok_row, failed_row = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["id", "ok", "value.id", "'=name", *"abcdef", "error", "review"]
    assert ok_row == [
        "'+82",
        "true",
        "7",
        "'=1+1",
        "' @SUM(A1)",
        "-5",
        "-2.50",
        "'-2+3",
        '["한글"]',
        "'＝1",
        "",
        "",
    ]
    assert (failed_row[1], failed_row[-2].split(":")[0]) == ("false", "no_value")


def test_failed_write_preserves_previous_output_and_mode(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    model, output_path = RowModel(), tmp_path / "out.jsonl"
    Extractor(Item, model).batch(make_texts(1), out=output_path)
    output_path.chmod(0o640)
    with monkeypatch.context() as patch, pytest.raises(BatchError, match="No space left"):
        patch.setattr("os.fsync", raise_disk_full)
        Extractor(Item, model).batch(make_texts(2), out=output_path)
    assert (len(read_lines(output_path)), list(tmp_path.glob("*partial"))) == (1, [])
    Extractor(Item, model).batch(make_texts(2), out=output_path)
    assert (len(read_lines(output_path)), model.requested_rows, output_path.stat().st_mode & 0o777) == (
        2,
        [0, 1],
        0o640,
    )


def test_unfinished_run_is_not_written(tmp_path):
    with pytest.raises(ProviderError):
        Extractor(Item, RowModel({1: ProviderError("no", "auth")})).batch(
            make_texts(2), journal=tmp_path / "j"
        )
    with Journal(tmp_path / "j") as journal, pytest.raises(BatchError, match="not finished"):
        write_output(journal, tmp_path / "out.jsonl")


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("in/a.csv", {"out": "in/../in/a.csv"}),
        ("in/a.csv", {"out": "link.csv"}),
        ("in/a.csv", {"journal": "in/a.csv"}),
        ("in/a.csv", {"out": "same.csv", "journal": "same.csv"}),
        *[("in/a.csv", {"out": name}) for name in ("out.xls", "-", "order.py", "out.jsonl.journal")],
        ("in/a.csv", {"out": "link.csv/out.jsonl", "journal": "j"}),
        ("in", {"out": "in/out.jsonl"}),
    ],
)
def test_invalid_output_path_is_rejected_before_any_call(tmp_path, monkeypatch, source, files):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("text\nrow 1\n")
    (tmp_path / "link.csv").hardlink_to("in/a.csv")
    model = RowModel()
    with pytest.raises(BatchError):
        Extractor(Item, model).batch(read_rows(source), **files)
    assert (model.requested_rows, (tmp_path / "in/a.csv").read_text()) == ([], "text\nrow 1\n")
