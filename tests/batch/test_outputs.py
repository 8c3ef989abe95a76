"""Tabular outputs: their columns, types, ownership and shape after a review."""

import csv
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field

from tests.support.batches import Item, RowModel, make_texts, read_lines
from truecast import Extractor, ProviderError
from truecast.batch import BatchError
from truecast.batch.outputs.columns import Column
from truecast.fields import Money
from truecast.operations.review import ReviewQueue

SOURCE = "row 0\nAcme 2026-03-04\nPen $0.10\fInk $12.50\nTotal 12.60"
PEN, INK = {"name": "Pen", "total": "$0.10"}, {"name": "Ink", "total": "$12.50"}
REPLY = {"vendor": {"name": "Acme"}, "issued": "2026-03-04", "lines": [PEN, INK], "total": "12.60"}


class Vendor(BaseModel):
    name: str


class Line(BaseModel):
    name: str
    total: Money


class Invoice(BaseModel):
    vendor: Vendor | None
    issued: date
    lines: list[Line]
    total: Decimal
    internal: int = Field(0, exclude=True)


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.row_factory = sqlite3.Row
        return list(map(dict, connection.execute(statement)))


def read_output(path):
    match path.suffix:
        case ".db":
            return query(path, "SELECT * FROM extractions")
        case ".parquet":
            return pyarrow.parquet.read_table(path).to_pylist()
        case ".xlsx":
            header, *rows = openpyxl.load_workbook(path).active.values
            return [dict(zip(header, row, strict=True)) for row in rows]
        case ".csv":
            return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    return read_lines(path)


def write_invoices(path, **options):
    model = RowModel({0: REPLY, 1: "Sorry.", 2: REPLY | {"vendor": None, "lines": []}})
    rows = [SOURCE, SOURCE.replace("row 0", "row 1"), "row 2 2026-03-04 12.60"]
    Extractor(Invoice, model, retries=0).batch(rows, out=path, **options)
    return read_output(path)


def write_values(path, schema, *values, **options):
    model = RowModel(dict(enumerate(values)))
    Extractor(schema, model, verify="off", retries=0).batch(make_texts(len(values)), out=path, **options)
    return read_output(path)


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (".db", [1, 1, 1, "Acme", "2026-03-04", "12.60", "Ink", "12.50", "USD", None, None]),
        (
            ".parquet",
            [
                1,
                True,
                1,
                "Acme",
                date(2026, 3, 4),
                Decimal("12.60"),
                "Ink",
                Decimal("12.50"),
                "USD",
                None,
                None,
            ],
        ),
        (".xlsx", [1, True, 1, "Acme", datetime(2026, 3, 4), 12.6, "Ink", 12.5, "USD", None, None]),
        (".csv", ["1", "true", "1", "Acme", "2026-03-04", "12.60", "Ink", "12.50", "USD", "", ""]),
        (".jsonl", [1, True, 1, "Acme", "2026-03-04", "12.60", "Ink", "12.50", "USD", None, None]),
    ],
)
def test_exploded_output_has_a_row_for_each_item_and_for_each_row_without_one(tmp_path, suffix, expected):
    names = "id ok item_index vendor_name issued total name total_amount total_currency error review"
    for _ in range(2):  # The second run owns the output.
        pen, ink, failed, empty = write_invoices(tmp_path / f"out{suffix}", explode="lines")
        assert list(ink.items()) == list(zip(names.split(), expected, strict=True))
    assert pen["name"] == "Pen"
    assert failed["error"].startswith("no_value: ")
    assert (empty["total"], empty["item_index"]) == (ink["total"], ink["error"])


def test_table_without_explode_has_lists_as_json(tmp_path):
    row = write_invoices(tmp_path / "out.db")[0]
    assert list(row) == ["id", "ok", "vendor_name", "issued", "lines", "total", "error", "review"]
    assert (
        query(tmp_path / "out.db", "SELECT lines ->> '$[1].name' AS name FROM extractions")[0]["name"]
        == "Ink"
    )


