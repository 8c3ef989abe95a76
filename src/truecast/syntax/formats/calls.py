"""Reads the arguments of one tool call. Nothing is evaluated.

Python and Gemma arguments are rewritten to JSON syntax, so that the JSON scanner reads every literal.
"""

import re
from dataclasses import dataclass, field

from truecast.core.json_value import JsonValue
from truecast.core.limits import Limits
from truecast.syntax.candidates import Candidate, scan_candidate
from truecast.syntax.formats import UntypedText, add_member
from truecast.syntax.formats.markup import ARGUMENT_FORMATS, CALL_TAG, CallFormat
from truecast.syntax.grammar import ATOM, JsonSyntaxError

_FUNCTION_NAME = r"[^\W\d][\w.]{0,100}+"
_KEYWORD = r"[^\W\d]\w{0,100}+"
# A call up to its first keyword. Positional arguments may precede it.
PYTHON_CALL = (
    rf"(?:\[\s{{0,20}}+)?(?<![\w.]){_FUNCTION_NAME}\("
    rf"(?:[^()=]{{0,200}},)?\s*+(?P<keyword>{_KEYWORD})[ ]?=(?!=)"
)
_match_python_opener = re.compile(rf"\s*+(\[\s*+)?({_FUNCTION_NAME})\(").match
_match_next_python_call = re.compile(rf"\s*+,\s*+({_FUNCTION_NAME})\(").match
_match_list_closer = re.compile(r"\s*+,?\s*+\]").match
_match_python_token = re.compile(
    rf"""\s*+(?: (?P<keyword>{_KEYWORD})\s*+= | (?P<opener>[(\[{{]) | (?P<closer>[)\]}}]) | [,:]
    | (?P<literal> (?P<triple>\"{{3}}|'{{3}})(?:\\.|(?!(?P=triple))[^\\])*+(?P=triple)
        | "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+' | {ATOM} ) (?=\s*+[,:)\]}}]) )""",
    re.X | re.S,
).match
_match_json_opener = re.compile(r"\s*+(```\w*+\s*+)?(?=[{\[])").match
_match_fence_closer = re.compile(r"\s*+```").match
_match_unfinished_tag = re.compile(r"\s*+(?:<arg_key>[^<]*+(?:</arg_key>\s*+)?)?[^>]*+\Z").match
_search_call_tag = re.compile(CALL_TAG).search
_escape_characters = re.compile(r'[\x00-\x1f"\\]').sub
_ARGUMENT_TAGS = [
    (re.compile(rf"\s*+{tags.opener}").match, re.compile(tags.closer).search, tags.is_padded)
    for tags in ARGUMENT_FORMATS
]


