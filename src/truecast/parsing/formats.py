"""Makes candidates of tool calls, YAML and Markdown tables, and removes control tokens.

Each such region is replaced by an empty object of the same length while the JSON search runs, and its value
then takes the position of that object. So no fragment of a region is a candidate, and selection and the prose
checks treat every format alike. Offsets never change.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.coercion.keys import has_field_key, is_same_field_name
from truecast.core.json_value import JsonValue, iter_paths
from truecast.core.results import RepairKind
from truecast.parsing.json_lines import join_json_lines
from truecast.parsing.text_types import resolve_text_types
from truecast.syntax.builder import is_json_equal
from truecast.syntax.candidates import Candidate
from truecast.syntax.formats.search import CallGroup, MarkupSearch, Span
from truecast.syntax.formats.tables import find_tables
from truecast.syntax.formats.yaml_blocks import find_yaml_blocks
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.reply_text import ReplyText, mask_spans

_match_placeholder = re.compile(r"<[^<>]*>|str(?:ing)?|int(?:eger)?|number|float|bool(?:ean)?").fullmatch
_search_line_content = re.compile(r"[^\s>](?<!final)(?<!commentary)(?<!assistant)[ ]*\Z").search


class FormatReader:
    """Reads one reply. Every method raises `JsonSyntaxError` for a damaged region."""

    def __init__(self, reply: ReplyText, compiled_schema: CompiledSchema[Any]) -> None:
        self._reply, self._text, self._compiled_schema = reply, reply.text, compiled_schema
        self._root = root = compiled_schema.root_node
        fields = [field for option in root.options for field in option.fields.values()]
        self._nodes = [option for node in (root, *fields) for option in node.options_and_item_options]
        self._search = MarkupSearch(reply.text, reply.limits, self._is_field)

    @property
    def has_control_tokens(self) -> bool:
        return bool(self._search.token_spans)

    def find_containers(self) -> list[Candidate]:
        """Return the containers of every format, and replace the control tokens in the reply with spaces."""
        values = [self._read_call_group(group) for group in self._search.groups]
        if not values and self._root.json_kinds & {"object", "array"}:
            values = self._read_blocks()
        visible_text = mask_spans(self._text, self._search.token_spans)
        self._reply.text = _replace_spans(
            visible_text,
            ((value.start, "{".ljust(value.end - value.start - 1) + "}") for value in values),
        )
        try:
            containers = self._reply.find_containers()
        finally:
            self._reply.text = visible_text
        values_by_start = {value.start: value for value in values}
        for index, container in enumerate(containers):
            if value := values_by_start.get(container.start):
                value.error = value.error or container.error
                value.follows_previous = container.follows_previous
                value.reasoning_end = container.reasoning_end
                containers[index] = value
        return containers

    def _is_field(self, key: str) -> bool:
        return any(has_field_key(node, [key]) for node in self._nodes)

    def _read_call_group(self, group: CallGroup) -> Candidate:
        names, members = set(), []
        for name, arguments in group.calls:
            if self._is_branch_name(name):
                arguments.tree = {name: arguments.tree}  # Coercion selects the branch that a wrapper names.
            elif not arguments.error and not self._is_branch_name(name := name or _get_name(arguments.tree)):
                names.add(name)
            members.append(arguments)
        if len(names) > 1:
            raise JsonSyntaxError("ambiguous", "the reply calls two different functions", group.start)
        error = group.error
        if (
            self._search.has_open_section
            and group is self._search.groups[-1]
            and "array" in self._root.json_kinds
        ):
            error = error or JsonSyntaxError("truncated", "the list of calls never closes", group.end)
        if error and not (members and members[-1].error):
            members.append(Candidate(0, 0, {}, error=error))
        return self._join_members(members, "tool_call", (group.start, group.end))

    def _is_branch_name(self, name: str) -> bool:
        objects = [option for option in self._root.options_and_item_options if option.kind == "object"]
        titles = (option.json_schema.get("title") for option in objects)
        name = name.rpartition(".")[2]
        return len(objects) > 1 and any(title and is_same_field_name(name, title) for title in titles)

    def _read_blocks(self) -> list[Candidate]:
        """Beside a JSON value, a table or unfenced YAML is prose."""
        hidden_spans = sorted(self._search.token_spans + self._search.reasoning_spans)
        text = _replace_spans(self._text, ((start, "\n" * (end - start)) for start, end in hidden_spans))
        expects_list = "array" in self._root.json_kinds and "string" not in self._root.json_kinds
        blocks: list[tuple[list[Candidate], RepairKind]] = [
            (documents, "yaml")
            for documents in find_yaml_blocks(
                text, self._reply.limits, self._is_field, expects_list=expects_list
            )
        ]
        text = mask_spans(text, [(members[0].start, members[0].end) for members, _ in blocks])
        blocks += [([table], "table") for table in find_tables(text, self._is_field)]
        blocks.sort(key=lambda block: block[0][0].start)
        outside = mask_spans(text, [(members[0].start, members[0].end) for members, _ in blocks])
        if any(outside[start] != " " for start, _ in self._search.json_spans):
            blocks = [block for block in blocks if _is_yaml_fence(text, block[0][0].start)]
        values = [
            self._join_members(members, kind, (members[0].start, members[0].end)) for members, kind in blocks
        ]
        if values or not self._search.json_spans:
            self._check_token_positions()
        return values

    def _check_token_positions(self) -> None:
        """Reject a control token in the middle of a line, where it splits a value."""
        for start, end in self._search.token_spans:
            before, after = self._text[max(start - 40, 0) : start], self._text[end : end + 40]
            if _search_line_content(before) and after.lstrip(" ")[:1] not in "<\r\n":
                raise JsonSyntaxError("invalid", "a control token occurs inside a value", start)

    def _join_members(self, members: list[Candidate], kind: RepairKind, span: Span) -> Candidate:
        """Return the list of `members` if they are its items. Otherwise they must all be equal."""
        for index, member in enumerate(members):
            if member.error and not member.is_truncated:
                raise member.error
            if kind != "tool_call" and _is_template(member.tree):
                raise JsonSyntaxError("no_value", "the reply holds a template, not a value", span[0])
            member.start, member.end = span
            member.follows_previous = index > 0
            member.tree = resolve_text_types(member.tree, [self._root], member.start)
        value = members[0]
        if len(members) > 1:
            value, *others = join_json_lines(self._text, members, self._compiled_schema)
            data = self._compiled_schema.coerce(value.tree).data
            for other in others:
                if other.error:
                    return replace(other, tree={}, truncation_path=None, follows_previous=False)
                if not is_json_equal(self._compiled_schema.coerce(other.tree).data, data):
                    raise JsonSyntaxError("ambiguous", "the reply holds two different answers", span[0])
        value.repairs = [(kind, ()), *(pair for pair in value.repairs if pair[0] != "json_lines")]
        value.repairs += [("comment", ())] if kind == "yaml" and value.comments else []
        return value


def _get_name(tree: JsonValue) -> str:
    """Return the function name of a JSON call such as `{"name": ..., "arguments": ...}`."""
    is_envelope = isinstance(tree, dict) and not tree.keys().isdisjoint(("arguments", "parameters"))
    return str(tree.get("name", "")) if is_envelope else ""


def _is_template(tree: JsonValue) -> bool:
    """Whether every scalar is a type name or a placeholder such as `<name>`."""
    scalars = (value for _, value in iter_paths(tree) if not isinstance(value, (dict, list)))
    return {isinstance(value, str) and bool(_match_placeholder(value)) for value in scalars} == {True}


def _is_yaml_fence(text: str, body_start: int) -> bool:
    return text[max(body_start - 20, 0) : body_start].rstrip().lower().endswith(("`yaml", "`yml"))


def _replace_spans(text: str, replacements: Iterable[tuple[int, str]]) -> str:
    """Overwrite `text` with each replacement at its offset, in ascending order."""
    segments: list[str] = []
    pos = 0
    for start, replacement in replacements:
        segments += text[pos:start], replacement
        pos = start + len(replacement)
    return "".join([*segments, text[pos:]])
