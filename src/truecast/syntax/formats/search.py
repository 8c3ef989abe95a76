"""Finds the tool calls and control tokens of a reply. Markup inside JSON or reasoning is skipped.

Cost: linear. Each of the two searches resumes only after the scan has passed its last match.
"""

import re
from dataclasses import dataclass, field

from truecast.core.limits import Limits
from truecast.syntax.candidates import Candidate, match_data_start, scan_candidate
from truecast.syntax.formats import FieldPredicate, markup
from truecast.syntax.formats.calls import PYTHON_CALL, CallReader
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.markers import Marker, find_marker

type Span = tuple[int, int]

# The limit bounds the time to reject malformed input.
_MAX_SKIPPED_MATCHES = 10_000
_FORMATS = {f"call{index}": call_format for index, call_format in enumerate(markup.CALL_FORMATS.values())}
_PATTERNS = {group: call_format.opener for group, call_format in _FORMATS.items()} | {
    "section_opener": markup.SECTION_OPENER,
    "section_closer": markup.SECTION_CLOSER,
    "stray_tag": markup.CALL_TAG,
    "token": markup.CONTROL_TOKEN,
    "python": PYTHON_CALL,
}
_ALTERNATIVES = "|".join(f"(?P<{group}>{pattern})" for group, pattern in _PATTERNS.items())
_search_markup = re.compile(f"(?!<(?!{markup.TAG_START}))(?:{_ALTERNATIVES})").search
_match_unfinished_opener = re.compile(r"\s*+(?:<[^<>\n]{0,120}+|\[[A-Z_]{0,10}+)\Z").match


@dataclass(slots=True)
class CallGroup:
    """Consecutive calls. If `error` is set, it belongs to the call after the last of `calls`."""

    start: int
    end: int
    calls: list[tuple[str, Candidate]] = field(default_factory=list)
    error: JsonSyntaxError | None = None


