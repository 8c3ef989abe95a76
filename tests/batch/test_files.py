"""A batch's handling of its input and output files."""

import pytest

from tests.support.batches import Item, RowModel, make_texts, read_lines
from truecast import Extractor
from truecast.batch import BatchError, read_rows


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.tsv"])
def test_output_is_replaced_only_by_its_own_journal(tmp_path, name):
    model, output_path = RowModel(), tmp_path / name
    extractor = Extractor(Item, model)
    output_path.touch()
    for row_count in (1, 2):
        extractor.batch(make_texts(row_count), out=output_path)
    written = output_path.read_bytes()
    with pytest.raises(BatchError, match="overwrite=True"):
        extractor.batch(make_texts(3), out=output_path, journal=tmp_path / "other")
    assert (output_path.read_bytes(), model.requested_rows, (tmp_path / "other").exists()) == (
        written,
        [0, 1],
        False,
    )
    output_path.write_text("an unrelated export")
    with pytest.raises(BatchError, match="overwrite=True"):
        extractor.batch(make_texts(3), out=output_path)
    extractor.batch(make_texts(2), out=output_path, overwrite=True)
    assert output_path.read_bytes() == written


@pytest.mark.parametrize("change", ["truncate", "append", "replace", "directory"])
def test_input_change_stops_the_run_and_a_resume_reads_the_new_version(tmp_path, change):
    def write_input(numbers):
        if change != "directory":
            input_path.write_text("text\n" + "".join(f"row {n}\n" for n in numbers))
        for n in numbers if change == "directory" else ():
            input_path.mkdir(exist_ok=True)
            (input_path / f"{n:02}.txt").write_text(f"row {n}")

    def change_input(result):
        if result.value.n == 1:
            if change == "replace":
                input_path.unlink()
            write_input(range(new_row_count))

    input_path, output_path, model = tmp_path / "in.csv", tmp_path / "out.jsonl", RowModel()
    new_row_count = 5 if change == "truncate" else 12
    write_input(range(10))
    with pytest.raises(BatchError, match="changed during the run"):
        Extractor(Item, model).batch(
            read_rows(input_path), out=output_path, concurrency=1, on_result=change_input
        )
    assert not output_path.exists()
    Extractor(Item, model).batch(read_rows(input_path), out=output_path)
    assert [line["value"]["n"] for line in read_lines(output_path)] == list(range(new_row_count))
    assert model.requested_rows.count(1) == 1


def test_unreadable_row_fails_alone_until_it_is_fixed(tmp_path):
    input_path, output_path, model = tmp_path / "in.jsonl", tmp_path / "out.jsonl", RowModel()
    input_path.write_text('"row 0"\n"row 1 \\udead"\n"row 2"\n')
    for _ in range(2):
        results = Extractor(Item, model).batch(read_rows(input_path), out=output_path)
        assert results.counts == {"ok": 2, "failed": 1}
        assert "U+DEAD" in read_lines(output_path)[1]["error"]["message"]
    input_path.write_text('"row 0"\n"row 1"\n"row 2"\n')
    assert Extractor(Item, model).batch(read_rows(input_path), out=output_path).counts == {"ok": 3}
    assert model.requested_rows == [0, 2, 1]
