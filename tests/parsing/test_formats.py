"""Tool calls, YAML, tables and control tokens. `format_replies.jsonl` has the single cases."""

import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from truecast import Parser
from truecast.parsing.leaked_markup import find_markup_error, may_contain_markup


class Note(BaseModel):
    body: str
    urgent: bool = False


def render_tagged_call(name, /, **arguments):
    tags = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function={name}>\n{tags}</function>\n</tool_call>"


RENDERERS = {
    "tagged": lambda body: render_tagged_call("Note", body=body, urgent=True),
    "gemma": lambda body: f'<|tool_call>call:Note{{body:<|"|>{body}<|"|>,urgent:true}}<tool_call|>',
    "python": lambda body: f"Note(body={body!r}, urgent=True)",
    "yaml": lambda body: yaml.safe_dump({"body": body, "urgent": True}, allow_unicode=True),
}


@pytest.mark.parametrize("format_name", RENDERERS)
@settings(max_examples=150, derandomize=True, deadline=None)
@given(body=st.text("a1 한\n\"'{}[]():,#|=-", max_size=12))
def test_string_is_unchanged_or_rejected(format_name, body):
    result = Parser(Note).read(RENDERERS[format_name](body))
    if format_name in ("tagged", "gemma") or result.ok:
        assert result.value == Note(body=body, urgent=True)


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        (render_tagged_call("Note", body="Leak"), ["tool_call", "control_token"]),
        ("```yaml\nbody: Leak\n```", ["fence", "yaml"]),
        ("| Field | Value |\n|---|---|\n| body | Leak |", ["table"]),
        ('{"body": "Leak"}<|im_end|>', ["control_token"]),
    ],
)
def test_format_is_recorded_as_a_repair(reply, kinds):
    assert [repair.kind for repair in Parser(Note).read(reply).repairs] == kinds


@pytest.mark.parametrize(
    "reply",
    [
        '[Note(body="a"), Note(body="b',
        render_tagged_call("Note", body="a") + "<tool_call>\n<function=Note>\n<parameter=body>\nb",
        "| body |\n|---|\n| a |\n| b",
    ],
)
def test_truncated_reply_keeps_the_items_that_closed(reply):
    error = Parser(list[Note]).read(reply).error
    assert (error.kind, list(error.items)) == ("truncated", [{"body": "a"}])


def test_last_yaml_item_is_dropped_if_the_stop_reason_is_length():
    error = Parser(list[Note]).read("- body: a\n- body: b", "length").error
    assert (error.kind, list(error.items)) == ("truncated", [{"body": "a"}])


def test_deep_yaml_is_too_large():
    assert Parser(Note).read("```yaml\nbody: " + "[" * 5000 + "\n```").error.kind == "too_large"


@pytest.mark.parametrize(
    ("body", "source", "is_leaked"),
    [
        ('Leak.</body>\n<parameter name="urgent">true', None, True),
        ("Leak.</parameter>", None, True),
        ("Leak.<|im_end|>", "Leak.", True),
        ("Leak.<｜end▁of▁sentence｜>", None, True),
        ("Leak.</s>", None, True),
        ("The log ends with <|im_end|>", "12:00 <|im_end|>", False),
        ("The template needs `<|im_end|>`.", None, False),
        ('<parameter name="browser">firefox</parameter>', None, False),
        ("<s>struck</s>", None, False),
        ("a < b | c > d", None, False),
    ],
)
def test_markup_in_a_string_is_an_error_unless_it_is_quoted(body, source, is_leaked):
    error = find_markup_error({"body": body}, {"body", "urgent"}, source)
    assert (error and (error.kind, error.issues[0].path)) == (("invalid", ("body",)) if is_leaked else None)
    assert not is_leaked or may_contain_markup(json.dumps({"body": body}).replace("<", "\\u003c"))


@pytest.mark.parametrize("template", ["{}", "```json\n{}\n```", "<tool_call>{}</tool_call>"])
def test_markup_in_a_json_string_is_invalid_unless_the_source_has_it(template):
    body = 'Leak.\n<parameter name="urgent">true'
    reply = template.format(json.dumps({"body": body}))
    assert Parser(Note).read(reply).error.kind == "invalid"
    assert Parser(Note).parse(reply, source=body) == Note(body=body)


def test_json_reply_imports_no_format_reader():
    code = (
        "import sys, truecast; parser = truecast.Parser(dict[str, int]);"
        """parser.parse('{"a": 1}'); parser.parse("Here it is:\\n{'a': 1}");"""
        "print([name for name in sys.modules if name == 'yaml' or name.endswith('.formats')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
