"""The extraction workflow, run again on a row's stored replies.

- The requests are unchanged: each reply is decoded with the stored schema, dialect and end marker. Only
  parsing and validation use the current code and schema.
- A stored reply is used only for its own request. A retry for a different error has no reply.
- No model is called, no delay is applied, and nothing reaches a log, a trace or a monitor.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from truecast.core.errors import ProviderError, ReplyError
from truecast.core.json_value import Path, get_at_path
from truecast.core.limits import Limits
from truecast.core.messages import Media, Profile, Reply
from truecast.core.results import Attempt, Result
from truecast.documents.document import IMAGE_PLACEHOLDER
from truecast.extraction.budget import Budget
from truecast.extraction.request_schema import ModelBinding, RequestSchema
from truecast.extraction.splitting import split_schema
from truecast.extraction.state import ExtractionConfig, ExtractionState
from truecast.extraction.steps import CallModel, Steps
from truecast.extraction.support import reverify_stored
from truecast.extraction.workflow import run_extraction
from truecast.extractor import Extractor
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import ParsePipeline, ParserOptions
from truecast.runtime.drivers import ExtractionRun, complete_run
from truecast.runtime.inputs import parse_input
from truecast.schema.guards import Guards
from truecast.storage.errors import BatchError
from truecast.storage.masking import load_masked_json
from truecast.storage.records import BatchRun


@dataclass(frozen=True, slots=True)
class Rerun:
    result: Result[Any]
    # The workflow requested a reply that is not stored. A failed result then has the last error before that.
    needs_call: bool
    # The last draft that was validated, with its corrections and continuations merged in.
    draft: Draft | None


class Rerunner:
    """`schema` is a schema, an `Extractor` (with its options, checks and context), or None: the stored."""

    def __init__(self, run: BatchRun, schema: Any = None, **options: Unpack[ParserOptions]) -> None:
        self.run = run
        stored: Any = dict(run.options)
        stored |= {key: kind(**stored[key]) for key, kind in _OPTION_TYPES.items() if stored.get(key)}
        self._request_schema = RequestSchema(
            run.json_schema, run.schema_name, run.fingerprint, stored.get("guards") or Guards()
        )
        self.checks: tuple[Any, ...] = ()
        self.context = None
        if isinstance(schema, Extractor):
            self.checks, self.context = schema.config.checks, schema.pipeline.context
            schema, stored = schema.schema, schema.config.parse_pipeline.options
        else:
            _validate_rerunnable(run, schema)
        self.parse_pipeline: ParsePipeline[Any] = ParsePipeline(
            run.json_schema if schema is None else schema, **stored | options
        )
        self._parts = split_schema(self._request_schema, self.parse_pipeline, run.split) if run.split else ()

    def create_state(self, source: str, stored: Result[Any]) -> ExtractionState:
        """The initial state of the extraction that produced `stored`, without a budget."""

        def bind_model(name: str, profile: Profile) -> ModelBinding:
            modes = tuple(dict.fromkeys(attempt.mode for attempt in stored.attempts if attempt.model == name))
            return ModelBinding(model=name, name=name, profile=profile, modes=modes or profile.modes)

        run = self.run
        config = ExtractionConfig(
            parse_pipeline=self.parse_pipeline,
            request_schema=self._request_schema,
            bindings=tuple(bind_model(*model) for model in run.models),
            fixer=bind_model(*run.fixer) if run.fixer else None,
            fallbacks=(),
            checks=self.checks,
            parts=self._parts,
            system=_reconstruct_system_prompt(stored),
            retries=len(stored.attempts),
            max_tokens=None,
            budget=Budget(calls=sys.maxsize),
            verify=run.verify,
            min_confidence=run.min_confidence,
        )
        validation_context = self.parse_pipeline.create_validation_context(
            self.context, source, stored.today or run.today
        )
        # The journal has only a placeholder for an image, whose values the text cannot refute.
        content = Media(b"", "", source) if IMAGE_PLACEHOLDER in source else source
        return ExtractionState(config, parse_input(content), validation_context, clock=lambda: 0.0)

    def rerun_extraction(self, source: str, stored: Result[Any]) -> Rerun:
        state = self.create_state(source, stored)
        replies = _StoredReplies(stored.attempts, state)
        result = complete_run(ExtractionRun(run_extraction(state), get_stored_reply=replies.get_reply))
        if replies.is_exhausted and isinstance(result.error, ProviderError):
            result = replace(result, error=get_last_reply_error(result.attempts) or result.error)
        # Token probabilities are not stored with the replies, but the confidences are.
        return Rerun(reverify_stored(state, result, stored), replies.is_exhausted, state.draft)


_OPTION_TYPES = {"guards": Guards, "limits": Limits}


def _reconstruct_system_prompt(stored: Result[Any]) -> str:
    """The system prompt is not stored. The values that were inferred without a passage substitute for it."""
    paths = [path for path, own in stored.evidence.items() if own.status == "inferred" and own.start is None]
    # Unlike `value`, `accepted` precedes the validators, and an `unverified` result has it too.
    data = load_masked_json(stored.accepted) if paths and stored.accepted else None
    return "\n".join(str(get_at_path(data, path, "")) for path in paths)


def _validate_rerunnable(run: BatchRun, schema: Any) -> None:
    """Raise BatchError if the batch used code that is missing now, since rejected values would then pass."""
    if unstored := [name for name in run.unstored if name != "schema"]:
        raise BatchError(
            f"this batch ran with {' and '.join(unstored)}, which a journal cannot hold; give its Extractor "
            "as the schema (on the command line, --schema file.py:extractor)"
        )
    if schema is None and run.unstored:
        raise BatchError(
            f"the schema {run.schema_name} is a Python type, whose validators a journal cannot hold; give "
            "it as the schema (on the command line, --schema file.py:Class)"
        )


class _StoredReplies:
    """Returns the stored replies, each at most once and in order."""

    def __init__(self, attempts: Iterable[Attempt], state: ExtractionState) -> None:
        self.is_exhausted = False
        self._state = state
        self._stored = [attempt for attempt in attempts if not _is_transient_error(attempt.error)]
        self._next_index = 0

    def get_reply(self, call: CallModel) -> Reply:
        for index in range(self._next_index, len(self._stored)):
            attempt = self._stored[index]
            if (attempt.model, attempt.purpose) == (call.model, call.purpose) and self._matches_request(
                index, call
            ):
                if attempt.mode != call.request.mode:
                    raise ProviderError("the server rejected this mode", "unsupported")
                self._next_index = index + 1
                if isinstance(attempt.error, ProviderError):
                    raise attempt.error
                # A reply that was accepted without its end marker was text, not a tool call.
                is_complete = attempt.error is None or attempt.error.kind != "truncated"
                return Reply(
                    attempt.reply or "", attempt.stop or "unknown", attempt.usage, skips_tool=is_complete
                )
        self.is_exhausted = True
        raise ProviderError(f"this needs a call ({call.purpose}) that was never made", "setup")

    def _matches_request(self, index: int, call: CallModel) -> bool:
        if call.purpose in ("ask", "reread", "scope", "chunk"):  # These do not depend on an earlier error.
            return True
        current_error, stored_error = (
            get_last_reply_error(self._state.attempts),
            get_last_reply_error(self._stored[:index]),
        )
        return index == self._next_index and get_error_signature(current_error) <= get_error_signature(
            stored_error
        )


def run_steps(steps: Steps[Result[Any]]) -> Result[Any]:
    """Execute steps that call no model."""
    return complete_run(ExtractionRun(steps))


def _is_transient_error(error: Exception | None) -> bool:
    return isinstance(error, ProviderError) and (error.retryable or error.kind == "unsupported")


def get_last_reply_error(attempts: Sequence[Attempt]) -> ReplyError | None:
    return next(
        (attempt.error for attempt in reversed(attempts) if isinstance(attempt.error, ReplyError)), None
    )


def get_error_signature(error: ReplyError | ProviderError | None) -> set[tuple[Path, str]]:
    """The signature of `error`, without its messages: each issue's path and code, or else its kind."""
    issues = error.issues if isinstance(error, ReplyError) else ()
    return {(issue.path, issue.code) for issue in issues} or ({((), error.kind)} if error else set())
