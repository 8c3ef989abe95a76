"""Candidates that are not an object or a list: `two`, `**True**`, `"a quoted string"`."""

import re
from collections.abc import Iterator

from truecast.core.json_value import UnquotedString
from truecast.core.limits import Limits
from truecast.syntax.candidates import Candidate, find_candidates, scan_candidate
from truecast.syntax.grammar import OPENERS, QUOTES, JsonSyntaxError, parse_token
from truecast.syntax.reply_text import mask_spans
from truecast.syntax.tokenizer import match_opener

SENTENCE_TERMINATORS = ".。!"
_MAX_PHRASE_LENGTH = 200
_MAX_BLOCKS = 500
_find_blocks = re.compile(
    r"""(?:`{3,}+|~{3,}+)(?:(?P<language>\w*+)[ \t\r]*+\n)?
        (?P<fenced>(?:[^`~]++|`(?!``)|~(?!~~))*+)(?P<closed>`{3,}+|~{3,}+)?
    | <(?P<tag>\w{1,20})>(?P<tagged>[^<]*+)</(?P=tag)>""",
    re.X,
).finditer
_match_fence = re.compile(r"```\w*+(.*)```", re.S).fullmatch
_ANSWER_LABEL = r"""(?:(?:final[ _]?)?answer|result|output|label|class(?:ification)?|category|sentiment
    |priority|verdict|정답|답변?|결과|분류|감정)"""
_match_label = re.compile(rf"[*_]*+{_ANSWER_LABEL}[*_ ]*+[:：](?:\*\*(?=\s))?", re.X | re.I).match
# The other labels may name one field of a record.
_search_answer_line = re.compile(r"^[*_]*+(?:(?:final )?answer|정답|답)[*_ ]*+[:：].*+", re.I | re.M).search
_match_answer_tag = re.compile(_ANSWER_LABEL, re.X | re.I).fullmatch
_search_separator = re.compile(r"(?:\A|[\n:：>]|\bis)\s*+\Z").search
_match_emphasis = re.compile(r"(?:(\*{1,3}|_{1,2}|`|\$)|\\boxed\{)(.+?)(?(1)\1|\})[.。!]?", re.S).fullmatch
_replace_end_token = re.compile(r"(?:<\|\w{1,20}\|>|</s>|<end_of_turn>)\Z").sub
search_sentence_signal = re.compile(
    r"[.,:;!?。](?:\s|$)|\n|(?:\S+\s+){5}|^(?:I|I'm|Sorry|Unable|죄송\w*)\s|니다$"
).search


def parse_sole_value(text: str, limits: Limits) -> Candidate | None:
    """Parse the value of any type that spans all of `text`, optionally fenced."""
    body = text.strip()
    if fence := _match_fence(body):
        body = fence[1].strip()
    if not body.startswith(OPENERS):
        value, repair = parse_token(body)
        return parse_quoted_string(body, limits) if repair == "bare_value" else Candidate(0, len(body), value)
    try:
        candidates = find_candidates(body, limits).candidates
    except JsonSyntaxError as error:
        return Candidate(0, len(body), None, error=error)
    return candidates[0] if [(c.start, c.end) for c in candidates] == [(0, len(body))] else None


def parse_quoted_string(text: str, limits: Limits) -> Candidate | None:
    """Parse the string whose quotes enclose all of `text`."""
    body = text.strip()
    if body[:1] not in QUOTES or body[0] == "`":
        return None
    try:
        candidate = scan_candidate(f"[{body}]", 0, limits)
    except JsonSyntaxError:
        return None
    if candidate.is_unclosed and not candidate.tree and body.count(body[0]) - body.count(f"\\{body[0]}") == 1:
        error = JsonSyntaxError("truncated", "the string never closes", len(text))
        return Candidate(0, len(text), None, error=error, is_unclosed=True)
    if (
        candidate.error
        or candidate.end != len(body) + 2
        or len(candidate.tree) != 1
        or body[-1] not in QUOTES[body[0]]
    ):
        return None
    return Candidate(0, len(text), candidate.tree[0], [(kind, ()) for kind, _ in candidate.repairs])


