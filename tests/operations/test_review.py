import json
import shlex
import shutil
import signal
import subprocess
import sys
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

from tests.support.drivers import make_truncated_reply
from tests.support.invoices import (
    Invoice,
    Order,
    format_invoice,
    make_invoice,
    replace_line,
    truncate_after_lines,
)
from tests.support.journals import CARD, read_lines, run_batch
from truecast import Extractor, ReplyError
from truecast.core.messages import Profile
from truecast.operations.review import ReviewQueue
from truecast.testing import ScriptedModel


def make_editor_environment(tmp_path, old, new):
    """Return environment variables for an editor that replaces `old` with `new`."""
    code = "import sys, pathlib; file = pathlib.Path(sys.argv[1])\n"
    code += f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
    (tmp_path / "editor.py").write_text(code)
    return dict.fromkeys(["VISUAL", "EDITOR"], shlex.join([sys.executable, str(tmp_path / "editor.py")]))


def test_decisions_are_marked_and_merged(output_path, run_cli):
    invocation = run_cli("review out.jsonl", "set qty 50\nreject not an order\nskip\n")
    lines = read_lines(output_path)
    assert list(lines) == ["clean", "repaired", "retried", "many", "down", "prose", "card", "again"]
    assert lines["many"]["value"] == lines["again"]["value"] == {"city": "Ulsan", "qty": 50, "note": None}
    assert lines["many"]["review"] == {"by": "person", "verdict": "corrected", "note": ""}
    assert (lines["prose"]["ok"], lines["prose"]["review"]["note"]) == (False, "not an order")
    assert "review" not in lines["card"] and "review" not in lines["clean"]
    assert json.loads(invocation.stdout) == {
        "corrected": 2,
        "rejected": 1,
        "failed": 1,
        "output": "out.jsonl",
    }


@pytest.mark.parametrize(
    ("journal", "copies"), [(None, ["b.jsonl", "b.jsonl.journal"]), ("j", ["a.jsonl", "j"])]
)
def test_copied_journal_merges_into_copied_output(tmp_path, run_cli, journal, copies):
    (first := tmp_path / "first").mkdir()
    extractor = Extractor(Order, ScriptedModel("What?", repeat=True))
    extractor.batch([("a", "x")], out=first / "a.jsonl", journal=journal and first / journal)
    for name, copy in zip(["a.jsonl", journal or "a.jsonl.journal"], copies, strict=True):
        shutil.copy(first / name, copy)
    run_cli(f"review {copies[1]}", "reject\n")
    assert "review" in read_lines(tmp_path / copies[0])["a"]
    assert "review" not in read_lines(first / "a.jsonl")["a"]


def test_prompt_shows_source_reply_and_issues_but_no_outage_rows(output_path, run_cli):
    stderr = run_cli("review out.jsonl", "s\ns\ns\n").stderr
    for text in "1 of 3", "500 to Ulsan", '"qty": 500', "qty: ", "100", "I cannot tell.":
        assert text in stderr
    assert "Jeju" not in stderr and "4111" not in stderr


def test_invalid_correction_is_rejected_and_row_stays_queued(output_path, run_cli):
    invocation = run_cli("review out.jsonl", '{"city": "Ulsan", "qty": 101}\nset qty.x 1\nwhat\n{"city": \n')
    assert "Not saved" in invocation.stderr and "no path qty.x" in invocation.stderr
    assert (invocation.exit_code, read_lines(output_path)["many"]["ok"]) == (0, False)


def test_pasted_json_may_span_lines(output_path, run_cli):
    run_cli("review out.jsonl", '\ufeff{\r\n "city": "울산 {",\r\n "qty": 5\r\n}\r\nq\r\n')
    assert read_lines(output_path)["many"]["value"]["city"] == "울산 {"


def test_undo_reopens_row_with_its_draft(output_path, run_cli):
    run_cli("review out.jsonl", "set qty 50\nundo\nset note 04107 apt\nreject\n")
    lines = read_lines(output_path)
    assert lines["many"]["value"] == {"city": "Ulsan", "qty": 50, "note": "04107 apt"}
    assert lines["prose"]["review"]["verdict"] == "rejected"


