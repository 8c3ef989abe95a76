"""Files that earlier releases wrote. Never regenerate them: add new files for a new format."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from tests.support.journals import read_lines
from truecast import Extractor
from truecast.core.messages import Usage
from truecast.operations.replay import replay
from truecast.operations.report import report
from truecast.storage.journal import Journal
from truecast.testing import ScriptedModel, load_fixtures

FIXTURE_DIRECTORY = Path(__file__).parent


@pytest.fixture
def legacy_output_path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "out.jsonl.journal")) as connection:
        connection.executescript((FIXTURE_DIRECTORY / "journal_v1.sql").read_text("utf-8"))
    return tmp_path / "out.jsonl"


def test_version_1_journal_loads(legacy_output_path):
    with Journal(legacy_output_path) as journal:
        repaired, retried, failed, corrected, rejected, _, outage = entries = list(journal.iter_entries())
        assert (journal.run.schema_name, journal.run.today) == ("Order", date(2026, 3, 4))
    assert [entry.status for entry in entries] == [
        "ok",
        "ok",
        "failed",
        "corrected",
        "rejected",
        "ok",
        "outage",
    ]
    assert (repaired.id, repaired.source, repaired.value) == (1, "서울 3개", {"city": "서울", "qty": 3})
    assert [repair.kind for repair in repaired.result.repairs] == ["quotes"]
    assert [attempt.purpose for attempt in retried.result.attempts] == ["ask", "mend"]
    assert retried.result.usage == Usage(20, 10, 4)
    [issue] = failed.result.attempts[0].error.issues
    assert (issue.path, issue.code, issue.place.line) == (("qty",), "bound", 1)
    assert (corrected.value["qty"], rejected.review.note, outage.result.error.status) == (7, "spam", 503)


def test_version_1_journal_supports_report_replay_and_review(legacy_output_path, run_cli):
    assert report(legacy_output_path, "page.html")["final"]["by_field"] == {"qty": 2}
    assert [row.change for row in replay(legacy_output_path)] == [*["same"] * 6, "no_reply"]
    assert run_cli("review out.jsonl", "set qty 50\n").exit_code == 0
    values = [line["value"] for line in read_lines(legacy_output_path).values()]
    assert [value and value["qty"] for value in values] == [3, 5, 50, 7, None, 9, None]


def test_batch_runs_on_version_1_journal(legacy_output_path):
    assert Extractor(int, ScriptedModel("4")).batch(["four"], out=legacy_output_path)[0].value == 4


def test_version_1_fixtures_pass(legacy_output_path):
    with Journal(legacy_output_path) as journal:
        schema = journal.run.json_schema
    results = [fixture.check(schema) for fixture in load_fixtures(FIXTURE_DIRECTORY / "fixtures_v1.jsonl")]
    assert [result.ok for result in results] == [True, True, False, False, False, True]
