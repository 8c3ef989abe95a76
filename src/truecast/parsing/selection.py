"""Selects the answer among the candidates of a reply. Only the schema is used: no user validator runs.

1. `collect_candidates` lists the values that may be the answer, with JSON Lines joined.
2. One truncated candidate invalidates the reply. `create_partial_draft` keeps the data that closed.
3. Candidates that are unrelated to the schema are discarded. The remaining ones must all be equal.
4. `check_discarded_text` rejects the answer if the prose around it, or a comment in it, may bear on it.
"""

from typing import TYPE_CHECKING, Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.coercion.result import CoercionResult
from truecast.coercion.wrappers import looks_like_json_schema
from truecast.core.errors import ReplyError
from truecast.core.json_value import get_at_path
from truecast.core.limits import Limits
from truecast.core.results import Repair
from truecast.parsing.candidates import SCALAR_KINDS, collect_candidates
from truecast.parsing.discarded_text import check_discarded_text
from truecast.parsing.draft import Draft, find_last_list
from truecast.parsing.partial_results import create_partial_draft
from truecast.syntax import prose
from truecast.syntax.builder import is_json_equal
from truecast.syntax.candidates import Candidate, match_data_start
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.reply_text import ReplyText

if TYPE_CHECKING:
    from truecast.schema.codec import SchemaCodec