def test_editor_opens_with_draft(output_path, run_cli, tmp_path):
    run_cli("review out.jsonl", "edit\n", **make_editor_environment(tmp_path, "500", "5"))
    assert read_lines(output_path)["many"]["value"]["qty"] == 5


def test_correction_with_mask_is_rejected(output_path, run_cli, tmp_path):
    invocation = run_cli(
        "review out.jsonl", "s\ns\nset qty 1\naccept\ne\n", **make_editor_environment(tmp_path, "1", "2")
    )
    assert invocation.stderr.count("note: holds a mask") == 3
    assert not read_lines(output_path)["card"]["ok"]
    invocation = run_cli("review out.jsonl", f"s\ns\nset note {CARD}\nset qty 1\n")
    assert read_lines(output_path)["card"]["value"]["note"] == CARD
    assert "4111" not in invocation.output


def test_masked_unquoted_number_is_not_dropped_from_draft(tmp_path, run_cli):
    class Payment(Order):
        card: int | None = None

    output_path = tmp_path / "out.jsonl"
    run_batch(output_path, Payment, [("a", "x", {"city": "Jeju", "qty": 0, "card": 4111111111111111})])
    with ReviewQueue(output_path, Payment) as queue:
        [entry] = queue
        draft = queue.listing(entry)["draft"]
        with pytest.raises(ReplyError):
            queue.correct(entry, (draft or {}) | {"qty": 1})


def test_correction_may_restore_number_masked_in_source(tmp_path):
    from truecast.fields import Grounded

    class Payment(BaseModel):
        card: Annotated[str, Grounded()]

    run_batch(tmp_path / "out.jsonl", Payment, [("a", f"pay with {CARD}", "What?")])
    with ReviewQueue(tmp_path / "out.jsonl", Payment) as queue:
        [entry] = queue
        with pytest.raises(ReplyError, match="card"):
            queue.correct(entry, {"card": "cash"})
        assert queue.correct(entry, {"card": CARD}).ok


def test_correction_is_not_converted_twice(tmp_path):
    class Price(BaseModel):
        cents: Annotated[int, AfterValidator(lambda dollars: dollars * 100)]

    run_batch(tmp_path / "out.jsonl", Price, [("a", "x", "What?")])
    with ReviewQueue(tmp_path / "out.jsonl", Price) as queue:
        [entry] = queue
        with pytest.raises(ReplyError, match="plain data"):
            queue.correct(entry, Price(cents=2))
        assert queue.correct(entry, {"cents": 2}).value.cents == 200


def test_correction_is_validated_and_draft_includes_retries(tmp_path, run_cli):
    output_path, data = tmp_path / "out.jsonl", make_invoice(20)
    first = {"value": replace_line(replace_line(data, 2, date="soon"), 3, amount=1)}
    script = ("a", format_invoice(data), first, {"value": {"lines.2.date": "2026-03-03"}}, {"value": None})
    run_batch(output_path, Invoice, [script], profile=Profile(modes=("native",)))
    invocation = run_cli("review out.jsonl", "set lines[3].amount 2\nset lines[3].amount 1003\n")
    assert invocation.stderr.count("total must equal") == 2
    assert read_lines(output_path)["a"]["value"] == data


def test_truncated_draft_requires_explicit_accept(tmp_path, run_cli):
    output_path = tmp_path / "out.jsonl"
    schema = {"type": "object", "properties": {"lines": {"type": "array"}, "city": {"type": "string"}}}
    run_batch(
        output_path,
        schema,
        [("a", "x", make_truncated_reply(truncate_after_lines(make_invoice(5), "part 3")), "No.")],
    )
    assert "may be incomplete" in run_cli("review out.jsonl", "set city Jeju\n").stderr
    assert not read_lines(output_path)["a"]["ok"]
    run_cli("review out.jsonl", "unset lines[0]\naccept\n")
    assert [line["item"] for line in read_lines(output_path)["a"]["value"]["lines"]] == ["part 1", "part 2"]


