"""Decides from its evidence whether a valid value is a success. No model is called."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from truecast.core.errors import Issue, ReplyError
from truecast.core.evidence import Evidence, LazyEvidence, get_eager_evidence
from truecast.core.json_value import Path, format_path, iter_paths
from truecast.core.results import Result, replace_fields
from truecast.core.validation_context import ValidationContext
from truecast.extraction.claim_index import get_converted_spans
from truecast.extraction.state import ExtractionConfig, ExtractionInput, ExtractionState
from truecast.verification.claims import Claim, collect_claims
from truecast.verification.evidence import create_evidence, find_evidence
from truecast.verification.grounding import locate_value
from truecast.verification.quotation import verify_quotation
from truecast.verification.source_index import get_source_index
from truecast.verification.verifier import UNSUPPORTED_MESSAGE

_MAX_PATHS_IN_MESSAGE = 5
# A shorter string, such as a category, is meant to recur between an example and an answer.
_MIN_LEAKED_WORDS = 4


def get_claims(state: ExtractionState, result: Result[Any]) -> list[Claim]:
    return collect_claims(state.config.parse_pipeline.load_accepted(result.accepted or "null"))


def defer_evidence(state: ExtractionState, result: Result[Any]) -> Result[Any]:
    """`result` with lazy evidence, if parsing omitted its evidence."""
    context = state.validation_context
    if not context.defers_evidence or result.accepted is None:
        return result
    if result.evidence or state.input.has_media or get_converted_spans(context):
        return find_unsupported(state, result)[0]
    # The copy references neither the user's context nor the source index.
    context = ValidationContext(None, context.source, context.today, context.locale, context.day_first, True)
    compute_evidence = partial(_compute_evidence, state.config, state.input.system, context, result.accepted)
    source = f"{state.input.system}\n{context.source}" if state.input.system else context.source or ""
    return replace_fields(result, evidence=LazyEvidence(compute_evidence, source))


def _compute_evidence(
    config: ExtractionConfig, system: str, context: ValidationContext, accepted: str
) -> Mapping[Path, Evidence]:
    state = ExtractionState(config, ExtractionInput((), system), replace(context), clock=lambda: 0.0)
    return find_unsupported(state, Result(accepted=accepted))[0].evidence


def find_unsupported(state: ExtractionState, result: Result[Any]) -> tuple[Result[Any], list[Claim]]:
    """`result` with the evidence that the prompt adds, and its claims that need support and have none."""
    if state.validation_context.defers_evidence and not result.evidence:
        result = replace(result, evidence=find_evidence(get_claims(state, result), state.validation_context))
    examples = state.config.request_schema.examples
    if not examples and all(evidence.status != "unsupported" for evidence in result.evidence.values()):
        return result, []
    example_texts = {
        value for example in examples for _, value in iter_paths(example.data) if type(value) is str
    }
    prompt_context = replace(state.validation_context, source=f"{state.config.system}\n{state.input.system}")
    evidence, unsupported = dict(result.evidence), []
    for claim in get_claims(state, result):
        own = evidence.get(claim.path)
        if own is None or own.start is not None:
            continue
        if _is_copied_from_example(claim, example_texts):
            own = Evidence("unsupported", confidence=0.0)
        elif span := get_converted_spans(state.validation_context).get((claim.path, str(claim.value))):
            own = create_evidence("normalized", span, get_source_index(state.validation_context), claim)
        elif own.status == "unsupported" and locate_value(claim.value, prompt_context, claim.node):
            own = Evidence("inferred")
        elif own.status == "unsupported" and state.input.has_media:
            # The image may state it, and only text can be searched.
            evidence[claim.path] = Evidence("unsupported")
            continue
        evidence[claim.path] = own
        unsupported += [claim] if own.status == "unsupported" else []
    return replace(result, evidence=evidence), unsupported


def apply_quotations(
    state: ExtractionState, result: Result[Any], quoted: Iterable[tuple[Claim, str | None]]
) -> tuple[Result[Any], list[Claim]]:
    """`result` with the evidence of each passage that supports its claim, and the claims that remain."""
    evidence, unsupported = dict(result.evidence), []
    for claim, passage in quoted:
        if support := passage and verify_quotation(claim, passage, state.validation_context):
            evidence[claim.path] = support
        else:
            unsupported.append(claim)
    return replace(result, evidence=evidence), unsupported


def set_confidences(result: Result[Any], confidences: Mapping[Path, float | None]) -> Result[Any]:
    evidence = {
        path: replace(own, confidence=confidences[path])
        if path in confidences and own.confidence != 0
        else own
        for path, own in result.evidence.items()
    }
    return replace(result, evidence=evidence)


def reject_unverified(
    result: Result[Any], unsupported: Iterable[Claim], min_confidence: float, disputed: Iterable[Path] = ()
) -> Result[Any]:
    """`result`, or the error `unverified` with the value as its candidate."""
    issues = {claim.path: Issue(claim.path, UNSUPPORTED_MESSAGE, "ungrounded") for claim in unsupported}
    for path in disputed:
        issues.setdefault(path, Issue(path, "differs in a second reading of the source", "disputed"))
    for path, evidence in result.evidence.items() if min_confidence else ():
        if evidence.confidence is not None and evidence.confidence < min_confidence:
            message = f"has confidence {evidence.confidence:.2f}, below min_confidence={min_confidence}"
            issues.setdefault(path, Issue(path, message, "low_confidence"))
    if not issues:
        return result
    names = ", ".join(map(format_path, list(issues)[:_MAX_PATHS_IN_MESSAGE]))
    error = ReplyError("unverified", f"the source does not confirm {names}", issues.values())
    return replace(result, value=None, error=error, candidate=result.value)


def has_only_low_confidence(result: Result[Any]) -> bool:
    error = result.error
    return isinstance(error, ReplyError) and {issue.code for issue in error.issues} == {"low_confidence"}


def reverify_stored(state: ExtractionState, result: Result[Any], stored: Result[Any]) -> Result[Any]:
    """Verify a revalidated value again, with the quotations and confidences that were `stored`."""
    if not result.ok:
        return result
    if state.validation_context.defers_evidence and not get_eager_evidence(stored.evidence):
        return defer_evidence(state, result)
    result, unsupported = find_unsupported(state, result)
    source, earlier = state.input.text, stored.evidence
    passages = {path: source[own.start : own.end] for path, own in earlier.items() if own.start is not None}
    result, unsupported = apply_quotations(state, result, ((c, passages.get(c.path)) for c in unsupported))
    result = set_confidences(
        result, {path: own.confidence for path, own in earlier.items() if own.confidence}
    )
    if state.config.verify == "off":
        return result
    issues = stored.error.issues if isinstance(stored.error, ReplyError) else ()
    disputed = [issue.path for issue in issues if issue.code == "disputed"]
    if state.config.verify != "strict":
        disputed = []
    elif not any(attempt.purpose == "reread" for attempt in stored.attempts):
        disputed = [()]
    bindings, models = state.config.bindings, {attempt.model for attempt in stored.attempts}
    binding = next((binding for binding in reversed(bindings) if binding.name in models), bindings[0])
    return reject_unverified(result, unsupported, state.config.get_min_confidence(binding), disputed)


def _is_copied_from_example(claim: Claim, example_texts: set[str]) -> bool:
    is_text = type(claim.value) is str and claim.node.choices is None
    return is_text and claim.value in example_texts and len(claim.value.split()) >= _MIN_LEAKED_WORDS