class MarkupSearch:
    """Scans `text` on construction. Raises `JsonSyntaxError` for an error that invalidates the reply."""

    def __init__(self, text: str, limits: Limits, is_field: FieldPredicate) -> None:
        self.groups: list[CallGroup] = []
        self.token_spans: list[Span] = []
        self.reasoning_spans: list[Span] = []
        self.json_spans: list[Span] = []
        self.has_open_section = False
        self._text, self._limits, self._is_field = text, limits, is_field
        self._has_channel, self._has_json_fence = False, "```json" in text
        # The offset up to which only whitespace and control tokens follow the last group.
        self._adjacent_end = 0
        self._skipped_count = 0
        self._scan_text()

    def _scan_text(self) -> None:
        text, pos = self._text, 0
        match, marker = _search_markup(text), find_marker(text, 0)
        while (match or marker) and self._skipped_count < _MAX_SKIPPED_MATCHES:
            if marker and (not match or self._has_precedence(marker, match)):
                pos = self._skip_marker(marker)
            elif match:
                pos = self._read_markup(match)
            if match and match.start() < pos:
                match = _search_markup(text, pos)
            if marker and marker[1] < pos:
                marker = find_marker(text, pos)
        if match or marker:
            raise JsonSyntaxError(
                "too_large", f"the reply has over {_MAX_SKIPPED_MATCHES:,} stray tokens", pos
            )
        if self.groups and not self.groups[-1].error and _match_unfinished_opener(text, self._adjacent_end):
            self._add_calls(self._adjacent_end, len(text), [], _create_truncation_error(text))

    def _has_precedence(self, marker: Marker, match: re.Match[str]) -> bool:
        """Only the first channel header can end reasoning that began in the prompt."""
        kind, start, _ = marker
        if start != match.start():
            return start < match.start()
        return kind.startswith("reasoning") and not (kind == "reasoning_end" and self._has_channel)

    def _skip_marker(self, marker: Marker) -> int:
        kind, start, end = marker
        self._skipped_count += 1
        if kind == "reasoning_start":
            raise JsonSyntaxError("truncated", "the reply ends inside a reasoning block", start)
        if kind.startswith("reasoning"):
            is_channel = self._text.endswith(("final", "commentary"), start, end)
            if kind == "reasoning_end" and is_channel and self._has_channel:
                self._add_token(start, end)
                return end
            if kind == "reasoning_end":
                self.groups, self.token_spans, self.reasoning_spans, start = [], [], [], 0
                self.has_open_section = False
            self.reasoning_spans.append((start, end))
            self._extend_adjacent_text(start, end)
            self._has_channel |= is_channel
        elif kind == "opener" and match_data_start(self._text, start):
            candidate = scan_candidate(self._text, start, self._limits)
            end = max(end, candidate.end)
            self.json_spans.append((start, end))
            self._skipped_count += 4 if candidate.error else -(end - start >= 8)
        return end

    def _read_markup(self, match: re.Match[str]) -> int:
        text, kind, (start, end) = self._text, match.lastgroup or "", match.span()
        if kind != "python" and text.endswith("`", 0, start) and text.startswith("`", end):
            self._skipped_count += 1  # The prose quotes the token.
        elif kind == "python" or kind in _FORMATS:
            return self._read_calls(match, kind)
        elif kind == "stray_tag":
            is_truncated = text.find(">", start) < 0
            error = JsonSyntaxError("invalid", "tool call markup occurs outside a call", start)
            self._add_calls(start, len(text), [], _create_truncation_error(text) if is_truncated else error)
            return len(text)
        else:
            self._add_token(start, end)
            self._skipped_count += not self.groups
            if kind != "token":
                self.has_open_section = kind == "section_opener"
        return end

    def _read_calls(self, match: re.Match[str], kind: str) -> int:
        start, error = match.start(), None
        reader = CallReader(self._text, start if kind == "python" else match.end(), self._limits)
        try:
            if kind == "python":
                reader.read_python_calls()
            else:
                opener = re.compile(_FORMATS[kind].opener).match(self._text, start)
                reader.read_call(_FORMATS[kind], "".join(opener.groups("")) if opener else "")
        except JsonSyntaxError as syntax_error:
            if syntax_error.kind == "too_large":
                raise
            error = syntax_error.with_traceback(None)
        if kind == "python" and self._is_incidental_code([match["keyword"], *reader.keywords], error):
            self._skipped_count += 5
            return max(reader.pos, match.end())
        self._has_channel |= "to=functions." in match[0]
        end = len(self._text) if error else reader.pos  # The extent of a damaged call is unknown.
        self._add_calls(start, end, reader.calls, error)
        return end

    def _is_incidental_code(self, keywords: list[str], error: JsonSyntaxError | None) -> bool:
        """Whether a bare Python call is prose: it names no field, or it is code beside a JSON answer."""
        if error and error.kind == "invalid" and (self.json_spans or self._has_json_fence):
            return True
        return not any(map(self._is_field, keywords))

    def _add_calls(
        self, start: int, end: int, calls: list[tuple[str, Candidate]], error: JsonSyntaxError | None
    ) -> None:
        if (
            not self.groups
            or self._adjacent_end < 0
            or self._text[self._adjacent_end : start].strip(" \t\r\n,;")
        ):
            self.groups.append(CallGroup(start, end))
        group = self.groups[-1]
        group.calls += calls
        group.end, group.error, self._adjacent_end = end, error, end

    def _add_token(self, start: int, end: int) -> None:
        self.token_spans.append((start, end))
        self._extend_adjacent_text(start, end)

    def _extend_adjacent_text(self, start: int, end: int) -> None:
        is_adjacent = self._adjacent_end >= 0 and not self._text[self._adjacent_end : start].strip()
        self._adjacent_end = end if is_adjacent else -1


def _create_truncation_error(text: str) -> JsonSyntaxError:
    return JsonSyntaxError("truncated", "the tool call never closes", len(text))
