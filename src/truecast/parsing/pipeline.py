"""From a reply to a result: parse it, coerce it to the schema, and validate it once.

`read_draft` parses and coerces, and runs no user code. `validate_and_verify` validates. `parse_reply` does
both, unless the fast path accepts the text.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from truecast.coercion.compiled_schema import CompiledSchema, Validated
from truecast.coercion.result import CoercionResult
from truecast.core.errors import ErrorKind, Issue, ReplyError, SchemaError
from truecast.core.json_value import JsonValue
from truecast.core.limits import Limits
from truecast.core.results import Repair, Result
from truecast.core.stop_reasons import Stop
from truecast.core.validation_context import ValidationContext
from truecast.parsing.draft import Draft
from truecast.parsing.fast_path import FastPath, FastPathOutcome, has_markup
from truecast.schema.guards import Guards, find_guard_error, has_guard_fields
from truecast.syntax.grammar import parse_json_number
from truecast.verification.verifier import Verification, Verifier

if TYPE_CHECKING:
    from truecast.parsing.streaming import StreamPreview
    from truecast.schema.codec import SchemaCodec


_TRUNCATION_MESSAGES = {
    "cut": "the provider truncated the reply",
    "unknown": "the stop reason is missing or unknown, so the reply may be incomplete",
}


class ParserOptions(TypedDict, total=False):
    # Allow no repair at all.
    strict: bool
    # Values, or (source, value) pairs, for the format instructions.
    examples: Sequence[Any]
    guards: Guards
    limits: Limits
    # Disambiguates `1.234`.
    locale: str | None
    # Disambiguates `03/04/2026`.
    day_first: bool | None
    # Reject card and resident-registration numbers in every field.
    forbid_sensitive: bool


class ParsePipeline[T]:
    """The parsing core of `Parser` and `Extractor`. Immutable and thread-safe."""

    def __init__(self, schema: Any, **options: Unpack[ParserOptions]) -> None:
        if unknown := options.keys() - ParserOptions.__annotations__.keys():
            known = ", ".join(ParserOptions.__annotations__)
            raise SchemaError(f"unknown option {min(unknown)!r}; a parser accepts {known}")
        self.schema = schema
        self.options = options
        self.limits = options.get("limits") or Limits()
        self.is_strict = options.get("strict", False)
        self._default_context = ValidationContext(
            locale=options.get("locale"), day_first=options.get("day_first")
        )
        self.compiled_schema: CompiledSchema[T] = CompiledSchema(
            schema, locale=options.get("locale"), day_first=options.get("day_first")
        )
        self.get_item_schema = lru_cache(maxsize=64)(self.compiled_schema.get_item_schema)
        self._has_guard_fields = has_guard_fields(self.compiled_schema.root_node)
        self.verifier = Verifier(
            self.compiled_schema.json_schema, forbid_sensitive=options.get("forbid_sensitive", False)
        )
        self.fast_path = FastPath(
            self.compiled_schema,
            self.limits,
            is_strict=self.is_strict,
            needs_tree=self._has_guard_fields or self.verifier.has_markers,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_pipeline, (self.schema, self.options)

    def create_validation_context(
        self,
        context: Any = None,
        source: str | None = None,
        today: date | None = None,
        defers_evidence: bool = False,
    ) -> ValidationContext:
        default = self._default_context
        if context is None and source is None and today is None:
            return default
        if isinstance(today, datetime):
            today = today.date()
        elif not isinstance(today, date | None):
            raise SchemaError(f"today must be a datetime.date, not a {type(today).__name__}")
        return ValidationContext(context, source, today, default.locale, default.day_first, defers_evidence)

    def parse_reply(
        self, text: str, stop: Stop, validation_context: ValidationContext, codec: SchemaCodec | None = None
    ) -> Result[T]:
        """Parse and validate `text`. User validators run at most once."""
        outcome = self.fast_path.try_parse_reply(text, stop, validation_context, codec)
        return self._complete_parse(outcome, text, stop, validation_context, codec)

    def parse_value(
        self, text: str, stop: Stop, validation_context: ValidationContext, codec: SchemaCodec | None = None
    ) -> T:
        """`parse_reply(...).unwrap()`, without building a `Result` for a valid value from the fast path."""
        outcome = self.fast_path.try_parse_reply(text, stop, validation_context, codec)
        if outcome and not outcome[0].issues:
            return outcome[0].value  # type: ignore[return-value]
        return self._complete_parse(outcome, text, stop, validation_context, codec).unwrap()

    def _complete_parse(
        self,
        outcome: FastPathOutcome[T] | None,
        text: str,
        stop: Stop,
        validation_context: ValidationContext,
        codec: SchemaCodec | None,
    ) -> Result[T]:
        if outcome is None:
            return self.validate_and_verify(self.read_draft(text, stop, codec), validation_context)
        validated, repairs = outcome
        return self._build_result(validated, tuple(repairs), _find_origin(text), validation_context)

    def parse_stored_json(self, text: str, validation_context: ValidationContext) -> Result[T]:
        """Validate well-formed JSON such as `Result.accepted`. No syntax repair reinterprets it."""
        if validated := self.fast_path.try_parse_stored_json(text, validation_context):
            return self._build_result(validated, (), None, validation_context)
        return self.validate_and_verify(
            self.create_draft(_load_json(text), is_stored=True), validation_context
        )

    def load_accepted(self, text: str) -> CoercionResult:
        """The tree and schema nodes of JSON that has already passed validation."""
        return CoercionResult(_load_json(text), root_node=self.compiled_schema.root_node)

    def read_draft(self, text: str, stop: Stop = "complete", codec: SchemaCodec | None = None) -> Draft:
        from truecast.parsing.selection import CandidateSelector

        if stop == "refused":
            return Draft(error=ReplyError("refused", "the provider refused to answer, or filtered the reply"))
        if len(text) > self.limits.size:
            message = f"the reply has {len(text):,} characters, and the limit is {self.limits.size:,}"
            return Draft(error=ReplyError("too_large", message))
        selector = CandidateSelector(text, self.compiled_schema, self.limits, codec)
        try:
            if stop == "complete":
                return selector.select_answer()
            return selector.select_partial_answer(ReplyError("truncated", _TRUNCATION_MESSAGES[stop]))
        except RecursionError:
            pass
        return Draft(error=ReplyError("too_large", "the value is nested too deeply for Python's stack"))

    def create_draft(self, tree: JsonValue, *, is_stored: bool = False) -> Draft:
        """Coerce `tree`, which has no reply text."""
        coercion = self.compiled_schema.coerce(tree, is_stored=is_stored)
        return Draft(coercion.data, list(coercion.repairs), coercion.error, coercion=coercion)

    def create_merged_draft(self, tree: JsonValue, earlier_repairs: Iterable[Repair]) -> Draft:
        """Coerce `tree`, which was assembled from replies that needed `earlier_repairs`."""
        draft = self.create_draft(tree)
        draft.repairs = list(dict.fromkeys([*earlier_repairs, *draft.repairs]))
        return draft

    def validate_and_verify(self, draft: Draft, validation_context: ValidationContext) -> Result[T]:
        repairs = tuple(draft.repairs)
        if draft.error:
            return self._create_error_result(draft.error, repairs, validation_context)
        if draft.origin and has_markup(draft.origin[0]):
            from truecast.parsing.leaked_markup import find_markup_error

            field_names = self.compiled_schema.field_names
            if error := find_markup_error(draft.data, field_names, validation_context.source):
                return self._create_error_result(error, repairs, validation_context)
        coercion = draft.coercion or self.compiled_schema.coerce(draft.data)
        if self._has_guard_fields and (error := find_guard_error(coercion.iter_nodes())):
            return self._create_error_result(error, repairs, validation_context)
        if self.is_strict and repairs:
            issues = [Issue(repair.path, f"needs the repair `{repair.kind}`", "type") for repair in repairs]
            return self._create_error_result(
                self._create_validation_error(issues, draft.origin, "strict mode allows no repair"),
                repairs,
                validation_context,
            )
        validated = self.compiled_schema.validate(coercion, validation_context)
        return self._build_result(validated, repairs, draft.origin, validation_context, coercion)

    def create_preview(
        self, codec: SchemaCodec | None, validation_context: ValidationContext
    ) -> StreamPreview:
        from truecast.parsing.stream_items import StreamItemParser
        from truecast.parsing.streaming import StreamPreview

        item_parser = StreamItemParser(
            self.compiled_schema,
            self.get_item_schema,
            self.fast_path,
            self.verifier,
            self.is_strict,
            codec,
            validation_context,
        )
        return StreamPreview(item_parser, self.limits)

    def _build_result(
        self,
        validated: Validated[T],
        repairs: tuple[Repair, ...],
        origin: tuple[str, int] | None,
        validation_context: ValidationContext,
        coercion: CoercionResult | None = None,
    ) -> Result[T]:
        if validation_context.defers_evidence and not self.verifier.has_markers:
            coercion = None
        elif coercion is None and validation_context.source is not None and not validated.issues:
            # The fast path builds no tree, and evidence needs one.
            coercion = self.load_accepted(validated.accepted)
        verification = self.verifier.verify(coercion, validation_context) if coercion else Verification()
        issues = validated.issues + verification.issues
        error = self._create_validation_error(issues, origin) if issues else None
        is_valid = error is None or error.kind == "unverified"
        return Result(
            None if error else validated.value,
            error,
            repairs,
            fingerprint=self.compiled_schema.fingerprint,
            today=validation_context.today,
            spans={} if error else verification.spans,
            accepted=validated.accepted if is_valid else None,
            evidence=verification.evidence if is_valid else {},
            candidate=validated.value if error and is_valid else None,
        )

    def _create_error_result(
        self, error: ReplyError, repairs: tuple[Repair, ...], validation_context: ValidationContext
    ) -> Result[T]:
        return Result(
            error=error,
            repairs=repairs,
            fingerprint=self.compiled_schema.fingerprint,
            today=validation_context.today,
        )

    def _create_validation_error(
        self, issues: list[Issue], origin: tuple[str, int] | None, message: str = ""
    ) -> ReplyError:
        codes = {issue.code for issue in issues}
        kind: ErrorKind = (
            "sensitive" if "sensitive" in codes else "ambiguous" if "ambiguous" in codes else "invalid"
        )
        kind = "unverified" if codes == {"ungrounded"} else kind
        if origin:
            from truecast.syntax.locations import add_locations

            issues = add_locations(issues, *origin, self.limits.depth)
        count = "1 issue" if len(issues) == 1 else f"{len(issues):,} issues"
        return ReplyError(
            kind, message or f"{self.compiled_schema.name} has {count}", issues, place=issues[0].place
        )


def _load_json(text: str) -> JsonValue:
    return json.loads(text, parse_float=parse_json_number, parse_int=parse_json_number)


def _find_origin(text: str) -> tuple[str, int]:
    """On the fast path, the first bracket in `text` opens the value."""
    braces, brackets = text.find("{"), text.find("[")
    return text, max(braces, brackets) if min(braces, brackets) < 0 else min(braces, brackets)


def _unpickle_pipeline(schema: Any, options: ParserOptions) -> ParsePipeline[Any]:
    return ParsePipeline(schema, **options)


class _CacheKey:
    """A schema and its options as a cache key.

    Equality is not enough: `int | str` equals `str | int`, `1` equals `True`, and a dict may be mutated.
    """

    def __init__(self, schema: Any, options: ParserOptions) -> None:
        self.schema, self.options = schema, options
        self.key = None if isinstance(schema, dict) else schema, repr(schema), repr(options)

    def __hash__(self) -> int:
        return hash(self.key[1:])

    def __eq__(self, other: Any) -> bool:
        return bool(self.key == other.key)


@lru_cache(maxsize=256)
def _get_by_cache_key(cache_key: _CacheKey) -> ParsePipeline[Any]:
    from copy import deepcopy

    schema = deepcopy(cache_key.schema) if isinstance(cache_key.schema, dict) else cache_key.schema
    return ParsePipeline(schema, **cache_key.options)


_get_by_class: Callable[[type], ParsePipeline[Any]] = lru_cache(maxsize=256)(ParsePipeline)


def get_parse_pipeline(schema: Any, **options: Unpack[ParserOptions]) -> ParsePipeline[Any]:
    """Return the cached pipeline for `schema` and `options`."""
    if isinstance(schema, type) and not options:
        return _get_by_class(schema)
    return _get_by_cache_key(_CacheKey(schema, options))
