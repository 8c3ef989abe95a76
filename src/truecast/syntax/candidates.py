"""Finds every object and list in a reply, among fences, prose and reasoning.

Invariants
- Text inside a value (closed, truncated or malformed) is never a candidate of its own.
- Text inside a reasoning block is never a candidate.

Cost: linear. The search always resumes at or after the offset where the scanner stopped.
"""

import re
from dataclasses import dataclass, field

from truecast.core.json_value import JsonValue, Path, format_path
from truecast.core.limits import Limits
from truecast.core.results import RepairKind
from truecast.syntax import reasoning
from truecast.syntax.escapes import unescape_string
from truecast.syntax.grammar import BARE_KEY, QUOTE, QUOTED_KEY, JsonSyntaxError
from truecast.syntax.grouped_numbers import has_split_number
from truecast.syntax.markers import find_marker
from truecast.syntax.native_decoder import decode_last_container, decode_short_container
from truecast.syntax.scanner import Scanner

# No real reply has this many brackets in its prose. The limit bounds the time to reject malformed input.
_MAX_STRAY_BRACKETS = 10_000

# An opening that only data has, which excludes a bracket that belongs to prose.
match_data_start = re.compile(
    rf"[\s{{\[｛［(]{{0,200}}+(?:u?{QUOTE}|(?<=[{{｛\s]){BARE_KEY}[ \"]?[:：]|//|/\*)|\[\s*+[{{\[]"
).match
_match_non_json_start = re.compile(r"""\[?\s*+(?:'|\{\s*+[^"}])""").match
_match_section_header = re.compile(r"\[\[ ## \w++ ## \]\]").match  # DSPy's field delimiter.
_match_escaped_text = re.compile(r'(?:[^"\\]++|\\.)*+', re.S).match
_find_brackets_and_strings = re.compile(r'[{\[｛［]|([}\]｝］])|("(?:[^"\\\n]++|\\.)*+)"?').finditer
_SCALAR = r'(?:"[^"\n]*+"|-?\d[\d.]*+|true|false|null)'
# Text after a value which shows that it closed too early, or that it is a member of a larger value.
_match_continuation = re.compile(
    rf"""[\s}}\]]*+(?: [,，]\s*+(?:{QUOTED_KEY}\s*+(?:[:：,\]]|\Z) | -?\d[\d.]*+\s*+[,\]]
            | {BARE_KEY}:\s*+(?:["'{{\[]|true|false|[\d.]++\s*+(?:,|\Z)|[^{{}}\n]{{1,200}}+\s*+\}}))
        | {QUOTED_KEY}\s*+:\s*+(?:[-\d"'{{\[]|true|false|null)[^\n]*+\s*+(?<=[,}}\s])(?:[}}"]|\Z)
        | {QUOTED_KEY}:[ ]?{_SCALAR}\s*+\Z | (?<=\][ ])\*[ ]\d )""",
    re.X,
).match
_search_preceding_key = re.compile(
    rf"""(?:[,，]\s*+{QUOTED_KEY}\s*+[:：] | ":[ ]?{_SCALAR}[\s}}\]]*+,)\s*+\Z""", re.X
).search
_match_remaining_items = re.compile(r"(?:,[\w .,-]*\w|[\s,]++\d[\d., ]*+)\s*+\]").fullmatch
_match_last_brace = re.compile(r"[\s,]*+\}\s*+\Z").match
_match_line_separator = re.compile(r"(?:[\s,;]|//[^\n]*+\n)*+(?:(?:[-*•]|\d+[.)])[ ]++)?").fullmatch


@dataclass(slots=True)
class Candidate:
    """One value in a reply, or the part of it that could be scanned."""

    start: int
    end: int
    tree: JsonValue
    repairs: list[tuple[RepairKind, Path]] = field(default_factory=list)
    error: JsonSyntaxError | None = None
    # Whether the text ends inside it.
    is_unclosed: bool = False
    is_malformed: bool = False
    # If it is truncated: the path at which its data ends.
    truncation_path: Path | None = None
    # Whether only a comma, a line break or a bullet separates it from the previous candidate.
    follows_previous: bool = False
    # The offset at which the preceding reasoning ends.
    reasoning_end: int = 0
    # The text of each comment, keyed by its offset.
    comments: dict[int, str] = field(default_factory=dict)

    @property
    def is_truncated(self) -> bool:
        return self.error is not None and self.error.kind == "truncated"


@dataclass(slots=True)
class CandidateSearch:
    candidates: list[Candidate] = field(default_factory=list)
    reasoning_spans: list[tuple[int, int]] = field(default_factory=list)


