"""Converts text to a JSON value, tolerating syntax errors. Nothing here depends on a schema.

`candidates` searches a reply for `markers` and runs the `scanner` on each object or list. The scanner uses
`tokenizer`, `strings` and `escapes`. `prose` and `scalars` find the candidates among the text, and
`discarded_prose` checks that text against the `lexicon` with `sentence_rules` and `remarks`.
`stream_tracker` and `stream_scanner` do the same for a stream. Most replies need only
`text_repairs`, so the other modules are imported on first use.
"""

from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonValue
from truecast.core.limits import Limits

__all__ = ["parse_json_value"]


def parse_json_value(text: str) -> JsonValue:
    """Return the single value that spans all of `text`. Raises `ReplyError`."""
    from truecast.syntax.answer_terms import AnswerTerms, SchemaTerms
    from truecast.syntax.discarded_prose import check_comments
    from truecast.syntax.scalars import parse_sole_value

    candidate = parse_sole_value(text, Limits())
    if candidate is None:
        raise ReplyError("no_value", "the text is not one JSON value")
    error = candidate.error
    if not error and candidate.comments:
        error = check_comments(candidate.comments, AnswerTerms(candidate.tree, SchemaTerms()))
    if error:
        raise ReplyError(error.kind, error.message)
    return candidate.tree
