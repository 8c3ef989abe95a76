"""Verifies a coerced value: collects its evidence, and enforces the `Grounded` and `NoSensitive` markers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from truecast.coercion.result import CoercionResult
from truecast.core.errors import Issue
from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonSchema, Path
from truecast.core.validation_context import ValidationContext
from truecast.schema.extensions import GROUNDED, NO_SENSITIVE
from truecast.schema.keywords import iter_subschemas
from truecast.verification.sensitive_data import find_sensitive_issues

UNSUPPORTED_MESSAGE = "is not in the source; give only what the source states"


@dataclass(slots=True)
class Verification:
    issues: list[Issue] = field(default_factory=list)
    evidence: dict[Path, Evidence] = field(default_factory=dict)
    # The offsets of the `Grounded` values.
    spans: dict[Path, tuple[int, int]] = field(default_factory=dict)


class Verifier:
    """Immutable and thread-safe. An unsupported value without a marker is reported only as evidence."""

    def __init__(self, json_schema: JsonSchema, *, forbid_sensitive: bool = False) -> None:
        subschemas = list(iter_subschemas(json_schema))
        self._forbid_sensitive = forbid_sensitive
        self._has_grounded_fields = any(schema.get(GROUNDED) for schema in subschemas)
        self.rejects_sensitive = forbid_sensitive or any(schema.get(NO_SENSITIVE) for schema in subschemas)
        self.has_markers = self._has_grounded_fields or self.rejects_sensitive

    def verify(self, coerced: CoercionResult, context: ValidationContext) -> Verification:
        verification = Verification(list(self._find_sensitive(coerced)) if self.rejects_sensitive else [])
        if context.source is not None or self._has_grounded_fields:
            self._check_source(coerced, context, verification)
        return verification

    def _find_sensitive(self, coerced: CoercionResult) -> Iterator[Issue]:
        if self._forbid_sensitive:
            yield from find_sensitive_issues(coerced.data, ())
            return
        marked: Path | None = None
        for path, node, value in coerced.iter_nodes():
            if marked is not None and path[: len(marked)] == marked:
                continue
            if node.json_schema.get(NO_SENSITIVE):
                marked = path
                yield from find_sensitive_issues(value, path)
            elif isinstance(value, dict) and node.key.json_schema.get(NO_SENSITIVE):
                yield from find_sensitive_issues(dict.fromkeys(value), path)

    def _check_source(
        self, coerced: CoercionResult, context: ValidationContext, verification: Verification
    ) -> None:
        # A program that only parses clean JSON does not load the localization tables.
        from truecast.verification.claims import collect_claims, collect_grounded_keys
        from truecast.verification.evidence import find_evidence
        from truecast.verification.grounding import locate_value

        claims = collect_claims(coerced)
        grounded = [claim for claim in claims if claim.policy == "grounded"]
        keys = collect_grounded_keys(coerced) if self._has_grounded_fields else []
        if isinstance(context.user_context, dict) and context.user_context.get("grounding") is False:
            grounded, keys = [], []
        if context.source is None:
            message = "must appear in the source, but no source text was given"
            verification.issues += [Issue(claim.path, message, "ungrounded") for claim in grounded + keys]
            return
        verification.evidence = find_evidence(claims, context)
        # A value that could not be coerced already has an issue.
        invalid_paths = {issue.path for issue in coerced.issues}
        for claim in grounded:
            evidence = verification.evidence[claim.path]
            if evidence.start is not None and evidence.end is not None:
                verification.spans[claim.path] = evidence.start, evidence.end
            elif claim.path not in invalid_paths:
                verification.issues.append(Issue(claim.path, UNSUPPORTED_MESSAGE, "ungrounded"))
        verification.issues += [
            Issue(key.path, f"the key {UNSUPPORTED_MESSAGE}", "ungrounded")
            for key in keys
            if not locate_value(key.value, context, key.node)
        ]
