"""A long `truecast batch` job with injected errors, killed and resumed. Requires Linux."""

import csv
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.loopback import Order, Server, build_order, build_order_text, start_server
from benchmarks.measurement import Table

CONCURRENCY, ERROR_RATE = 32, 0.01
_EXPECTED_OUTCOMES = ("correct", "truncated")


@dataclass(frozen=True)
class Outcome:
    # The output's lines: `correct` or `wrong`, or the kind of a failed row's error.
    lines: Counter[str]
    kills: int
    calls: Counter[str]
    peak_megabytes: float


def run_with_kills(
    rows: int, kills: int = 3, concurrency: int = CONCURRENCY, error_rate: float = ERROR_RATE
) -> Outcome:
    with tempfile.TemporaryDirectory() as name, start_server(0.005, error_rate) as server:
        directory = Path(name)
        (directory / "order.json").write_text(json.dumps(Order.model_json_schema()))
        with (directory / "in.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("id", "text"), *((f"r{n}", build_order_text(n)) for n in range(rows))]
            )
        command = [sys.executable, "-m", "truecast", "batch", "in.csv", "--schema", "order.json"]
        command += ["--model", "openai-chat:mock", "--concurrency", str(concurrency), "--out", "out.jsonl"]
        environment = os.environ | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
        statuses, peak_kilobytes = [], 0
        for run_number in range(1, kills + 2):
            with subprocess.Popen(command, cwd=directory, env=environment) as process:
                kill_threshold = rows * run_number // (kills + 1) if run_number <= kills else None
                peak_kilobytes = max(peak_kilobytes, _wait_or_kill(process, server, kill_threshold))
            statuses.append(process.returncode)
        with (directory / "out.jsonl").open(encoding="utf-8") as output:
            lines = Counter(_classify_line(n, json.loads(line)) for n, line in enumerate(output))
        return Outcome(lines, statuses.count(-signal.SIGKILL), server.get_counts(), peak_kilobytes / 1024)


def _classify_line(n: int, line: dict) -> str:
    if line["id"] == f"r{n}" and not line["ok"]:
        return line["error"]["kind"]
    return (
        "correct" if line == {"id": f"r{n}", "ok": True, "value": build_order(n), "error": None} else "wrong"
    )


def _wait_or_kill(process: subprocess.Popen, server: Server, kill_threshold: int | None) -> int:
    """Wait for the process, or kill it after `kill_threshold` complete replies. Return its peak KB."""
    peak_kilobytes = 0
    while process.poll() is None:
        # Linux's own high-water mark. `ru_maxrss` would include that of this process, inherited at the fork.
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak_kilobytes = max(peak_kilobytes, int(line.split()[1]))
        if kill_threshold is not None and server.get_counts()["complete"] >= kill_threshold:
            process.kill()
        time.sleep(0.02)
    return peak_kilobytes


def run_benchmark() -> list[Table]:
    outcomes = {rows: run_with_kills(rows) for rows in (5_000, 50_000)}
    metrics = {
        "output lines": lambda outcome: outcome.lines.total(),
        "correct": lambda outcome: outcome.lines["correct"],
        "failed as `truncated`": lambda outcome: outcome.lines["truncated"],
        "anything else": lambda outcome: sum(
            n for kind, n in outcome.lines.items() if kind not in _EXPECTED_OUTCOMES
        ),
        "kills": lambda outcome: outcome.kills,
        "429s, 500s, truncated replies": lambda outcome: ", ".join(
            str(outcome.calls[n]) for n in ("429", "500", "truncated")
        ),
        "complete replies paid for twice": lambda outcome: (
            outcome.calls["complete"] - outcome.lines["correct"]
        ),
        "peak MB": lambda outcome: outcome.peak_megabytes,
        "memory ratio": lambda outcome: outcome.peak_megabytes / outcomes[5_000].peak_megabytes,
    }
    return [
        Table(
            "Batch: endurance",
            f"`truecast batch` at concurrency {CONCURRENCY}, killed with SIGKILL after each quarter of "
            f"its rows and resumed. Each call has a {ERROR_RATE:.0%} chance each of a 429, a 500 and a "
            "truncated reply; two consecutive truncations fail a row as `truncated`. A correct line has its "
            "row's index, id and value. Memory is the peak resident size of the four processes.",
            ["metric", *(f"{rows:,} rows" for rows in outcomes)],
            [[name, *map(metric, outcomes.values())] for name, metric in metrics.items()],
        )
    ]
