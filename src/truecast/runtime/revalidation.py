"""Revalidation: the only way from a cached, journaled or reviewed value to a typed one."""

import json
from dataclasses import replace
from typing import Any

from truecast.core.errors import ReplyError
from truecast.core.results import Result
from truecast.extraction.chunking.gaps import recheck_stored
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import Steps
from truecast.extraction.support import defer_evidence, reverify_stored
from truecast.runtime.generated_values import is_same_data, restore_generated_values
from truecast.runtime.overrides import run_checks_with_overrides, validate_with_overrides
from truecast.storage.masking import restore_accepted
from truecast.storage.records import Review, is_from_fallback_function


def revalidate_result(
    state: ExtractionState, stored: Result[Any], review: Review | None = None
) -> Steps[Result[Any]]:
    """Pass `stored`, or the correction in `review`, through validation, verification and the checks.

    `stored` has its value as plain data. The result has a typed value, with the generated defaults that were
    first stored, or the error of the stage that now rejects it. The candidate of an `unverified` result
    is revalidated too. The issues that `review` overrides do not reject it. No model is called.
    """
    if review and review.verdict == "corrected":
        corrected = Result(review.data, attempts=stored.attempts, accepted=review.accepted)
        stored = replace(corrected, fingerprint=stored.fingerprint, today=stored.today)
    elif review:
        return _reject_result(stored, "a person rejected the value") if stored.ok else stored
    if not stored.ok and stored.accepted is None:
        return stored
    text = restore_accepted(stored.accepted or json.dumps(stored.value), state.input.text)
    if text is None:
        message = "the value has a secret that was not stored and is not in the source"
        return _reject_result(stored, message) if stored.ok else replace(stored, accepted=None)
    pipeline, overrides = state.config.parse_pipeline, review.overrides if review else ()

    def validate_json() -> Result[Any]:
        if not overrides:
            return pipeline.parse_stored_json(text, state.validation_context)
        draft = pipeline.create_draft(pipeline.load_accepted(text).data, is_stored=True)
        return validate_with_overrides(state, draft, overrides)

    result = replace(
        validate_json(),
        repairs=stored.repairs,
        attempts=stored.attempts,
        produced_by=stored.produced_by,
        today=stored.today or state.validation_context.today,
    )
    if result.ok and stored.ok and not is_same_data(stored.value, result.data):
        result = restore_generated_values(result, stored.value, validate_json)
        if is_from_fallback_function(stored) and result.data != stored.value:
            # The function may have returned an instance, whose validators would now be applied twice.
            return _reject_result(stored, "validators change the stored value of a fallback function")
    if state.config.checks:
        # `replace` discards the cached `data`, because a check may mutate the value.
        result = yield from run_checks_with_overrides(state, replace(result), overrides)
    # Only a model's value needs the support of the source.
    if review or is_from_fallback_function(stored):
        return defer_evidence(state, result)
    return recheck_stored(state, reverify_stored(state, result, stored), stored)


def _reject_result(stored: Result[Any], message: str) -> Result[Any]:
    return replace(stored, value=None, accepted=None, error=ReplyError("invalid", message))
