"""Tracks a streamed reply, past reasoning and prose, to the value to preview."""

import re

from truecast.core.json_value import JsonValue, Path
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.markers import find_marker
from truecast.syntax.stream_scanner import StreamScanner

# This many characters are searched again, in case a chunk boundary has split a tag.
_MAX_TAG_LENGTH = 110
_MAX_PREAMBLE_LENGTH = 400
_match_partial_tag = re.compile(r"\[(?:/?t(?:h(?:i(?:nk?)?)?)?|/|)\Z", re.I).match
# Text that introduces an answer, as opposed to a citation or a mention in a sentence.
_search_answer_introduction = re.compile(r"(?:\A|[:：>\n]|```\w*)[\s\ufeff]*+\Z").search
_search_reasoning_phrase = re.compile(
    r"\b(?:draft|perhaps|maybe|guess|wait|hmm+|think|try|first|let me|let's|okay,"
    r"|the user|I need|I should|we need)|초안|아마|일단|생각|사용자[가는]",
    re.I,
).search


class StreamTracker:
    def __init__(self, max_depth: int, *, accepts_json_lines: bool) -> None:
        self.tree: JsonValue = None
        self._max_depth = max_depth
        self._accepts_json_lines = accepts_json_lines
        self._scanner: StreamScanner | None = None
        self._unsearched_text = ""
        self._length = 0
        self._preamble = ""  # The prose since the last value or reasoning.
        self._open_reasoning_tag: str | None = None
        self._has_reasoning_ended = False
        self._may_be_reasoning = False
        self._is_answer = False
        self._lines: list[JsonValue] = []
        self._value_start = 0
        self.is_repaired = False

    @property
    def is_open(self) -> bool:
        return self._scanner is not None

    def feed_chunk(self, chunk: str) -> list[tuple[Path, int, int]] | None:
        """Return the path, start and end of each item of an outermost list that `chunk` closes."""
        self._length += len(chunk)
        spans: list[tuple[Path, int, int]] = []
        while chunk:
            if (scanner := self._scanner) is None:
                chunk = self._find_next_value(self._unsearched_text + chunk)
                continue
            try:
                scanner.feed_chunk(chunk)
            except JsonSyntaxError:
                # Ignore everything after a malformed value, unless an end tag shows it was reasoning.
                self._scanner, self._open_reasoning_tag = (
                    None,
                    "" if scanner.tree or len(scanner.stack) > 1 else None,
                )
                return spans + (scanner.item_spans if self._is_answer else [])
            if scanner.stack and not scanner.item_spans and self.tree is not None:
                break
            spans += self._collect_item_spans(scanner)
            chunk = scanner.unread if self._scanner is None else ""
        return spans

    def _collect_item_spans(self, scanner: StreamScanner) -> list[tuple[Path, int, int]]:
        spans, scanner.item_spans = scanner.item_spans, []
        self.is_repaired = bool(scanner.repairs)
        is_closed = scanner.tree is not None and not scanner.stack
        if is_closed:
            self._scanner = None
        if not self._is_answer:
            return []
        if scanner.tree is not None and not self._lines:
            self.tree = scanner.tree
        if is_closed and self._accepts_json_lines and type(scanner.tree) is dict:
            spans.append(((len(self._lines),), self._value_start, self._length - len(scanner.unread)))
            self._lines.append(scanner.tree)
            if len(self._lines) > 1:
                self.tree = self._lines
        return spans

    def _find_next_value(self, text: str) -> str:
        """Skip prose and reasoning. Return `text` from the next opener on, or "" if it has none yet."""
        pos = 0
        while marker := find_marker(text, pos, self._open_reasoning_tag):
            kind, start, end = marker
            if kind == "reasoning_start":
                self._open_reasoning_tag = self._open_reasoning_tag or text[start:end]
                self._unsearched_text = text[end:][-_MAX_TAG_LENGTH:]
                return ""
            if _match_partial_tag(text, start):
                break
            self._extend_preamble(text[pos:start])
            pos = end
            if kind in ("reasoning", "reasoning_end"):
                self._discard_as_reasoning()
            elif kind == "opener":
                self._unsearched_text = ""
                self._start_value(self._length - len(text) + start)
                return text[start:]
        resume_offset = marker[1] if marker else max(pos, len(text) - _MAX_TAG_LENGTH)
        self._extend_preamble(text[pos:resume_offset])
        self._unsearched_text = text[resume_offset:]
        return ""

    def _extend_preamble(self, prose: str) -> None:
        self._preamble = (self._preamble + prose)[-2 * _MAX_PREAMBLE_LENGTH :]

    def _discard_as_reasoning(self) -> None:
        self.tree, self._lines, self._preamble = None, [], ""
        self._open_reasoning_tag, self._has_reasoning_ended = None, True

    def _start_value(self, start: int) -> None:
        preamble, self._preamble = self._preamble, ""
        self._may_be_reasoning |= (
            len(preamble) > _MAX_PREAMBLE_LENGTH or _search_reasoning_phrase(preamble) is not None
        )
        is_next_line = bool(self._lines) and not preamble.strip(", \t\r\n")
        if not is_next_line:
            self._lines = []
        is_introduced = _search_answer_introduction(preamble[-40:]) is not None and (
            self._has_reasoning_ended or not self._may_be_reasoning
        )
        self._is_answer = is_next_line or is_introduced
        if self._is_answer and not is_next_line:
            self.tree = None
        self._scanner, self._value_start = StreamScanner(self._max_depth, start), start
