"""Verification of a valid value against its source. In `auto` mode a clean answer costs no call."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from truecast.core.errors import ProviderError
from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonValue, Path, dump_json, iter_paths
from truecast.core.results import Repair, Result
from truecast.extraction.confidence import Reading, create_reading, iter_facts
from truecast.extraction.consensus import compute_scores, merge_readings
from truecast.extraction.exchange import Response
from truecast.extraction.prompts import SECOND_READING_PROMPT
from truecast.extraction.request_schema import ValueSpec
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import Steps
from truecast.extraction.support import (
    apply_quotations,
    defer_evidence,
    find_unsupported,
    get_claims,
    reject_unverified,
    set_confidences,
)
from truecast.verification.agreement import find_disagreements, is_comparable
from truecast.verification.claims import Claim, collect_claims

# With more unsupported values than this, the answer is not about the source.
_MAX_FOLLOW_UP_CLAIMS = 50
# The highest confidence of a value that the model gave only under the pressure of a follow-up.
_FOLLOW_UP_CONFIDENCE = 0.5


@dataclass(slots=True)
class ValueVerifier:
    """The verification of one valid `result`. The two callables are steps of the workflow."""

    state: ExtractionState
    spec: ValueSpec
    response: Response
    result: Result[Any]
    validate_response: Callable[[Response], Steps[Result[Any]]]
    request_value: Callable[[ValueSpec], Steps[tuple[Response, Result[Any]]]]
    _unsupported: list[Claim] = field(default_factory=list)
    # Empty unless the provider returns log-probabilities.
    _readings: list[Reading] = field(default_factory=list)
    _omissions: dict[Path, float] = field(default_factory=dict)

    def verify_result(self) -> Steps[Result[Any]]:
        """Return the result with its confidences, a corrected result, or the error `unverified`."""
        state, config = self.state, self.state.config
        exchanges = [own for own in state.exchanges if own.spec.is_root and own.reply.token_logprobs]
        if config.verify == "off" and not exchanges:
            return defer_evidence(state, self.result)
        min_confidence = config.get_min_confidence(self.response.exchange.binding)
        self.result, self._unsupported = find_unsupported(state, self.result)
        if exchanges:
            self._readings = [create_reading(self._get_scored_claims(), exchanges, state.validation_context)]
        if config.verify == "off":
            return self._add_confidences()

        if config.verify == "auto" and min_confidence and self._is_uncertain(min_confidence):
            yield from self._merge_second_reading()
        if 0 < len(self._unsupported) <= _MAX_FOLLOW_UP_CLAIMS and state.budget_tracker.allows_call():
            yield from self._request_support()
        result, disputed = self._add_confidences(), list[Path]()
        if config.verify == "strict" and not self._unsupported:
            result, disputed = yield from self._compare_second_reading(result)
        result = reject_unverified(result, self._unsupported, min_confidence, disputed)
        yield from state.finish_attempt(result.error)
        return result

    def _is_uncertain(self, min_confidence: float) -> bool:
        """A field may be empty because its value went to another field, however probable each token was."""
        if not (scores := compute_scores(self._readings)):
            return False
        has_empty_field = any(value in (None, []) for _, value in iter_paths(self.response.draft.data))
        return has_empty_field or min(scores.values()) < min_confidence

    def _request_support(self) -> Steps[None]:
        from truecast.extraction.follow_up import request_follow_up

        state = self.state
        yield from state.finish_attempt(reject_unverified(self.result, self._unsupported, 0).error)
        binding = state.config.fixer or self.response.exchange.binding
        request = request_follow_up(state, binding, self.spec, self.response, self._unsupported)
        if (follow_up := (yield from _ignore_rejection(request))) is None:
            return
        if follow_up.response:
            yield from self._accept_if_valid(follow_up.response)
        quoted = [(c, follow_up.quotations.get((c.key, dump_json(c.value)))) for c in self._unsupported]
        self.result, self._unsupported = apply_quotations(state, self.result, quoted)

    def _read_again(self) -> Steps[tuple[Response, list[Claim]] | None]:
        """An independent answer, with the fields in reverse order. None if there is no usable one."""
        if not self.state.budget_tracker.allows_call():
            return None
        schema = self.spec.request_schema.reverse_fields()
        # With one field there is no other order, and the same request would get the same reply.
        prompt = SECOND_READING_PROMPT if schema is self.spec.request_schema else ""
        spec = replace(self.spec, request_schema=schema, prompt=prompt, is_root=False)
        if (answer := (yield from _ignore_rejection(self.request_value(spec)))) is None:
            return None
        response, outcome = answer
        return (
            (response, collect_claims(response.draft.coercion))
            if outcome.ok and response.draft.coercion
            else None
        )

    def _merge_second_reading(self) -> Steps[None]:
        from truecast.extraction.follow_up import omit_nulls

        if (second := (yield from self._read_again())) is None:
            return
        (response, claims), draft = second, self.response.draft
        composed = {claim.path for claim in get_claims(self.state, self.result) if self._is_composed(claim)}
        claims = [claim for claim in claims if claim.path not in composed]
        self._readings.append(create_reading(claims, [response.exchange], self.state.validation_context))
        nodes = self.spec.resolve_nodes(draft)
        consensus = merge_readings(draft.data, nodes, *self._readings)
        self._omissions = consensus.omissions
        if consensus.changes:
            paths = [change.path for change in consensus.changes]
            data = omit_nulls(consensus.data, paths, nodes)
            yield from self._accept_if_valid(self._create_response(data, consensus.changes))

    def _create_response(self, data: JsonValue, changes: list[Repair]) -> Response:
        draft = self.spec.parse_pipeline.create_merged_draft(data, self.response.draft.repairs)
        return Response(self.response.exchange, draft, False, (*self.response.changes, *changes))

    def _accept_if_valid(self, response: Response) -> Steps[None]:
        if (result := (yield from self.validate_response(response))).ok:
            self.response = response
            self.result, self._unsupported = find_unsupported(self.state, result)
        self.state.last_validated = self.response

    def _compare_second_reading(self, result: Result[Any]) -> Steps[tuple[Result[Any], list[Path]]]:
        """`result` with new confidences, and the paths that are not confirmed: the root without a reading.

        Agreement halves the doubt in a value, and disagreement halves the confidence.
        """
        claims, second = get_claims(self.state, result), (yield from self._read_again())
        context = self.state.validation_context
        disputed: list[Path] = find_disagreements(claims, second[1], context) if second else [()]
        confidences, disputed_paths = {}, set(disputed)
        for claim in filter(is_comparable, claims):
            prior = result.evidence[claim.path].confidence or 0.5
            is_disputed = any(claim.path[:depth] in disputed_paths for depth in range(len(claim.path) + 1))
            confidences[claim.path] = prior / 2 if is_disputed else (1 + prior) / 2
        return set_confidences(result, confidences), disputed

    def _add_confidences(self) -> Result[Any]:
        if not self._readings:
            return self.result
        scores, confidences = compute_scores(self._readings), {}
        for fact, claim in iter_facts(self._get_scored_claims(), self.state.validation_context):
            if fact.value is not None:
                confidences[claim.path] = scores.get(fact, _FOLLOW_UP_CONFIDENCE)
            elif claim.path not in self._omissions and self._readings[0].get(fact):
                confidences[claim.path] = scores[fact]
        result = set_confidences(self.result, confidences)
        omissions = {
            path: Evidence("inferred", confidence=confidence)
            for path, confidence in self._omissions.items()
            if path not in confidences
        }
        return replace(result, evidence={**result.evidence, **omissions})

    def _get_scored_claims(self) -> list[Claim]:
        return [claim for claim in get_claims(self.state, self.result) if not self._is_composed(claim)]

    def _is_composed(self, claim: Claim) -> bool:
        """The probability of a composed text says how many wordings there are, not whether it is true."""
        evidence = self.result.evidence.get(claim.path)
        return claim.policy != "inferred" and evidence is not None and evidence.confidence is None


def _ignore_rejection[T](request: Steps[T]) -> Steps[T | None]:
    """None if the provider rejects only this request. The value is then unverified, and is not lost."""
    try:
        return (yield from request)
    except ProviderError as error:
        if error.kind not in ("bad_request", "too_long", "unsupported"):
            raise
        return None
