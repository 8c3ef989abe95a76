"""The value that a reviewer starts from: JSON as it was before the validators ran.

The output value cannot serve, because validating it would apply each validator's conversion a second time.
"""

import re
from collections.abc import Mapping

from truecast.core.errors import sanitize_value
from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonValue, Path, dump_json
from truecast.operations.rerun import Rerunner
from truecast.parsing.draft import Draft
from truecast.redaction import redact
from truecast.storage.masking import WITHHELD_SOURCE
from truecast.storage.records import REDACTION_MASK, Entry, is_from_fallback_function

UNSUPPORTED_DOUBT = "not found in the source"
_LOW_CONFIDENCE = 0.75
# `storage.masking` replaces what must not be stored with a reference between two U+001A characters.
_REFERENCE = re.compile(r"\x1a[^\x1a]*\x1a")
_JSON_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|[-\d\x1a](?:[\d.eE+\x1a-]|(?<=\d)[:d])*+')


def load_draft(rerunner: Rerunner, entry: Entry) -> Draft | None:
    """Return the saved correction, else the valid value or candidate, else the best invalid answer."""
    pipeline, result = rerunner.parse_pipeline, entry.result
    correction = entry.review and entry.review.accepted
    if accepted := correction or result.accepted:
        text = mask_references(accepted)
        if not correction and is_from_fallback_function(result):
            # The function may have returned an instance, whose JSON has been through the validators.
            context = rerunner.create_state(entry.source, result).validation_context
            if pipeline.parse_stored_json(text, context).data != result.value:
                return None
        return Draft(pipeline.load_accepted(text).data)
    draft = rerunner.rerun_extraction(entry.source, result).draft
    if draft is None or draft.data is None:
        return None
    # An unquoted mask may have been parsed as Markdown emphasis, which silently drops its field.
    was_masked = any(map(REDACTION_MASK.search, entry.replies))
    return None if was_masked and not REDACTION_MASK.search(dump_json(draft.data)) else draft


def is_partial_draft(entry: Entry, draft: Draft | None) -> bool:
    """Whether `draft` may lack list items: its reply was truncated, or the source has more records."""
    if draft is None or entry.status == "corrected":
        return False
    error_kind: str | None = entry.result.error.kind if entry.result.error else None
    return bool(draft.error) or error_kind == "incomplete"


def find_draft_evidence(rerunner: Rerunner, entry: Entry, draft: Draft) -> Mapping[Path, Evidence]:
    """Return the evidence for each scalar of `draft`, with offsets in `entry.source`."""
    if entry.source == WITHHELD_SOURCE:
        return {}
    if entry.result.evidence and entry.status != "corrected":
        return entry.result.evidence
    pipeline = rerunner.parse_pipeline
    coerced = draft.coercion or pipeline.compiled_schema.coerce(draft.data, is_stored=True)
    context = rerunner.create_state(entry.source, entry.result).validation_context
    return pipeline.verifier.verify(coerced, context).evidence


def describe_doubt(evidence: Evidence) -> str | None:
    """Return the reason for a reviewer to check the value that has `evidence`, if there is one."""
    if evidence.status == "unsupported":
        return UNSUPPORTED_DOUBT
    if evidence.confidence is not None and evidence.confidence < _LOW_CONFIDENCE:
        return f"low confidence ({evidence.confidence:.0%})"
    return None


def mask_references(accepted: str) -> str:
    """Return `accepted` as valid JSON, with a mask for each part that the journal does not store."""

    def mask_token(token: re.Match[str]) -> str:
        if token[0].startswith('"'):
            return _REFERENCE.sub(WITHHELD_SOURCE, token[0])
        return f'"{WITHHELD_SOURCE}"' if "\x1a" in token[0] else token[0]

    return _JSON_STRING_OR_NUMBER.sub(mask_token, accepted) if "\x1a" in accepted else accepted


def redact_tree(data: JsonValue) -> JsonValue:
    """Like `sanitize_value`, but a scalar without a sensitive number keeps its type and its literal."""
    if isinstance(data, dict):
        return {redact(key): redact_tree(member) for key, member in data.items()}
    if isinstance(data, list):
        return list(map(redact_tree, data))
    masked = sanitize_value(data)
    return masked if isinstance(masked, str) and REDACTION_MASK.search(masked) else data
