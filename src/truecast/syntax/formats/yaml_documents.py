"""Builds trees from the events of a YAML parser. No tag is resolved, and no alias is expanded."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from truecast.core.json_value import JsonValue
from truecast.syntax.candidates import Candidate
from truecast.syntax.formats import UntypedText, add_member
from truecast.syntax.grammar import ATOM, JsonSyntaxError

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_match_literal = re.compile(f"{ATOM}?").fullmatch
_find_comments = re.compile(r"#.*").finditer
_match_digit_group = re.compile(r"(?<=\d),\d{3}(?!\d)").match


def parse_documents(body: str, offset: int, max_depth: int) -> list[Candidate]:
    """Return at least one candidate. `offset` is the position of `body` in the reply."""
    builder, documents = _DocumentBuilder(body, offset, max_depth), []
    try:
        for tree in builder.iter_documents():
            documents.append(Candidate(0, 0, tree, comments=builder.comments))
    except JsonSyntaxError as error:
        documents.append(Candidate(0, 0, {}, error=error.with_traceback(None)))
    except (yaml.YAMLError, UnicodeError) as error:  # The library's message quotes the reply.
        index = getattr(getattr(error, "problem_mark", None), "index", 0)
        if index >= len(body.rstrip()):
            syntax_error = JsonSyntaxError("truncated", "the YAML value never closes", offset + index)
        else:
            syntax_error = JsonSyntaxError("invalid", "the YAML is malformed", offset + index)
        documents.append(Candidate(0, 0, {}, error=syntax_error))
    return documents or [Candidate(0, 0, {}, error=JsonSyntaxError("no_value", "the YAML is empty", offset))]


class _DocumentBuilder:
    def __init__(self, body: str, offset: int, max_depth: int) -> None:
        self._body, self._offset, self._max_depth = body, offset, max_depth
        self._events: Iterator[Any] = yaml.parse(body, _LOADER)
        self._scalar_end = 0
        # Whether the previous scalar is unquoted text, which a `#` may continue.
        self._is_after_words = False
        self.comments: dict[int, str] = {}

    def iter_documents(self) -> Iterator[JsonValue]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                tree = self._build_value(event, 1, is_flow=False)
                if isinstance(tree, (dict, list)):
                    yield tree
                elif tree is not None:
                    raise JsonSyntaxError("no_value", "the YAML is not a mapping or a list", self._offset)
            elif isinstance(event, yaml.DocumentEndEvent) and event.explicit:
                raise JsonSyntaxError(
                    "truncated", "`...` may stand for omitted data", self._get_offset(event)
                )
        self._record_comments(len(self._body))

    def _build_value(self, event: Any, depth: int, *, is_flow: bool) -> JsonValue:
        offset = self._get_offset(event)
        if event.anchor or event.tag:
            raise JsonSyntaxError("invalid", "YAML anchors, aliases and tags are not supported", offset)
        if isinstance(event, yaml.ScalarEvent):
            return self._build_scalar(event, is_flow=is_flow)
        if depth > self._max_depth:
            message = f"the value is nested deeper than the limit of {self._max_depth}"
            raise JsonSyntaxError("too_large", message, offset)
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._build_value(child, depth + 1, is_flow=bool(event.flow_style)))
        if isinstance(event, yaml.SequenceStartEvent):
            return children
        members: dict[str, JsonValue] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, str):
                raise JsonSyntaxError("invalid", "a YAML key must be text", offset)
            add_member(members, str(key), value, offset)
        return members

    def _build_scalar(self, event: Any, *, is_flow: bool) -> JsonValue:
        text, offset = event.value, self._get_offset(event)
        self._record_comments(event.start_mark.index)
        self._scalar_end = event.end_mark.index
        is_key = self._body.startswith(":", self._scalar_end)
        self._is_after_words = not (event.style or is_key or _match_literal(text))
        if event.style:
            return text
        if text.startswith(("...", "…")):
            raise JsonSyntaxError("truncated", "data was omitted", offset)
        # As in `{name: Smith, John}`, `[1,200]` and JSON without its braces.
        if text.endswith(",") or (is_flow and (not text or _match_digit_group(self._body, self._scalar_end))):
            raise JsonSyntaxError("ambiguous", "a comma may be a separator or part of the value", offset)
        return None if text in ("", "~") else UntypedText(text)

    def _record_comments(self, end: int) -> None:
        """Record the comments between the previous scalar and `end`. Reject `Bolt #4`."""
        for comment in _find_comments(self._body, self._scalar_end, end):
            offset = self._offset + comment.start()
            is_inline = self._scalar_end and self._body.find("\n", self._scalar_end, comment.start()) < 0
            if is_inline and (self._is_after_words or not comment[0].startswith("# ")):
                raise JsonSyntaxError("ambiguous", "a comment may be part of a value", offset)
            self.comments[offset] = comment[0]

    def _get_offset(self, event: Any) -> int:
        return self._offset + int(event.start_mark.index)
