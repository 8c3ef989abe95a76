import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from truecast import Extractor, ProviderError
from truecast.cli import main
from truecast.testing import ScriptedModel

SCHEMA = {
    "type": "object",
    "properties": {"item": {"type": "string"}, "qty": {"type": "integer"}},
    "required": ["item", "qty"],
}


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "item.json").write_text(json.dumps(SCHEMA), "utf-8-sig")
    (tmp_path / "shop_models.py").write_text(
        "import pydantic\nclass Item(pydantic.BaseModel):\n item: str\n qty: int"
    )
    return lambda command_line, text="", **env: CliRunner().invoke(
        main, command_line, text, env, catch_exceptions=False
    )


@pytest.mark.parametrize("schema", ["item.json", "shop_models.py:Item", "shop_models:Item"])
def test_parse_writes_only_json_to_stdout(run_cli, schema):
    invocation = run_cli(f"parse --schema {schema}", "Sure! {'item': '나사', 'qty': '3',}")
    assert (invocation.exit_code, json.loads(invocation.stdout)) == (0, {"item": "나사", "qty": 3})
    assert "나사" in invocation.stdout
    assert "repaired" in invocation.stderr


def test_invalid_reply_shows_caret_at_issue(run_cli):
    invocation = run_cli("parse -s item.json", '{\n  "item": "나사", "qty": 2.7\n}')
    *_, issue, excerpt, caret = invocation.stderr.splitlines()
    assert (invocation.exit_code, invocation.stdout) == (1, "")
    assert issue.startswith("  qty:")
    assert "line 2" in excerpt
    assert caret.index("^") == excerpt.index("2.7") + len("나사")


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("parse -s absent.json", "No such file"),
        ("parse -s shop_models.py", "name the class"),
        ("parse -s shop_models.py:Absent", "Absent"),
        ("parse -s item.json absent.txt", "absent.txt"),
        ("parse -s item.json --encoding klingon", "klingon"),
        ("extract -s item.json --model nobody:x", "nobody"),
    ],
)
def test_usage_error_exits_with_status_2(run_cli, command_line, cause):
    invocation = run_cli(command_line, "{}")
    assert invocation.exit_code == 2
    assert cause in invocation.stderr


def test_decode_error_suggests_encoding_option(run_cli):
    reply = '{"item": "나사", "qty": 3}'.encode("cp949")
    assert "--encoding cp949" in run_cli("parse -s item.json", reply).stderr
    assert "나사" in run_cli("parse -s item.json --encoding cp949", reply).stdout


def test_extract_selects_model_and_reports_provider_error(run_cli, monkeypatch):
    models = {
        "local": ScriptedModel({"item": "a", "qty": 1}),
        "b": ScriptedModel({"item": "b", "qty": 1}),
        "c": ScriptedModel(ProviderError("bad key", "auth")),
    }
    monkeypatch.setattr("truecast.runtime.options.resolve", models.get)
    assert '"a"' in run_cli("extract -s item.json", "1 of a, 1 of b").stdout
    assert '"b"' in run_cli("extract -s item.json", "1 of a, 1 of b", TRUECAST_MODEL="b").stdout
    assert run_cli("extract -s item.json -m c", "1 of a, 1 of b", TRUECAST_MODEL="b").exit_code == 3


@pytest.mark.parametrize(("error", "status"), [("KeyError(text)", 2), ("KeyboardInterrupt", 130)])
def test_validator_bug_and_sigint_have_own_status_and_are_redacted(run_cli, tmp_path, error, status):
    (tmp_path / "buggy.py").write_text(
        f"import pydantic, typing\ndef check(text): raise {error}\n"
        "Card = typing.Annotated[str, pydantic.AfterValidator(check)]"
    )
    invocation = run_cli("parse -s buggy.py:Card", '"4111 1111 1111 1111"')
    assert (invocation.exit_code, "buggy.py" in invocation.stderr) == (status, status == 2)
    assert "4111" not in invocation.stderr


def test_help_lists_commands_without_importing_them():
    command = [sys.executable, "-X", "importtime", "-m", "truecast", "--help"]
    invocation = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in invocation.stdout for name in main.list_commands(None))
    assert "pydantic" not in invocation.stderr


@pytest.mark.parametrize("arguments", ["parse big.txt", "parse --source big.txt", "extract big.pdf -m b"])
def test_oversized_input_is_rejected_with_its_limit(run_cli, tmp_path, monkeypatch, arguments):
    monkeypatch.setattr("truecast.cli.input.MAX_INPUT_SIZE", 1000)
    monkeypatch.setattr(
        "truecast.cli.extract.Extractor", lambda schema, **_: Extractor(schema, ScriptedModel())
    )
    for name in "big.txt", "big.pdf":
        (tmp_path / name).write_text("x" * 1001)
    invocation = run_cli(f"{arguments} -s item.json", "{}")
    assert invocation.exit_code == 2
    assert "size limit of 1,000 bytes" in invocation.stderr


def test_control_characters_are_escaped_on_stdout_and_stderr(run_cli):
    valid = run_cli("parse -s item.json", '{"item": "\x9b2J\u202e", "qty": 1}')
    assert json.loads(valid.stdout)["item"] == "\x9b2J\u202e"
    invalid = run_cli("parse -s item.json", '{"item": "\x9b2J", "qty": 2.7}')
    *_, excerpt, caret = invalid.stderr.splitlines()
    assert caret.index("^") == excerpt.index("2.7")
    assert not set(valid.output + invalid.output) & set("\x9b\u202e")