def find_candidates(text: str, limits: Limits) -> CandidateSearch:
    """Raises `JsonSyntaxError` for an error that invalidates the whole reply."""
    search, pos, reasoning_end, stray_count = CandidateSearch(), 0, 0, 0
    while marker := find_marker(text, pos):
        kind, start, pos = marker
        last = search.candidates[-1] if search.candidates else None
        if kind == "reasoning_start":
            raise JsonSyntaxError("truncated", "the reply ends inside a reasoning block", start)
        if kind == "reasoning":
            reasoning_end = pos
            search.reasoning_spans.append((start, pos))
        elif kind == "reasoning_end":
            search, reasoning_end = CandidateSearch(reasoning_spans=[(0, pos)]), pos
        elif kind == "closer":
            if last and last.error is None and _is_actual_closer(text, last, start):
                last.error = _create_early_close_error(last.end)
            elif (
                last
                and last.follows_previous
                and start - last.end < 100
                and not text[last.end : start].strip()
            ):
                _check_sequence_start(search.candidates)
        elif section := _match_section_header(text, start):
            pos = section.end()
        elif kind != "placeholder":
            if kind == "escaped_opener":
                candidate = _scan_escaped_candidate(text, start, limits)
            else:
                candidate = scan_candidate(
                    text, start, limits, may_be_last=stray_count < 3 and len(search.candidates) < 3
                )
            if candidate.error:
                tag_offset = reasoning.find_enclosed_end_tag(
                    text, start, candidate.end + 30, is_malformed=candidate.is_malformed
                )
                candidate.end = min(candidate.end, tag_offset or candidate.end)
            pos, candidate.reasoning_end = max(pos, candidate.end), reasoning_end
            is_ambiguous = candidate.error is not None and candidate.error.kind == "ambiguous"
            if is_ambiguous or not (
                candidate.is_malformed and _is_prose_bracket(text, start, candidate.tree)
            ):
                candidate.follows_previous = (
                    last is not None and _match_line_separator(text, last.end, start) is not None
                )
                candidate.error = candidate.error or _check_adjacent_text(
                    text, candidate, last.end if last else 0
                )
                search.candidates.append(candidate)
            if last and _is_new_json_line(text, candidate, last):
                continue
            stray_count += 4 * candidate.is_malformed  # A malformed candidate costs more to scan.
        if (stray_count := stray_count + 1) > _MAX_STRAY_BRACKETS:
            raise JsonSyntaxError(
                "too_large", f"the reply has over {_MAX_STRAY_BRACKETS:,} stray brackets", start
            )
    return search


def scan_candidate(text: str, start: int, limits: Limits, *, may_be_last: bool = False) -> Candidate:
    """Scan the value that opens at `start`."""
    decoded = None
    if not _match_non_json_start(text, start):
        decoded = decode_last_container(text, start, limits.depth) if may_be_last else None
        decoded = decoded or decode_short_container(text, start, limits.depth)
    candidate = Candidate(start, decoded[1], decoded[0]) if decoded else _scan_malformed(text, start, limits)
    if candidate.error is None and has_split_number(text[start : candidate.end]):
        message = "a comma may separate two items or the digits of one number; put a space after every comma"
        candidate.error = JsonSyntaxError("ambiguous", f"{message}, and write no thousands separator", start)
    return candidate


def _scan_malformed(text: str, start: int, limits: Limits) -> Candidate:
    scanner, is_malformed = Scanner(limits.depth), False
    try:
        scanner.scan_text(text, start)
    except JsonSyntaxError as error:
        if error.kind == "too_large":
            raise
        if end := _find_malformed_end(text, scanner, start, error.offset):
            return Candidate(start, end, scanner.tree, error=error.with_traceback(None), is_malformed=True)
        is_malformed = True
    candidate = Candidate(start, scanner.pos, scanner.tree, scanner.repairs, is_malformed=is_malformed)
    candidate.truncation_path, conflict_path = scanner.omission_path, scanner.find_conflicting_key()
    candidate.comments = scanner.comments
    if [closer for _, closer in scanner.stack] == ["}}"] and _match_last_brace(text, scanner.pos):
        candidate.end = len(text)
        candidate.error = JsonSyntaxError("invalid", "the object opens with `{{` but closes with `}`", start)
    elif scanner.stack or scanner.tree is None:
        candidate.end, candidate.is_unclosed = len(text), True
        candidate.error = JsonSyntaxError("truncated", "the value never closes", len(text))
        if candidate.truncation_path is None and scanner.stack:
            candidate.truncation_path = conflict_path or scanner.get_current_path()
    elif candidate.truncation_path is not None:
        candidate.error = JsonSyntaxError(
            "truncated",
            f"data was omitted at {format_path(candidate.truncation_path)}",
            scanner.omission_offset,
        )
    elif conflict_path:
        candidate.error = JsonSyntaxError(
            "ambiguous", "this key is given twice, with different values", start, conflict_path
        )
    elif scanner.ambiguous_escape_path is not None:
        message = (
            f"a backslash at {format_path(scanner.ambiguous_escape_path)} may be literal or start an escape; "
            r"write `\\` for a backslash, or a `\u` escape for a control character"
        )
        candidate.error = JsonSyntaxError("ambiguous", message, start)
    return candidate