@dataclass(slots=True)
class CallReader:
    """Reads calls from `pos` on. After a `JsonSyntaxError`, `calls` has those that closed."""

    text: str
    pos: int
    limits: Limits
    # The function name, which may be empty, and the arguments of each call.
    calls: list[tuple[str, Candidate]] = field(default_factory=list)
    # The keywords of the Python calls, including those of a call that could not be read.
    keywords: list[str] = field(default_factory=list)

    def read_call(self, call_format: CallFormat, name: str) -> None:
        """Read the body and the closer. A server may strip the closer, so only tagged arguments need it."""
        match_closer = re.compile(rf"\s*+(?:{call_format.closer or '(?!)'})").match
        if _match_python_opener(self.text, self.pos):
            self.read_python_calls()
        elif opener := _match_json_opener(self.text, self.pos):
            self.pos = opener.end()
            self.calls.append((name, self._read_json_arguments(call_format.string_delimiter)))
            if opener[1] and (fence := _match_fence_closer(self.text, self.pos)):
                self.pos = fence.end()
        else:
            start, members = self.pos, self._read_tagged_arguments()
            if not (name and match_closer(self.text, self.pos)):
                raise self._create_error(is_truncated=bool(_match_unfinished_tag(self.text, self.pos)))
            self.calls.append((name, Candidate(start, self.pos, members)))
        if closer := match_closer(self.text, self.pos):
            self.pos = closer.end()

    def read_python_calls(self) -> None:
        """Read `f(a=1)` or `[f(a=1), g(b=2)]`."""
        if not (opener := _match_python_opener(self.text, self.pos)):
            raise self._create_error(is_truncated=False)
        self.pos = opener.end()
        self.calls.append((opener[2], self._read_python_arguments()))
        if not opener[1]:
            return
        while next_call := _match_next_python_call(self.text, self.pos):
            self.pos = next_call.end()
            self.calls.append((next_call[1], self._read_python_arguments()))
        if not (closer := _match_list_closer(self.text, self.pos)):
            raise self._create_error(is_truncated=self.text.find("]", self.pos) < 0)
        self.pos = closer.end()

    def _read_python_arguments(self) -> Candidate:
        segments, depth, expects_keyword = ["{"], 1, True
        while token := _match_python_token(self.text, self.pos):
            keyword, kind = token["keyword"], token.lastgroup
            if bool(keyword) != expects_keyword and kind != "closer":
                break
            self.pos = token.end()
            depth += (kind == "opener") - (kind == "closer")
            if depth == 0:
                return self._scan_rewritten("".join(segments) + "}")
            self.keywords += [keyword] if keyword else []
            segments.append(f'"{keyword}": ' if keyword else token[0] + " " * (kind is None))
            expects_keyword = depth == 1 and token[0].endswith(",")
        if self.text.find(")", self.pos) < 0:
            raise self._create_error(is_truncated=True)
        raise JsonSyntaxError("invalid", "each argument of a call must be a keyword and a literal", self.pos)

    def _read_json_arguments(self, delimiter: str) -> Candidate:
        if not delimiter:
            arguments = scan_candidate(self.text, self.pos, self.limits)
            self.pos = arguments.end
            return arguments
        segments: list[str] = []
        depth = 0
        pattern = (
            rf'{re.escape(delimiter)}(.*?)(?:{re.escape(delimiter)}|\Z)|"(?:[^"\\]++|\\.)*+"?|[{{}}\[\]]'
        )
        for token in re.compile(pattern, re.S).finditer(self.text, self.pos):
            segments += (
                self.text[self.pos : token.start()],
                token[0] if token[1] is None else _quote(token[1]),
            )
            self.pos = token.end()
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth == 0:
                return self._scan_rewritten("".join(segments))
        raise self._create_error(is_truncated=True)

    def _scan_rewritten(self, json_text: str) -> Candidate:
        arguments = scan_candidate(json_text, 0, self.limits)
        if arguments.error and not arguments.is_unclosed:
            raise JsonSyntaxError(arguments.error.kind, arguments.error.message, self.pos)
        if arguments.error or arguments.end < len(json_text):
            raise self._create_error(is_truncated=False)
        # The rewritten syntax is part of the format, not a repair.
        arguments.repairs = [pair for pair in arguments.repairs if pair[0] not in ("bare_key", "quotes")]
        return arguments

    def _read_tagged_arguments(self) -> dict[str, JsonValue]:
        members: dict[str, JsonValue] = {}
        for match_opener, search_closer, is_padded in _ARGUMENT_TAGS:
            while opener := match_opener(self.text, self.pos):
                if not (closer := search_closer(self.text, opener.end())):
                    raise self._create_error(is_truncated=True)
                value = self.text[opener.end() : closer.start()]
                if _search_call_tag(value):  # A closer is missing, so `value` includes the next argument.
                    raise self._create_error(is_truncated=False)
                if is_padded:
                    value = re.sub(r"\A\r?\n|\r?\n\Z", "", value)
                is_string = opener.groupdict().get("is_string")
                add_member(
                    members, opener["key"].strip(), value if is_string else UntypedText(value), self.pos
                )
                self.pos = closer.end()
        return members

    def _create_error(self, *, is_truncated: bool) -> JsonSyntaxError:
        if is_truncated:
            return JsonSyntaxError("truncated", "the tool call never closes", len(self.text))
        return JsonSyntaxError("invalid", "the tool call is malformed", self.pos)


def _quote(raw: str) -> str:
    """Return a JSON string without a short escape, which a backslash repair could reinterpret."""
    return '"' + _escape_characters(lambda character: f"\\u{ord(character[0]):04x}", raw) + '"'
