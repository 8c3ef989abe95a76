"""The one follow-up request for unsupported values: correct each, give null, or quote its passage."""

from dataclasses import dataclass, replace
from functools import partial

from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonSchema, JsonValue, Path, dump_json
from truecast.core.results import Repair
from truecast.extraction.exchange import ModelExchange, Response
from truecast.extraction.merging import CorrectionMerger, CorrectionTargets
from truecast.extraction.patches import parse_correction
from truecast.extraction.paths import ABSENT, format_path_key, get_or_absent, set_at_path
from truecast.extraction.prompts import QUOTE_SUFFIX, format_follow_up_prompt
from truecast.extraction.request_schema import ModelBinding, ResolvedNodes, ValueSpec
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import Steps
from truecast.extraction.transport import send_request
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import get_parse_pipeline
from truecast.verification.claims import Claim


@dataclass(frozen=True, slots=True)
class FollowUp:
    # The value with the model's corrections, or None if it made none.
    response: Response | None
    # The quoted passage for each claim, by its key and JSON value: removing an item changes the paths.
    quotations: dict[tuple[str, str], str]


def request_follow_up(
    state: ExtractionState, binding: ModelBinding, spec: ValueSpec, response: Response, claims: list[Claim]
) -> Steps[FollowUp]:
    draft, nodes = response.draft, spec.resolve_nodes(response.draft)
    targets: CorrectionTargets = {claim.path: "ungrounded" for claim in claims}
    keys = {format_path_key(claim.path) or "answer": claim for claim in claims}
    schema = spec.request_schema.replace_schema(_build_schema(keys))
    prompt = format_follow_up_prompt({claim.path: claim.value for claim in claims}, draft.data)
    request_spec = ValueSpec(schema, spec.parse_pipeline, prompt)
    passages: dict[Path, str] = {}
    parser = partial(_parse_reply, spec, draft, targets, keys, passages)
    exchange = yield from send_request(state, binding, request_spec, "verify", reply_parser=parser)
    corrected = exchange.draft
    if corrected.error is not None:
        return FollowUp(None, {})
    merger = CorrectionMerger(nodes, draft.data, state.validation_context)
    try:
        merger.merge_targets(corrected.data, targets)
    except ReplyError:
        return FollowUp(None, {})
    quotations = {}
    for claim in claims:
        if claim.path in passages and (value := get_or_absent(corrected.data, claim.path)) is not ABSENT:
            quotations[claim.key, dump_json(value)] = passages[claim.path]
    if not merger.changes:
        return FollowUp(None, quotations)
    data = omit_nulls(merger.data, [claim.path for claim in claims], nodes)
    merged = spec.parse_pipeline.create_merged_draft(data, draft.repairs)
    changes: tuple[Repair, ...] = (*response.changes, *merger.changes)
    return FollowUp(Response(exchange, merged, is_single_reply=False, changes=changes), quotations)


def _build_schema(claims: dict[str, Claim]) -> JsonSchema:
    """The quotation precedes the value, so that the model looks at the source before it decides."""
    fields: JsonSchema = {}
    for key, claim in claims.items():
        fields[key + QUOTE_SUFFIX] = {"type": ["string", "null"]}
        fields[key] = {"anyOf": [claim.node.to_json_schema(), {"type": "null"}]}
    return {"type": "object", "properties": fields, "required": list(fields)}


def _parse_reply(
    spec: ValueSpec,
    previous: Draft,
    targets: CorrectionTargets,
    claims: dict[str, Claim],
    passages: dict[Path, str],
    exchange: ModelExchange,
) -> Draft:
    """Move the quotations into `passages`, and parse the remainder as any other correction."""
    untyped = exchange.parse_draft(get_parse_pipeline({"type": ["object", "array"]}))
    members = dict(untyped.data) if untyped.error is None and isinstance(untyped.data, dict) else {}
    if not any(key + QUOTE_SUFFIX in members for key in claims):
        return parse_correction(spec, previous, targets, exchange)
    data = previous.data
    for key, claim in claims.items():
        if isinstance(passage := members.get(key + QUOTE_SUFFIX), str):
            passages[claim.path] = passage
        data = set_at_path(data, claim.path, members.get(key, claim.value))
    return replace(spec.parse_pipeline.create_draft(data), error=None)


def omit_nulls(data: JsonValue, paths: list[Path], nodes: ResolvedNodes) -> JsonValue:
    """Null means that the source has no such value. Where the schema has no null, the value is omitted."""
    for path in reversed(paths):
        declared = nodes.get_declared_node(path)
        is_nullable = declared is not None and "null" in declared.json_kinds
        if path and get_or_absent(data, path) is None and not is_nullable:
            data = set_at_path(data, path, ABSENT)
    return data