def is_double_encoded(candidate: Candidate) -> bool:
    """Whether a quoted reply is a JSON value in a string, as opposed to prose or a fence of quotes."""
    return candidate.error is None and candidate.tree.lstrip(" ").startswith((*OPENERS, *QUOTES))


def iter_scalar_candidates(text: str, containers: list[Candidate], limits: Limits) -> Iterator[Candidate]:
    """Yield each scalar that spans `text`, a fence or a tag. A word inside a sentence is not a candidate."""
    # Strings inside the containers may contain fences.
    masked = mask_spans(text, [(candidate.start, candidate.end) for candidate in containers])
    blocks = [
        block for block in _find_blocks(masked) if (block["language"] or "").lower() in ("", "json", "text")
    ]
    if len(blocks) > _MAX_BLOCKS:
        raise JsonSyntaxError(
            "too_large", f"the reply has over {_MAX_BLOCKS} fences and tags", blocks[-1].start()
        )
    if all(map(_is_inline_markup, blocks)):
        blocks = []
    for block in blocks:
        is_fenced = block["fenced"] is not None
        body = text[slice(*block.span("fenced" if is_fenced else "tagged"))]
        if candidate := _parse_scalar_answer(body, limits):
            candidate.start, candidate.end = block.span()
            if is_fenced and not block["closed"] and not body.endswith(("\n", '"')):
                candidate.error, candidate.is_unclosed = (
                    JsonSyntaxError("truncated", "the fence never closes", len(text)),
                    True,
                )
            candidate.repairs.append(("fence" if is_fenced else "prose", ()))
            yield candidate
    if not blocks and (
        candidate := _parse_scalar_answer(text[(start := _find_answer_line_start(masked)) :], limits)
    ):
        candidate.start, candidate.end = start, len(text)
        yield candidate


def _is_inline_markup(block: re.Match[str]) -> bool:
    """Whether `block` only formats a word of a sentence, as in `not <b>true</b>`, or reports an error."""
    tag = block["tag"] or ""
    if block["language"] is not None or _match_answer_tag(tag):
        return False
    return tag == "error" or not _search_separator(block.string[max(block.start() - 20, 0) : block.start()])


def _find_answer_line_start(text: str) -> int:
    """Return the offset of the last line if it is the only one like `Answer: 42`, or else 0."""
    line = _search_answer_line(text)
    if not line or text[line.end() :].strip():
        return 0
    return line.start()


def _parse_tuple(body: str, limits: Limits) -> Candidate | None:
    candidate = scan_candidate(body, 0, limits) if match_opener(body, 0) else None
    return candidate if candidate and candidate.end == len(body) and not candidate.is_malformed else None


def _parse_scalar_answer(text: str, limits: Limits) -> Candidate | None:
    body = _replace_end_token("", text.strip().lstrip("\ufeff")).rstrip()
    if label := _match_label(body):
        body = body[label.end() :].strip().removesuffix("**" if label[0].count("*") == 2 else "")
    while len(body) < _MAX_PHRASE_LENGTH and (match := _match_emphasis(body)):
        body = match[2]
    if not (candidate := parse_quoted_string(body.removesuffix("."), limits)):
        if body.startswith("(") and (candidate := _parse_tuple(body, limits)):
            return candidate
        # "- " starts a bullet, not a negative number.
        if not body or body.startswith((*OPENERS, "- ")) or len(body) > _MAX_PHRASE_LENGTH:
            return None
        value, repair = parse_token(body if body.endswith("..") else body.rstrip(SENTENCE_TERMINATORS))
        candidate = Candidate(0, 0, value, [(repair, ())] if repair else [])
        if type(value) is UnquotedString:
            # Only the schema determines whether a final period is part of the value.
            candidate.tree = UnquotedString(body)
    candidate.end = len(text)
    if body != text.strip() or (
        body[-1] in SENTENCE_TERMINATORS and type(candidate.tree) is not UnquotedString
    ):
        candidate.repairs.append(("prose", ()))
    return candidate