def _is_new_json_line(text: str, candidate: Candidate, last: Candidate) -> bool:
    """JSON Lines are exempt from the bracket limit, unless they are tiny or repeat the previous line."""
    if not candidate.follows_previous or candidate.error or candidate.end - candidate.start < 8:
        return False
    return text[candidate.start : candidate.end] != text[last.start : last.end]


def _is_prose_bracket(text: str, start: int, tree: JsonValue) -> bool:
    """Whether a malformed value is a bracket that belongs to prose, like `[0, 1)` or `{x + 1}`."""
    if match_data_start(text, start):
        return False
    return not tree or (start > 0 and text[start - 1] != "\n" and not _has_container(tree))


def _has_container(tree: JsonValue) -> bool:
    return any(isinstance(item, (dict, list)) for item in tree)


def _find_malformed_end(text: str, scanner: Scanner, start: int, error_offset: int) -> int | None:
    """Return the offset at which the brackets balance, if any. A bracket of prose ends at its error."""
    is_prose = _is_prose_bracket(text, start, scanner.tree)
    depth = sum(len(closer) for _, closer in scanner.stack if closer != ")")
    for token in _find_brackets_and_strings(
        text, scanner.member_start, error_offset + 200 if is_prose else len(text)
    ):
        if token[2] is None:
            depth += -1 if token[1] else 1
        if depth == 0:
            return max(token.end(), error_offset)
    if is_prose:
        return max(error_offset, start + 1)
    # A stray quote may have hidden the closers.
    balance = sum(text.count(pair[0], start) - text.count(pair[1], start) for pair in ("{}", "[]"))
    return len(text) if balance <= 0 and text[start] in "{[" else None


def _scan_escaped_candidate(text: str, start: int, limits: Limits) -> Candidate:
    """Scan a double-encoded value, as in `{\\"qty\\": 2}`, with or without enclosing quotes."""
    end = _match_escaped_text(text, start).end()  # type: ignore[union-attr]
    unescaped = unescape_string(text[start:end].rstrip("\\"))[0]
    marker = find_marker(unescaped, 0)
    is_nested_encoding = (
        marker is not None
        and marker[0] == "escaped_opener"
        and unescaped.count("\\") * 2 <= text.count("\\", start, end)
    )
    candidate = (_scan_escaped_candidate if is_nested_encoding else scan_candidate)(unescaped, 0, limits)
    if candidate.error is None and find_marker(unescaped, candidate.end):
        candidate.error = _create_early_close_error(start)
    if candidate.error:
        candidate.error.offset = start
    candidate.start, candidate.end = start, end + text.startswith('"', end)
    candidate.repairs.insert(0, ("double_encoded", ()))
    return candidate


def _check_adjacent_text(text: str, candidate: Candidate, prose_start: int) -> JsonSyntaxError | None:
    start = candidate.start
    if _match_continuation(text, candidate.end) and (
        match_data_start(text, start) or not text[prose_start:start].strip()
    ):
        return _create_early_close_error(candidate.end)
    if not candidate.follows_previous and _search_preceding_key(text, max(prose_start, start - 100), start):
        return JsonSyntaxError("invalid", "the value is a member of an object that never opens", start)
    return None


def _is_actual_closer(text: str, last: Candidate, offset: int) -> bool:
    """Whether the stray closer at `offset` is the actual end of `last`."""
    if (
        offset - last.end < 100
        and text[last.start] == "["
        and _match_remaining_items(text, last.end, offset + 1)
    ):
        return True
    if not match_data_start(text, last.start):
        return False
    before = text[max(last.end, offset - 100) : offset].rstrip()
    return before.endswith(('"', "'")) and not text.startswith(('"', "'"), offset + 1)


def _check_sequence_start(candidates: list[Candidate]) -> None:
    """A stray closer ends a sequence of values. Unless they share keys, the first one closed too early."""
    first, last = (
        next(candidate for candidate in reversed(candidates) if not candidate.follows_previous),
        candidates[-1],
    )
    if not (type(first.tree) is type(last.tree) is dict and first.tree.keys() & last.tree.keys()):
        first.error = first.error or _create_early_close_error(first.end)


def _create_early_close_error(offset: int) -> JsonSyntaxError:
    return JsonSyntaxError("invalid", "the value closes here, but its data continues", offset)