def test_evidence_has_the_page_and_the_line_on_that_page(tmp_path):
    start = SOURCE.index("Ink")
    expected = {"status": "quoted", "page": 2, "line": 1, "start": start, "end": start + 3, "confidence": 0.9}
    row = write_invoices(tmp_path / "out.parquet", explode="lines", evidence=True)[1]
    assert {key: row[f"name_{key}"] for key in expected} == expected
    assert [row[f"{name}_line"] for name in ("vendor_name", "total", "total_amount")] == [2, 2, 1]
    assert write_invoices(tmp_path / "out.jsonl", evidence=True)[0]["evidence"]["lines[1].name"] == expected


@pytest.mark.parametrize("is_resumed", [False, True])
def test_output_has_evidence_without_verification(tmp_path, is_resumed):
    extractor, path = Extractor(Invoice, RowModel({0: REPLY}), verify="off"), tmp_path / "out.jsonl"
    if is_resumed:
        extractor.batch([SOURCE], out=path)
    extractor.batch([SOURCE], out=path, evidence=True)
    assert read_lines(path)[0]["evidence"]["lines[1].name"]["page"] == 2


def test_list_that_a_validator_sorts_has_no_evidence_rather_than_another_items(tmp_path):
    class SortedInvoice(Invoice):
        lines: Annotated[list[Line], AfterValidator(lambda lines: sorted(lines, key=lambda line: line.name))]

    path = tmp_path / "out.db"
    Extractor(SortedInvoice, RowModel({0: REPLY})).batch([SOURCE], out=path, explode="lines", evidence=True)
    row = read_output(path)[0]
    assert (row["name"], row["name_page"], row["vendor_name_page"]) == ("Ink", None, 1)


def test_list_that_a_serializer_renames_is_kept_as_json(tmp_path):
    class Renamed(BaseModel):
        numbers: list[int] = Field(serialization_alias="values")

    assert (
        write_values(tmp_path / "out.db", Renamed, {"numbers": [1]}, explode="numbers")[0]["values"] == "[1]"
    )


def test_review_writes_the_shape_of_the_batch(tmp_path):
    before = write_invoices(path := tmp_path / "out.db", explode="lines", evidence=True)
    with ReviewQueue(path, Invoice) as queue:
        queue.correct(next(iter(queue)), REPLY).unwrap()
        queue.merge()
        assert list(read_output(queue.merge(tmp_path / "copy.xlsx"))[0]) == list(before[0])
    after = read_output(path)
    assert after[:2] == before[:2]
    assert [(row["id"], row["name"], row["name_status"], row["review"]) for row in after[2:4]] == [
        (2, name, "corrected", "corrected by a person") for name in ("Pen", "Ink")
    ]


def test_columns_and_types_come_from_the_schema_if_every_row_fails(tmp_path):
    write_values(path := tmp_path / "out.parquet", Invoice, "Sorry.", explode="lines")
    schema = pyarrow.parquet.read_schema(path)
    assert [str(schema.field(name).type) for name in ("issued", "total_amount", "item_index")] == [
        "date32[day]",
        "decimal128(38, 0)",
        "int64",
    ]


@pytest.mark.parametrize(
    ("schema", "value", "explode", "expected"),
    [
        (list[int], [5], ".", {"item": 5}),
        (dict[str, int], {"id": 5, "A": 1, "a": 2}, None, {"value.id": 5, "A": 1, "value.a": 2}),
        (dict[str, str], {'a" TEXT); --': "b"}, None, {'a" TEXT); --': "b"}),
        (
            {
                "properties": {
                    "n": {},
                    "a": {"properties": {"b": {"type": "array", "items": {"properties": {"n": {}}}}}},
                }
            },
            {"n": 1, "a": {"b": [{"n": 2}]}},
            "a.b",
            {"n": 1, "b_n": 2},
        ),
    ],
)
def test_column_names_are_distinct_and_quoted(tmp_path, schema, value, explode, expected):
    [row] = write_values(tmp_path / "out.db", schema, value, explode=explode)
    assert expected.items() <= row.items()


class Extremes(BaseModel):
    long: Decimal
    huge: int
    sent: datetime
    born: date
    formula: str
    code: str