class CandidateSelector:
    """Selects the answer of one reply."""

    def __init__(
        self, text: str, compiled_schema: CompiledSchema[Any], limits: Limits, codec: SchemaCodec | None
    ) -> None:
        self._reply = ReplyText(text, limits)
        self._compiled_schema = compiled_schema
        self._json_kinds = compiled_schema.root_node.json_kinds
        self._codec = codec

    def select_answer(self) -> Draft:
        """Return the draft of a reply whose stop reason is `complete`."""
        try:
            candidates = collect_candidates(self._reply, self._compiled_schema)
            if error := next((candidate.error for candidate in candidates if candidate.is_truncated), None):
                return self._recover_partial_data(candidates, self._reply.create_error(error))
            return self._finalize_draft(*self._select_candidate(candidates))
        except JsonSyntaxError as syntax_error:
            return Draft(error=self._reply.create_error(syntax_error))

    def select_partial_answer(self, error: ReplyError) -> Draft:
        """Return the data that closed in a reply whose stop reason is not `complete`."""
        try:
            return self._recover_partial_data(collect_candidates(self._reply, self._compiled_schema), error)
        except JsonSyntaxError:
            return Draft(error=error)

    def _select_candidate(self, candidates: list[Candidate]) -> tuple[Candidate, Draft]:
        drafts = [(candidate, self._create_draft(candidate)) for candidate in candidates]
        answers = [pair for pair in drafts if self._is_related(*pair)] or [
            pair for pair in drafts if self._is_fallback_answer(*pair)
        ]
        if not answers:
            is_echo = any(looks_like_json_schema(candidate.tree) for candidate in candidates)
            message = "the reply echoes the schema" if is_echo else "the reply holds no value"
            raise JsonSyntaxError("no_value", message, 0)
        (selected, draft), *alternatives = answers
        for other, other_draft in alternatives:
            if other.error or selected.error or not is_json_equal(other_draft.data, draft.data):
                raise JsonSyntaxError("ambiguous", "the reply holds two different answers", other.start)
        return selected, draft

    def _create_draft(self, candidate: Candidate) -> Draft:
        """Decode and coerce `candidate`. `error` is the codec's, and `declined` is set for any null."""
        tree, codec_error = candidate.tree, None
        if self._codec:
            try:
                tree = self._codec.decode(tree, is_complete=candidate.error is None)
            except ReplyError as error:
                tree, codec_error = self._codec.decode(tree, is_complete=False), error.with_traceback(None)
        coercion = self._compiled_schema.coerce(tree)
        return Draft(coercion.data, error=codec_error, declined=tree is None, coercion=coercion)

    def _is_related(self, candidate: Candidate, draft: Draft) -> bool:
        """Whether `candidate` is an attempt at an answer, valid or not. A malformed one is judged by text."""
        text, coercion = self._reply.text, _get_coercion(draft)
        if candidate.error is None:
            is_prose = (coercion.repairs or coercion.issues) and prose.is_inline_list(text, candidate)
            return (coercion.is_related and not is_prose) or draft.declined
        if coercion.is_related or not match_data_start(text, candidate.start):
            return coercion.is_related
        if type(candidate.tree) is list and "array" in self._json_kinds:
            return True
        field_names = self._compiled_schema.field_names
        return any(text.find(f'"{name}"', candidate.start, candidate.end) >= 0 for name in field_names)

    def _is_fallback_answer(self, candidate: Candidate, draft: Draft) -> bool:
        """Whether to validate `candidate` if no candidate is related to the schema."""
        text, is_valid = self._reply.text, _get_coercion(draft).is_valid
        if type(candidate.tree) is list:
            return prose.is_standalone(text, candidate) or (is_valid and prose.is_introduced(text, candidate))
        if type(candidate.tree) is str:
            return bool(self._json_kinds & SCALAR_KINDS)
        return is_valid or not looks_like_json_schema(candidate.tree)

    def _finalize_draft(self, candidate: Candidate, draft: Draft) -> Draft:
        coercion = _get_coercion(draft)
        if candidate.error:
            raise candidate.error
        if draft.error and draft.error.kind == "truncated":
            return self._create_partial_draft(candidate, draft.error)
        if error := draft.error or coercion.error:
            return Draft(error=error)
        if draft.declined and "null" not in self._json_kinds:
            error = ReplyError("no_value", "the model says that the source holds no answer")
            return Draft(error=error, declined=True)
        if prose_error := check_discarded_text(self._reply, candidate, self._compiled_schema):
            return self._create_prose_error_draft(candidate, prose_error)
        repairs = self._get_syntax_repairs(candidate) + coercion.repairs
        return Draft(draft.data, repairs, coercion=coercion, origin=(self._reply.text, candidate.start))

    def _create_prose_error_draft(self, candidate: Candidate, error: JsonSyntaxError) -> Draft:
        """If the prose says that data was omitted, the last list can be continued from its end."""
        if error.kind != "truncated":
            raise error
        candidate.error = error
        if (path := find_last_list(candidate.tree)) is not None:
            candidate.truncation_path = (*path, len(get_at_path(candidate.tree, path)))
        return self._create_partial_draft(candidate, self._reply.create_error(error))

    def _recover_partial_data(self, candidates: list[Candidate], error: ReplyError) -> Draft:
        """Keep data only if there is exactly one answer: continuing one of two would select it."""
        answers = [
            candidate
            for candidate in candidates
            if candidate.is_truncated or _get_coercion(self._create_draft(candidate)).is_related
        ]
        if len(answers) != 1 or (answers[0].error and not answers[0].is_truncated):
            return Draft(error=error)
        return self._create_partial_draft(answers[0], error)

    def _create_partial_draft(self, candidate: Candidate, error: ReplyError) -> Draft:
        repairs = self._get_syntax_repairs(candidate)
        return create_partial_draft(candidate, error, repairs, self._compiled_schema, self._codec)

    def _get_syntax_repairs(self, candidate: Candidate) -> list[Repair]:
        surrounding_kinds = self._reply.get_surrounding_repairs(candidate)
        repairs = [Repair(kind) for kind in surrounding_kinds if (kind, ()) not in candidate.repairs]
        for kind, path in candidate.repairs:
            user_path = self._codec.get_user_path(path, candidate.tree) if self._codec else path
            repairs.append(Repair(kind, user_path or ()))
        return repairs


def _get_coercion(draft: Draft) -> CoercionResult:
    assert draft.coercion is not None
    return draft.coercion
