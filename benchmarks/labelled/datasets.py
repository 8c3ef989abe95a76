"""Loads the sets in `$TRUECAST_TEST_DATA/datasets`. Even rows are for tuning, odd rows for reports."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truecast.evaluation.labels import Label

type Record = dict[str, Any]

# The stride of each set in a sample. A receipt costs as much CPU time as several rows of another set.
SAMPLE_STRIDES = {"snips_bookings": 1, "klue_entities": 1, "e2e_restaurants": 1, "sroie_receipts": 2}


@dataclass(frozen=True)
class Dataset:
    name: str
    schema: Record
    rows: list[Label]


def get_data_directory() -> Path:
    return Path(os.environ.get("TRUECAST_TEST_DATA", Path(__file__).parents[3] / "shared"))


def load_datasets() -> list[Dataset]:
    """Return the sets, or an empty list if their directory does not exist."""
    directory = get_data_directory() / "datasets"
    if not directory.is_dir():
        print(f"skipped: {directory} does not exist; set TRUECAST_TEST_DATA", file=sys.stderr)
        return []

    def load_dataset(name: str) -> Dataset:
        path = directory / f"{name}.jsonl"
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        schema = json.loads(path.with_suffix(".schema.json").read_bytes())
        return Dataset(
            name, schema, [Label(id=row["id"], source=row["text"], expected=row["expected"]) for row in rows]
        )

    return [load_dataset(name) for name in SAMPLE_STRIDES]


def select_sample(datasets: list[Dataset], row_count: int) -> list[tuple[Dataset, Label]]:
    """Return the first `row_count` odd rows of each set, and half as many receipts.

    The sets alternate in blocks of two rows, so that an interrupted run is balanced.
    """
    sample = []
    for start in range(0, row_count, 2):
        for dataset in datasets:
            stride = SAMPLE_STRIDES[dataset.name]
            block = dataset.rows[1::2][start // stride : min(start + 2, row_count) // stride]
            sample += [(dataset, row) for row in block]
    return sample


def get_type_name(field_schema: Record) -> str:
    """Return the JSON type of a field, without `null`."""
    return field_schema["type"] if isinstance(field_schema["type"], str) else field_schema["type"][0]


def list_facts(record: Record) -> list[tuple[str, Any]]:
    return [
        (name, item)
        for name, value in record.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