@pytest.mark.parametrize("suffix", [".db", ".parquet", ".xlsx"])
def test_values_that_a_format_would_change_stay_exact(tmp_path, suffix):
    value = {
        "long": "12345678901234567.891",
        "huge": 10**40 + 1,
        "sent": "2026-03-04T09:00:00+09:00",
        "born": "1850-01-02",
        "formula": "=1+1",
        "code": "007",
    }
    [row] = write_values(path := tmp_path / f"out{suffix}", Extremes, value)
    expected = value | {"huge": str(value["huge"])}
    if suffix == ".parquet":
        expected |= {
            "long": Decimal(value["long"]),
            "sent": datetime(2026, 3, 4, tzinfo=UTC),
            "born": date(1850, 1, 2),
        }
    assert {name: row[name] for name in value} == expected
    if suffix == ".xlsx":
        assert "f" not in [cell.data_type for cell in openpyxl.load_workbook(path).active[2]]


@settings(max_examples=200)
@given(
    st.lists(st.none() | st.integers() | st.floats(allow_nan=False) | st.decimals().map(str)),
    st.sampled_from(["decimal", "float", "text"]),
)
def test_converted_values_equal_the_originals(values, declared_type):
    column = Column(declared_type)
    for value in values:
        column.observe_value(value)
    for value in filter(None, values):
        converted = column.convert_value(value)
        assert converted == value or Decimal(str(converted)) == Decimal(str(value))


def test_workbook_escapes_control_characters_and_rejects_a_cell_that_it_would_truncate(tmp_path):
    [row] = write_values(path := tmp_path / "out.xlsx", Item, {"n": 0, "note": "a\x01 _x0041_"})
    assert row["note"] == "a_x0001_ _x005F_x0041_"
    with pytest.raises(BatchError, match="32,767 characters"):
        Extractor(Item, RowModel({1: {"n": 1, "note": "a " * 20_000}}), verify="off").batch(
            ["row 1"], out=path
        )
    assert read_output(path) == [row]


def test_database_keeps_its_other_tables_and_indexes(tmp_path):
    query(path := tmp_path / "out.db", "CREATE TABLE vendors AS SELECT 'Acme' AS name")
    write_values(path, Item, {"n": 0})
    query(path, "CREATE INDEX by_n ON extractions (n)")
    assert len(write_values(path, Item, {"n": 0}, {"n": 1})) == 2
    assert {row["name"] for row in query(path, "SELECT name FROM sqlite_schema")} == {
        "vendors",
        "extractions",
        "by_n",
    }
    write_invoices(path, overwrite=True)
    assert query(path, "SELECT * FROM vendors") == [{"name": "Acme"}]


def test_table_of_another_owner_needs_overwrite(tmp_path):
    query(path := tmp_path / "out.db", "CREATE TABLE Vendors AS SELECT 'Acme' AS name")
    write_values(path, Item, {"n": 0})
    for options in ({"table": "vendors"}, {"journal": tmp_path / "other"}):
        with pytest.raises(BatchError, match=r"the table .* is not the output of the journal"):
            write_values(path, Item, {"n": 0}, **options)
    query(other := tmp_path / "other.db", "CREATE TABLE extractions (name)")
    with ReviewQueue(path, Item) as queue, pytest.raises(BatchError, match="not the output of a batch"):
        queue.merge(other)
    write_values(path, Item, {"n": 0}, table="vendors", overwrite=True)
    assert query(path, "SELECT n FROM vendors") == [{"n": 0}]


def test_failed_write_keeps_the_previous_table(tmp_path):
    before = write_values(path := tmp_path / "out.db", Item, {"n": 0})
    query(path, "CREATE UNIQUE INDEX one_row ON extractions (ok)")
    with pytest.raises(BatchError, match="UNIQUE"):
        write_values(path, Item, {"n": 0}, {"n": 1})
    assert read_output(path) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "new.db", "explode": "total"}, "name one of 'lines'"),
        ({"out": "new.csv", "table": "lines"}, "an output ending in .sqlite"),
        ({"out": "new.db", "table": "sqlite_lines"}, "a valid table name"),
        ({"out": "own.db", "overwrite": True}, "not a database"),
        ({"out": "own.xlsx"}, "is not the output"),
        ({"out": "new.parquet"}, "needs the 'parquet' extra"),
    ],
)
def test_unusable_output_is_rejected_before_any_call(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    openpyxl.Workbook().save("own.xlsx")
    (tmp_path / "own.db").write_text("not SQLite " * 20)
    with pytest.raises((BatchError, ProviderError), match=message):
        Extractor(Invoice, model := RowModel()).batch([SOURCE], **options)
    assert model.requested_rows == []