def test_schema_class_loads_from_another_working_directory(tmp_path, run_cli, monkeypatch):
    (tmp_path / "types.py").write_text("import pydantic\nclass Item(pydantic.BaseModel):\n    n: int")
    (tmp_path / "in.csv").write_text("id,text\na,\n")
    assert run_cli("batch in.csv -s types.py:Item -m openai-chat:none -o out.jsonl").exit_code == 1
    monkeypatch.chdir(tmp_path.parent)
    run_cli(f"review {tmp_path.name}/out.jsonl", "set n 4\n")
    assert read_lines(tmp_path / "out.jsonl")["a"]["value"] == {"n": 4}


def test_unloadable_class_does_not_fall_back_to_json_schema(tmp_path, run_cli):
    class Local(Order):
        pass

    run_batch(tmp_path / "out.jsonl", Local, [("a", "x", "What?")])
    invocation = run_cli("review out.jsonl")
    assert invocation.exit_code == 2 and "--schema" in invocation.stderr


def test_control_characters_are_escaped_on_stderr(tmp_path, run_cli):
    control_text = "[bold]x[/nope] \x1b]0;title\x07 \x1b[2J \r \x9b \u202e"
    run_batch(tmp_path / "out.jsonl", Order, [(control_text, control_text, control_text)])
    stderr = run_cli("review out.jsonl", "s\n").stderr
    assert (
        stderr.count(r"[bold]x[/nope] \x1b]0;title\x07 \x1b[2J \r \x9b \u202e") >= 3
    )  # The id, source and replies.
    assert not set(stderr) & set("\x1b\x07\r\x9b\u202e")


def test_edited_listing_can_be_applied(output_path, run_cli):
    many, prose, card = map(json.loads, run_cli("review out.jsonl --list").stdout.splitlines())
    assert (many["draft"], many["error"]["issues"][0]["path"]) == ({"city": "Ulsan", "qty": 500}, "qty")
    decisions = [
        many | {"value": many["draft"] | {"qty": 9}, "note": "by phone"},
        prose,
        card | {"value": card["draft"] | {"qty": 1}},
        {"id": "clean", "reject": True},
        {"id": "down", "reject": True},
        {"id": "nobody", "reject": True},
        {"id": "prose", "valeu": {}},
        {"id": "prose", "reject": True},
    ]
    invocation = run_cli("review out.jsonl --apply -", "\r".join(map(json.dumps, decisions)) + "\r\n{oops\n")
    rejected_lines = [
        line.split(":")[0] for line in invocation.stderr.splitlines() if line.startswith("line ")
    ]
    assert (invocation.exit_code, rejected_lines) == (1, [f"line {n}" for n in (3, 6, 7, 9)])
    verdicts = {
        name: line["review"]["verdict"] for name, line in read_lines(output_path).items() if "review" in line
    }
    rejected = dict.fromkeys(["clean", "down", "prose"], "rejected")
    assert verdicts == {"many": "corrected", "again": "corrected"} | rejected


def test_decision_with_duplicate_id_is_rejected(tmp_path):
    run_batch(tmp_path / "out.jsonl", Order, [(7, "x", "What?"), (7, "y", "What?")])
    with ReviewQueue(tmp_path / "out.jsonl", Order) as queue:
        assert "2 rows have the id" in str(queue.apply(['{"id": "7", "reject": true}'])[1])
        assert len(list(queue)) == 2


def test_sigint_keeps_and_merges_decisions(output_path, pytestconfig):
    command = [sys.executable, "-m", "truecast", "review", str(output_path)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    allow_sigint = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, preexec_fn=allow_sigint, **pipes) as review:
        review.stdin.write(b"set qty 50\n")
        review.stdin.flush()
        assert any(b"2 of 3" in line for line in review.stderr)
        review.send_signal(signal.SIGINT)
        assert review.wait() == 130
    assert read_lines(output_path)["many"]["ok"]


@pytest.mark.parametrize("command", ["review", "report", "replay"])
def test_non_journal_file_exits_with_usage_error(run_cli, tmp_path, command):
    (tmp_path / "notes.txt").write_text("some notes\n" * 50)
    for name in "notes.txt", "absent.jsonl":
        invocation = run_cli(f"{command} {name}")
        assert invocation.exit_code == 2 and name in invocation.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
