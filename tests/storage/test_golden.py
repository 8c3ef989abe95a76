"""Keys and records equal those of commit 61acf6d. See generate.py for the origin of data/."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.storage.key_cases import TODAY, compute_pinned_values
from tests.storage.record_cases import (
    RETRIED_SOURCE,
    Order,
    build_extractor,
    run_batch,
    summarize_result,
    write_records,
)
from truecast.testing import load_fixtures

DATA = Path(__file__).parent / "data"
# Timestamps, durations and the wording of error messages are not part of the format.
# Optional members that later releases added to the records.
ADDED_MEMBERS = re.compile(r', "evidence": [^}]*|, "verify": "auto", "min_confidence": null')
VARIABLE_TEXT = re.compile(r'\b\d{10}\.\d+|(?<="seconds": )[\d.e-]+|(?<="message": ")(?:[^"\\]|\\.)*')


@pytest.fixture(autouse=True)
def unset_base_urls(monkeypatch):
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def read_data(name):
    return (DATA / name).read_text("utf-8")


def restore_database(name, directory):
    with closing(sqlite3.connect(directory / "restored")) as connection:
        connection.executescript(read_data(name))
    return directory / "restored"


def test_fingerprints_identities_and_keys_are_unchanged():
    assert compute_pinned_values() == json.loads(read_data("keys.json"))


def test_records_are_written_as_released(tmp_path):
    for name, text in write_records(tmp_path).items():
        text = ADDED_MEMBERS.sub("", text)
        actual, expected = (VARIABLE_TEXT.sub("*", dump).splitlines() for dump in (text, read_data(name)))
        assert actual == expected, name


def test_released_journal_resumes_without_model_calls(tmp_path):
    model, extractor = build_extractor()
    results = run_batch(extractor, restore_database("journal.sql", tmp_path))
    assert model.requests == []
    assert results.counts == {"ok": 3, "failed": 2, "corrected": 1, "rejected": 1}
    expected = map(json.loads, read_data("results.jsonl").splitlines())
    assert list(map(summarize_result, results)) == list(expected)


def test_released_cache_is_hit_without_model_calls(tmp_path):
    model, extractor = build_extractor(cache=restore_database("cache.sql", tmp_path))
    result = extractor.run(RETRIED_SOURCE, today=TODAY)
    assert model.requests == []
    assert result.data == {"product": "mugs", "quantity": 4, "due": "2026-03-05"}


def test_released_fixtures_replay():
    results = [fixture.check(Order) for fixture in load_fixtures(DATA / "fixtures.jsonl")]
    assert [result.value.product for result in results if result.ok] == ["pens", "연필", "mugs"]
