import csv
import json
from decimal import Decimal

import pytest
from pydantic import BaseModel

from truecast.evaluation import read_labels
from truecast.storage.errors import BatchError


class Parcel(BaseModel):
    city: str
    weight: Decimal
    tags: list[str] = []
    fragile: bool | None


VALUES = {
    "1.5 kg of fragile cups, mugs to 서울": {
        "city": "서울",
        "weight": 1.5,
        "tags": ["cups", "mugs"],
        "fragile": True,
    },
    "2 kg to Jeju": {"city": "Jeju", "weight": 2, "tags": None, "fragile": None},
}
REPLIES = {text: value | {"tags": value["tags"] or []} for text, value in VALUES.items()}


def write_table(path, records):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    elif path.suffix == ".parquet":
        table = pytest.importorskip("pyarrow").Table.from_pylist(records)
        pytest.importorskip("pyarrow.parquet").write_table(table, path)
    else:
        rows = [list(records[0])]
        rows += [[json.dumps(c) if isinstance(c, list | dict) else c for c in r.values()] for r in records]
        if path.suffix == ".csv":
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        else:
            workbook = pytest.importorskip("openpyxl").Workbook()
            for row in rows:
                workbook.active.append(row)
            workbook.save(path)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("has_field_columns", [False, True])
def test_every_format_and_layout_gives_the_same_labels(tmp_path, create_extractor, suffix, has_field_columns):
    records = [
        {"id": f"p{index}", "text": text} | (value if has_field_columns else {"expected": REPLIES[text]})
        for index, (text, value) in enumerate(VALUES.items())
    ]
    write_table(path := tmp_path / f"labels{suffix}", records)
    labels = read_labels(path, Parcel)
    assert [label.id for label in labels] == ["p0", "p1"]
    evaluation = create_extractor(REPLIES, Parcel).evaluate(labels)
    assert evaluation.outcomes == {"correct": 2} and evaluation.overall.expected == 7


def test_long_decimal_keeps_its_digits(tmp_path, create_extractor):
    expected = '{"city": "Jeju", "weight": 0.10000000000000000001, "fragile": null}'
    (path := tmp_path / "labels.jsonl").write_text(f'{{"text": "0.1 kg to Jeju", "expected": {expected}}}')
    extractor = create_extractor({"0.1 kg to Jeju": {"city": "Jeju", "weight": 0.1, "fragile": None}}, Parcel)
    assert extractor.evaluate(read_labels(path, Parcel)).fields["weight"].correct == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a", "expected": null}\n{"text": "b"}', "row 2: 'expected' is missing"),
        ("a.jsonl", '{"text": "a", "expected": null}\n{"text": ', "line 2: not JSON"),
        ("a.jsonl", '{"text": "a", "expected": {"x": 1, "x": 2}}', "line 1: the key 'x' is duplicated"),
        ("a.csv", "text,expected\na,null\nb,{city}\n", "row 2: 'expected' is not valid JSON"),
        ("a.csv", "text,city,weight\na,Jeju,1\n", "column for the fields tags, fragile"),
        ("a.csv", "text,expected\n", "has no rows"),
    ],
)
def test_invalid_file_is_rejected_with_its_location(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(BatchError, match=message):
        read_labels(tmp_path / name, Parcel)
