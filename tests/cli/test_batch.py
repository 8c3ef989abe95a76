"""The real command and SDK against a loopback server."""

import json
import resource
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from benchmarks.endurance import run_with_kills
from benchmarks.loopback import Order, build_order, build_order_text, start_server
from tests.support.batches import read_lines
from truecast.cli import main
from truecast.storage.journal import Journal

ARGUMENTS = [
    "batch",
    "in.jsonl",
    "--schema",
    "order.json",
    "--model",
    "openai-chat:mock",
    "--out",
    "out.jsonl",
]
COMMAND = [sys.executable, "-m", "truecast", *ARGUMENTS]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "order.json").write_text(json.dumps(Order.model_json_schema()))
    with start_server(latency=0.02) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        yield server


def write_input(directory, count, last=""):
    lines = [json.dumps({"text": build_order_text(n)}) for n in range(count)]
    (directory / "in.jsonl").write_text("\n".join([*lines, last]))


def assert_resumes(directory, server, count):
    assert not (directory / "out.jsonl").exists()
    assert CliRunner().invoke(main, ARGUMENTS).exit_code == 0
    assert [line["value"] for line in read_lines(directory / "out.jsonl")] == [
        build_order(n) for n in range(count)
    ]
    assert count <= server.get_counts()["complete"] <= count + 8


def test_failed_row_exits_with_1_and_suggests_review(tmp_path, server):
    write_input(tmp_path, 2, '{"text": ""}')
    completed = CliRunner().invoke(
        main, [*ARGUMENTS, "--schema", "benchmarks.loopback:Order", "--journal", "j"]
    )
    assert (completed.exit_code, completed.stdout) == (1, "")
    assert "3 rows to out.jsonl: 2 ok, 1 failed" in completed.stderr
    assert "truecast review j" in completed.stderr
    with Journal("j") as journal:
        assert journal.run.schema_origin == "benchmarks.loopback:Order"


def test_unreadable_input_is_rejected_before_any_call(tmp_path, server):
    (tmp_path / "in.jsonl").write_bytes(b'{"text": "one"}\n{broken\n{broken\n')
    completed = CliRunner().invoke(main, ARGUMENTS)
    assert (completed.exit_code, server.get_counts()) == (2, {})
    assert "line 2" in completed.stderr


def test_malformed_line_fails_alone(tmp_path, server):
    write_input(tmp_path, 3, "{broken")
    assert CliRunner().invoke(main, ARGUMENTS).exit_code == 1
    *valid, invalid = read_lines(tmp_path / "out.jsonl")
    assert [line["value"] for line in valid] == [build_order(n) for n in range(3)]
    assert "line 4" in invalid["error"]["message"]


def test_foreign_output_is_replaced_only_with_overwrite(tmp_path, server):
    write_input(tmp_path, 2)
    (tmp_path / "out.jsonl").write_text("last month's export")
    completed = CliRunner().invoke(main, ARGUMENTS)
    assert (completed.exit_code, server.get_counts(), "--overwrite" in completed.stderr) == (2, {}, True)
    assert CliRunner().invoke(main, [*ARGUMENTS, "--overwrite"]).exit_code == 0
    assert len(read_lines(tmp_path / "out.jsonl")) == 2


def test_resume_after_sigint(tmp_path, server):
    write_input(tmp_path, 100)
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as process:
        while server.get_counts()["complete"] < 20 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        stderr = process.stderr.read()
    assert (process.returncode, "resume" in stderr, "Traceback" in stderr) == (130, True, False)
    assert_resumes(tmp_path, server, 100)


def test_closed_stderr_does_not_prevent_the_output(tmp_path, server):
    write_input(tmp_path, 2)
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert (process.returncode, len(read_lines(tmp_path / "out.jsonl"))) == (0, 2)


def test_resume_after_full_disk(tmp_path, server):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    write_input(tmp_path, 60)
    completed = subprocess.run(COMMAND, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert (completed.returncode, "disk is full" in completed.stderr, "Traceback" in completed.stderr) == (
        2,
        True,
        False,
    )
    assert 8 < server.get_counts()["complete"] < 60
    assert_resumes(tmp_path, server, 60)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_each_row_is_output_once_after_three_kills_and_provider_errors():
    outcome = run_with_kills(300, concurrency=16, error_rate=0.02)
    # A row whose reply is truncated twice in a row fails as `truncated`.
    assert (outcome.lines["correct"] + outcome.lines["truncated"], outcome.lines.total()) == (300, 300)
    assert (outcome.lines["truncated"] < 5, outcome.kills) == (True, 3)
    assert all(outcome.calls[error_kind] for error_kind in ("429", "500", "truncated"))
    assert outcome.calls["complete"] <= 300 + 3 * 16
