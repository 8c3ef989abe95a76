"""Renders a value with the syntax errors that models make. No kind of damage loses data."""

import json
import re
from collections.abc import Callable
from typing import Any


def render_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def render_malformed(
    value: Any,
    *,
    key: Callable[[str], str] = render_json,
    string: Callable[[str], str] = render_json,
    comma: str = ", ",
    colon: str = ": ",
    last: str = "",
    braces: tuple[str, str] = ("{", "}"),
) -> str:
    """`last` is appended after the last member of each object and list."""

    def render_value(value: Any) -> str:
        if isinstance(value, dict):
            members = [key(name) + colon + render_value(member) for name, member in value.items()]
            return braces[0] + comma.join(members) + last * bool(value) + braces[1]
        if isinstance(value, list):
            return "[" + comma.join(map(render_value, value)) + last * bool(value) + "]"
        return string(value) if isinstance(value, str) else render_json(value)

    return render_value(value)


def render_bare_key(key: str) -> str:
    return key if key.isidentifier() else render_json(key)


def _render_curly_quoted(text: str) -> str:
    return render_json(text) if re.search('["“”]', text) else f"“{render_json(text)[1:-1]}”"


def _render_with_raw_newlines(text: str) -> str:
    return '"' + "\n".join(render_json(line)[1:-1] for line in text.split("\n")) + '"'


DAMAGE: dict[str, Callable[[Any], str]] = {
    "fence": lambda value: f"```json\n{render_json(value, 2)}\n```",
    "unclosed fence": lambda value: f"```json\n{render_json(value, 2)}\n",
    "prose": lambda value: f"I filled in each {{slot}} (see [1]):\n{render_json(value)}\nAnything [else]?",
    "reasoning": lambda value: f'<think>Perhaps {{"a": [1, 2]}}, or {{"a": </think>\n{render_json(value)}',
    "tags": lambda value: f"<answer>{render_json(value)}</answer>",
    "trailing commas": lambda value: render_malformed(value, last=","),
    "missing commas": lambda value: render_malformed(value, comma="\n"),
    "python": repr,
    "bare keys": lambda value: render_malformed(value, key=render_bare_key),
    "comments": lambda value: render_malformed(value, comma=', // it\'s "fine"\n', last=" /* ] */"),
    "curly quotes": lambda value: render_malformed(
        value, key=_render_curly_quoted, string=_render_curly_quoted
    ),
    "full width": lambda value: render_malformed(value, comma="，", colon="：", braces=("｛", "｝")),
    "raw newlines": lambda value: render_malformed(value, string=_render_with_raw_newlines),
    "doubled braces": lambda value: render_malformed(value, braces=("{{", "}}")),
}
