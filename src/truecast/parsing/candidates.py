"""Collects the values in a reply that may be its answer."""

import re
from typing import Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.core.json_value import JsonValue, UnquotedString
from truecast.parsing.json_lines import join_json_lines
from truecast.syntax import prose, scalars
from truecast.syntax.candidates import Candidate, match_data_start
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.reply_text import ReplyText

SCALAR_KINDS = frozenset({"string", "number", "boolean"})
# A reply with more distinct candidates than this is rejected as ambiguous.
_MAX_CANDIDATES = 100
# Every control token, tool call, YAML block and table matches this.
_search_format_signal = re.compile(r"<[\w/｜]|\||\[[A-Ze/]|=|:[ *]|\n[ ]*+-|:\r?\n[ ]").search
_match_introduction = re.compile(r"[A-Z][\w ,']*+:[ ](?=[{\[])").match
# The shortest control token leaves this gap.
_TOKEN_GAP = " " * len("</s>")


def collect_candidates(reply: ReplyText, compiled_schema: CompiledSchema[Any]) -> list[Candidate]:
    """Return the distinct candidates in text order. Raises `JsonSyntaxError`."""
    text, kinds = reply.text, compiled_schema.root_node.json_kinds
    quoted_reply = scalars.parse_quoted_string(text, reply.limits)
    if quoted_reply and ("string" in kinds or scalars.is_double_encoded(quoted_reply)):
        return [quoted_reply]
    containers, has_control_tokens = _find_containers(reply, compiled_schema)
    text = reply.text
    candidates = prose.filter_candidates(
        text, join_json_lines(text, containers, compiled_schema), may_be_list="array" in kinds
    )
    if kinds & SCALAR_KINDS or not candidates:
        scalar_candidates = scalars.iter_scalar_candidates(reply.mask_reasoning(), containers, reply.limits)
        candidates = _merge_candidates(
            candidates,
            [candidate for candidate in scalar_candidates if _accept_scalar(candidate, compiled_schema)],
        )
    if has_control_tokens:
        # A token inside a bare answer splits it.
        candidates = [c for c in candidates if not (isinstance(c.tree, str) and _TOKEN_GAP in c.tree)]
        for candidate in candidates:
            candidate.repairs.append(("control_token", ()))
    if len(candidates) > 1:
        candidates_by_text: dict[str, Candidate] = {}
        for candidate in candidates:
            candidates_by_text.setdefault(text[candidate.start : candidate.end], candidate)
        candidates = list(candidates_by_text.values())
    if len(candidates) > _MAX_CANDIDATES:
        raise JsonSyntaxError(
            "ambiguous", f"the reply has over {_MAX_CANDIDATES} different values", candidates[1].start
        )
    return candidates


def _find_containers(reply: ReplyText, compiled_schema: CompiledSchema[Any]) -> tuple[list[Candidate], bool]:
    """Return the objects and lists of every format, and whether control tokens were removed from `reply`."""
    try:
        containers = reply.find_containers()
        if not _may_have_other_format(reply, containers):
            return containers, False
    except JsonSyntaxError:  # The raw text of an argument may look like brackets or a reasoning tag.
        if not _search_format_signal(reply.text):
            raise
    from truecast.parsing.formats import FormatReader

    reader = FormatReader(reply, compiled_schema)
    return reader.find_containers(), reader.has_control_tokens


def _may_have_other_format(reply: ReplyText, containers: list[Candidate]) -> bool:
    """Search only the text outside reasoning and JSON values."""
    text = reply.mask_reasoning()
    if text != reply.text and "to=functions" in reply.text:  # A later channel header masks an earlier call.
        return True
    if "[[ ## " in text:  # A DSPy header starts like a list.
        return True
    pos = len(text) - len(text.lstrip())
    if introduction := _match_introduction(text, pos):
        pos = introduction.end()
    for container in containers:
        if (not container.repairs and not container.error) or match_data_start(text, container.start):
            if _search_format_signal(text, pos, container.start):
                return True
            pos = container.end
    return _search_format_signal(text, pos) is not None


def _merge_candidates(candidates: list[Candidate], scalar_candidates: list[Candidate]) -> list[Candidate]:
    """Merge in text order. Brackets inside a quoted string are part of that string."""
    strings = [candidate for candidate in scalar_candidates if type(candidate.tree) is str][:_MAX_CANDIDATES]
    outside = [
        candidate for candidate in candidates if not any(s.start <= candidate.start < s.end for s in strings)
    ]
    return sorted(outside + scalar_candidates, key=lambda candidate: candidate.start)


def _accept_scalar(candidate: Candidate, compiled_schema: CompiledSchema[Any]) -> bool:
    """Whether a scalar `candidate` may be an answer. Strips a final period that the schema rejects."""
    if type(candidate.tree) is not UnquotedString:
        return True
    kinds = compiled_schema.root_node.json_kinds
    if not kinds & SCALAR_KINDS or kinds >= {"object", "array"}:
        return False
    if _is_coercible(compiled_schema, "\0"):  # The schema accepts any text, so it cannot exclude a remark.
        return not scalars.search_sentence_signal(candidate.tree)
    if _is_coercible(compiled_schema, candidate.tree):
        return True
    candidate.tree = UnquotedString(candidate.tree.rstrip(scalars.SENTENCE_TERMINATORS))
    return len(candidate.tree.split()) == 1 or _is_coercible(compiled_schema, candidate.tree)


def _is_coercible(compiled_schema: CompiledSchema[Any], tree: JsonValue) -> bool:
    return compiled_schema.coerce(tree).is_valid
