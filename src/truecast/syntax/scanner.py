"""Scans one object or list of malformed JSON into a tree, for complete replies and streams.

Invariants
- The scanner pauses only between members or inside a string, so it can resume with more text.
- No container is closed implicitly: the stack is empty only if the text contained every closer.

Cost: linear, with an explicit stack. Three strategies give the same result at different speeds. A well-formed
list item goes to a compiled parser, a regular member takes one regex match (`_scan_regular_members`), and
anything else is scanned token by token (`_scan_irregular_member`).
"""

import re

from truecast.core.json_value import JsonValue, MissingValue, UnquotedString
from truecast.syntax import member_patterns, tokenizer
from truecast.syntax.builder import TreeBuilder
from truecast.syntax.escapes import has_ambiguous_escape, unescape_string
from truecast.syntax.grammar import COMMAS, JsonSyntaxError, parse_token
from truecast.syntax.native_decoder import decode_short_container
from truecast.syntax.omission_patterns import search_omission_phrase
from truecast.syntax.strings import OpenString, match_irregular_string
from truecast.syntax.tokenizer import IncompleteTokenError

# Token-by-token scanning is slow. The limit bounds the time to reject malformed input.
_MAX_IRREGULAR_MEMBERS = 30_000
_EMPTY_VALUES = ("null", "None", "false", '""', "[]")
_search_empty_member = re.compile(
    r"""\b([^\W\d_]\w*+)["']?:[ ]?(?:null|None|false|""|\[\]),?[ \t]*+\Z"""
).search
_search_control_character = re.compile(r"[\x00-\x1f]").search


class Scanner(TreeBuilder):
    # Whether the text may still grow.
    is_streaming = False
    # Whether each list item is reported to `_on_item_read`.
    reports_items = False

    def __init__(self, max_depth: int) -> None:
        super().__init__(max_depth)
        self._string: OpenString | None = None
        self._string_step: str | int = 0
        self._key_cache: dict[str, str] = {}
        self._token_cache: dict[str, JsonValue] = {}
        self._comment_cache: set[str] = set()
        # After the compiled parser fails on an item, it is skipped with exponential backoff.
        self._decode_failure_count = self._decode_skip_count = 0
        self._irregular_member_count = 0

    @property
    def member_start(self) -> int:
        """The last offset that is known to lie outside every string."""
        return self._string.start if self._string else self.pos

    def scan_text(self, text: str, pos: int) -> None:
        """Scan from the opener at `pos` until the value closes or `text` ends. Raises `JsonSyntaxError`."""
        self.pos = pos
        try:
            if self.tree is None:
                self._read_value(text, pos, 0)
            while self.stack:
                if self._string:
                    self._read_string(text, self._string)
                    continue
                self._scan_regular_members(text)
                if self.stack:
                    self._scan_irregular_member(text)
        except IncompleteTokenError:
            return

    def _on_item_read(self, start: int, end: int) -> None:
        """Called after each scalar list item."""

    def _scan_regular_members(self, text: str) -> None:
        """Scan consecutive members that match `member_patterns`."""
        key_cache, token_cache, pos = self._key_cache, self._token_cache, self.pos
        container, closer = self.stack[-1]
        match_next = member_patterns.match_member if type(container) is dict else member_patterns.match_item
        while match := match_next(text, pos):
            comma, comment, key, _, double_quoted, single_quoted, integer, token, opener, end = match.groups()
            if comment:
                if end or (comment not in self._comment_cache and search_omission_phrase(comment)):
                    break
                self._comment_cache.add(comment)
                self._record_comment(text, match.start(2), comment)
            if end:
                if end != closer or (comma and not container):
                    break
                if comma:
                    self._record_repair("trailing_comma")
                pos = match.end()
                self._close_container(pos)
                if not self.stack:
                    break
                container, closer = self.stack[-1]
                match_next = (
                    member_patterns.match_member if type(container) is dict else member_patterns.match_item
                )
                continue
            step = (key_cache.get(key) or self._parse_key(key)) if key else len(container)
            if (not comma) is not (not container) or (key and step in container):
                break
            pos = match.end()
            if double_quoted is not None:
                value: JsonValue = (
                    self._unescape_value(double_quoted, step) if "\\" in double_quoted else double_quoted
                )
            elif integer:
                value = int(integer)
            elif token:
                value = token_cache[token] if token in token_cache else self._parse_token(token, step)
            elif single_quoted is not None:
                if "quotes" not in self._repair_counts:
                    self._record_repair("quotes", step)
                value = (
                    self._unescape_value(single_quoted, step, "'") if "\\" in single_quoted else single_quoted
                )
            elif not key and (decoded := self._decode_item(text, pos - 1)):
                value, pos = decoded
            else:
                container, closer = self._open_container(step, "}" if opener == "{" else "]", pos - 1)
                match_next = member_patterns.match_member if opener == "{" else member_patterns.match_item
                continue
            if key:
                container[step] = value
            else:
                container.append(value)
                if self.reports_items:
                    self._on_item_read(match.start(4), pos)
        self.pos = pos

    def _decode_item(self, text: str, start: int) -> tuple[JsonValue, int] | None:
        if self._decode_skip_count or self.reports_items:
            self._decode_skip_count -= 1
            return None
        decoded = decode_short_container(text, start, self._max_depth - len(self.stack))
        self._decode_failure_count = 0 if decoded else self._decode_failure_count + 1
        self._decode_skip_count = 2**self._decode_failure_count // 4
        return decoded

    def _scan_irregular_member(self, text: str) -> None:
        """Scan one member or one closer, token by token."""
        self._irregular_member_count += 1
        if (
            self._irregular_member_count > max(_MAX_IRREGULAR_MEMBERS, self.pos // 16)
            and not self.is_streaming
        ):
            raise JsonSyntaxError("too_large", "the value needs a repair every few characters", self.pos)
        container, closer = self.stack[-1]
        pos, comma_count = self._skip_to_token(text, self.pos, type(container)), 0
        while text[pos] in COMMAS:
            self._record_punctuation(text[pos])
            pos, comma_count = self._skip_to_token(text, pos + 1, type(container)), comma_count + 1
        end = tokenizer.match_closer(text, pos, closer)
        if comma_count > bool(container) and self.omission_path is None:
            if type(container) is list and not (container and end):
                raise JsonSyntaxError("invalid", "a list item is missing between two commas", pos)
            self._record_repair("extra_comma")
        if end:
            if (
                type(container) is list
                and container
                and tokenizer.search_trailing_comment(text[self.pos : pos])
            ):
                self._record_omission()
            if comma_count:
                self._record_repair("trailing_comma")
            self._record_punctuation(text[pos])
            self.pos = end
            self._close_container(end)
        elif end := tokenizer.match_ellipsis(text, pos):
            self._record_omission()
            self.pos = end
        else:
            if container and not comma_count:
                if closer == ")":  # Python would join the two strings.
                    raise tokenizer.create_unexpected_token_error(text, pos, "a comma")
                self._record_repair("missing_comma")
            if type(container) is list:
                self._read_value(text, pos, len(container))
                return
            key, pos = tokenizer.read_key(text, pos)
            self._record_punctuation(text[pos - 1])
            pos = self._skip_to_token(text, pos, None)
            self._read_value(text, pos, self._parse_key(key), has_bare_key=tokenizer.is_bare_key(key))

    def _read_value(self, text: str, pos: int, step: str | int, *, has_bare_key: bool = False) -> None:
        in_object = isinstance(step, str)
        if opener := tokenizer.match_opener(text, pos):
            closer, self.pos, repair = opener
            self._open_container(step, closer, pos)
            if repair:
                self._record_repair(repair)
        elif not self.is_streaming and (string := match_irregular_string(text, pos, in_object=in_object)):
            value, self.pos, repair = string
            self._record_repair(repair, step)
            self._add_value(step, value)
        elif quote := tokenizer.match_quote(text, pos):
            if quote != '"':
                self._record_repair("quotes", step)
            self._string = OpenString(quote, pos, in_object=in_object, has_bare_key=has_bare_key)
            self._string_step, self.pos = step, pos + len(quote)
        else:
            token, end = tokenizer.read_unquoted_token(text, pos, in_object=in_object)
            scalar = self._parse_token(token, step) if token else MissingValue()
            if type(scalar) is UnquotedString and tokenizer.is_omission_remark(
                text, token, end, self.stack[-1][0]
            ):
                self._record_omission()
            if not (in_object and tokenizer.match_ellipsis(text, pos)):
                self._add_value(step, scalar)
            self.pos = end
            if not in_object:
                self._on_item_read(pos, end)

    def _read_string(self, text: str, string: OpenString) -> None:
        self.pos, is_closed = string.read_text(text, self.pos, is_streaming=self.is_streaming)
        if not is_closed:
            raise IncompleteTokenError
        value, step = "".join(string.segments), self._string_step
        if string.inner_quote_count:
            self._record_repair("inner_quote", step)
        if len(string.quote) == 1 and _search_control_character(value):
            self._record_repair("control_character", step)
        if "\\" in value and not string.is_raw:
            value = self._unescape_value(value, step, string.quote)
        self._string = None
        self._add_value(step, value)
        if isinstance(step, int):
            self._on_item_read(string.start, self.pos)

    def _skip_to_token(self, text: str, pos: int, container_type: type | None) -> int:
        """Return the offset of the next token."""
        while match := tokenizer.match_gap(text, pos, container_type):
            pos = match.end()
            if match["comment"]:
                self._record_comment(text, match.start(), match["comment"])
                if search_omission_phrase(match["comment"]):
                    self._record_omission()
            elif match["unusual_space"]:
                self._record_repair("punctuation")
        return pos

    def _record_comment(self, text: str, offset: int, comment: str) -> None:
        """A comment on the line of an empty member is prefixed with its key: `phone // not stated`."""
        self._record_repair("comment")
        line = text[max(offset - 80, 0) : offset]
        member = line.rstrip(", \t").endswith(_EMPTY_VALUES) and _search_empty_member(line)
        self.comments[offset] = f"{member[1]} {comment}" if member else comment

    def _record_punctuation(self, character: str) -> None:
        if character == ";" or not character.isascii():
            self._record_repair("punctuation")

    def _parse_key(self, token: str) -> str:
        key = token if tokenizer.is_bare_key(token) else token[1:-1]
        if "\\" in key:
            key = self._unescape_value(key, key, token[0])
        if token[0] != '"' or token[-1] != '"':
            self._record_repair("bare_key" if tokenizer.is_bare_key(token) else "quotes", key)
        elif not key.isprintable() and _search_control_character(token):
            self._record_repair("control_character", key)
        self._key_cache[token] = key
        return key

    def _parse_token(self, token: str, step: str | int) -> JsonValue:
        value, repair = parse_token(token)
        if repair:
            self._record_repair(repair, step)
        is_phrase, is_item = type(value) is UnquotedString, isinstance(step, int)
        if is_phrase and (tokenizer.search_ellipsis(token) or (is_item and search_omission_phrase(token))):
            self._record_omission()
        elif is_item or not is_phrase:
            self._token_cache[token] = value
        return value

    def _unescape_value(self, raw: str, step: str | int, quote: str = '"') -> str:
        text, is_repaired = unescape_string(raw)
        if not is_repaired and self.ambiguous_escape_path is None and has_ambiguous_escape(raw):
            self.ambiguous_escape_path = (*self._path, step)
        if is_repaired and (quote == '"' or "\\" in text):
            self._record_repair("backslash", step)
        return text
