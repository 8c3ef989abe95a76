"""Retrying an invalid value: requesting only the paths that have issues, and merging the reply."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from truecast.core.errors import Issue, ReplyError
from truecast.core.json_value import JsonSchema, JsonValue, Path, dump_json
from truecast.extraction import prompts
from truecast.extraction.exchange import ModelExchange, Response
from truecast.extraction.merging import CorrectionMerger, CorrectionTargets, get_field_names
from truecast.extraction.patches import parse_correction
from truecast.extraction.paths import ABSENT, find_field_name, format_path_key, get_or_absent
from truecast.extraction.request_schema import SCHEMA_MODES, ModelBinding, ResolvedNodes, ValueSpec
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import Steps
from truecast.extraction.transport import send_request
from truecast.parsing.draft import Draft

# Up to this many characters of JSON, repeating a value costs fewer tokens than describing a patch.
_MAX_REPEATED_LENGTH = 600


def is_correctable(spec: ValueSpec, draft: Draft, error: ReplyError) -> bool:
    """Return whether `draft` is usable apart from the paths of `error.issues`."""
    if draft.error is not None or error.kind == "truncated" or not isinstance(draft.data, dict | list):
        return False
    if spec.parse_pipeline.options.get("strict") and draft.repairs:
        return False
    return bool(error.issues) and not any(issue.code == "type" and not issue.path for issue in error.issues)


def request_correction(
    state: ExtractionState,
    binding: ModelBinding,
    spec: ValueSpec,
    response: Response,
    issues: Sequence[Issue],
) -> Steps[Response | None]:
    """Return `response` with the model's corrections, or None if further retries are useless."""
    draft, nodes = response.draft, spec.resolve_nodes(response.draft)
    targets = _get_targets(nodes, draft.data, issues)
    exchange = yield from _send_correction_request(state, binding, spec, response, issues, targets)
    corrected = exchange.draft
    is_repetition = exchange.reply.text == response.exchange.reply.text
    unchanged = Response(exchange, draft, is_single_reply=False, changes=response.changes)
    if corrected.error is not None:
        if corrected.error.kind == "refused":
            return replace(unchanged, merged_draft=corrected)
        return None if corrected.declined or exchange.reply.stop == "cut" or is_repetition else unchanged

    merger = CorrectionMerger(nodes, draft.data, state.validation_context, issues, state.input.has_media)
    try:
        merger.merge_targets(corrected.data, targets)
    except ReplyError as drift:
        return replace(unchanged, merged_draft=Draft(draft.data, draft.repairs, drift))
    if not merger.changes:
        is_final = merger.has_fabricated_value or corrected.data == draft.data or is_repetition
        return None if is_final else unchanged
    merged = spec.parse_pipeline.create_merged_draft(merger.data, draft.repairs + corrected.repairs)
    is_same_schema = exchange.spec.request_schema is spec.request_schema
    return Response(exchange, merged, is_same_schema, (*response.changes, *merger.changes))


def check_replacement(
    state: ExtractionState, previous: Draft, issues: Sequence[Issue], replacement: Response
) -> Response | None:
    """Merge a value that replaces all of `previous`. Return None if it has only unsupported changes."""
    draft, spec = replacement.draft, replacement.exchange.spec
    if draft.error is not None or previous.data is None:
        return replacement
    nodes, is_partial = spec.resolve_nodes(previous), previous.error is not None
    merger = CorrectionMerger(
        nodes, previous.data, state.validation_context, issues, state.input.has_media, is_partial
    )
    try:
        merger.merge_targets(draft.data, {(): issues[0].code if issues else "type"})
    except ReplyError as drift:
        return replace(replacement, merged_draft=Draft(previous.data, previous.repairs, drift))
    changes = (*replacement.changes, *merger.changes)
    if not merger.has_unsupported_change:
        return replace(replacement, changes=changes)
    if merger.data == previous.data:
        return None
    merged = spec.parse_pipeline.create_merged_draft(merger.data, draft.repairs)
    return replace(replacement, merged_draft=merged, is_single_reply=False, changes=changes)


def _send_correction_request(
    state: ExtractionState,
    binding: ModelBinding,
    spec: ValueSpec,
    response: Response,
    issues: Sequence[Issue],
    targets: CorrectionTargets,
) -> Steps[ModelExchange]:
    """Append feedback to a short reply, or else request a patch in a new conversation."""
    last, draft = response.exchange, response.draft
    send = partial(send_request, state, binding, reply_parser=partial(parse_correction, spec, draft, targets))
    if response.is_single_reply and binding is last.binding and len(last.reply.text) <= _MAX_REPEATED_LENGTH:
        # The schema cannot change within a conversation, so a reply keyed by path needs a mode without one.
        is_unconstrained = (
            last.request.mode not in SCHEMA_MODES and last.codec.schema is spec.request_schema.schema
        )
        prompt = prompts.format_correction_prompt(
            issues, targets if is_unconstrained and () not in targets else None
        )
        return send(spec, "mend", feedback=prompt, previous=last)
    schema = _build_patch_schema(spec.resolve_nodes(draft), draft.data, targets)
    excerpts = _select_excerpts(draft.data, targets)
    prompt = prompts.format_patch_prompt(issues, excerpts, allows_any_path="required" not in schema)
    return send(ValueSpec(spec.request_schema.replace_schema(schema), spec.parse_pipeline, prompt), "mend")


def _get_targets(nodes: ResolvedNodes, data: JsonValue, issues: Sequence[Issue]) -> CorrectionTargets:
    targets: CorrectionTargets = {}
    for issue in issues:
        path = _resolve_issue_path(nodes, data, issue)
        targets.setdefault(path, issue.code)
        if (
            issue.code == "unknown_key"
            and path
            and isinstance(parent := get_or_absent(data, path[:-1]), dict)
        ):
            # The value of an unknown key may belong to any absent field.
            for key in get_field_names(nodes, path[:-1]):
                if key not in parent:
                    targets.setdefault((*path[:-1], key), "unknown_key")
    return {
        path: code
        for path, code in targets.items()
        if not any(path[:depth] in targets for depth in range(len(path)))
    }


def _resolve_issue_path(nodes: ResolvedNodes, data: JsonValue, issue: Issue) -> Path:
    """Return the longest prefix of `issue.path` in `data`. A check may name a field that has an alias."""
    path: Path = ()
    for segment in issue.path:
        child_path = (*path, segment)
        is_missing_field = issue.code == "missing" and issue.path == child_path
        if is_missing_field or get_or_absent(data, child_path) is not ABSENT:
            path = child_path
        elif isinstance(get_or_absent(data, path), dict) and (
            key := find_field_name(get_field_names(nodes, path), str(segment))
        ):
            path += (key,)
        else:
            break
    return path


def _build_patch_schema(nodes: ResolvedNodes, data: JsonValue, targets: CorrectionTargets) -> JsonSchema:
    """Return the schema of an object keyed by path. If a target is large, the model chooses the paths."""
    values = [get_or_absent(data, path) for path in targets]
    if () in targets or any(isinstance(value, dict | list) and not _is_short(value) for value in values):
        return {"type": "object"}
    fields, required, definitions = {}, [], dict[str, JsonSchema]()
    for (path, code), value in zip(targets.items(), values, strict=True):
        if code == "unknown_key" and value is not ABSENT:
            continue
        node = nodes.get_declared_node(path)
        field = fields[format_path_key(path)] = node.to_json_schema() if node else {}
        definitions |= field.pop("$defs", {})
        field.pop("$schema", None)
        if code != "unknown_key":
            required.append(format_path_key(path))
    schema = {"type": "object", "properties": fields, "required": required}
    return schema | {"$defs": definitions} if definitions else schema


def _select_excerpts(data: JsonValue, targets: CorrectionTargets) -> dict[Path, JsonValue]:
    """Return enough of `data` for the model to find each target in the source."""
    if _is_short(data):
        return {(): data}
    excerpts = {}
    for path in targets:
        parent = get_or_absent(data, path[:-1])
        excerpt_path = path[:-1] if isinstance(parent, dict) and _is_short(parent) else path
        if (value := get_or_absent(data, excerpt_path)) is not ABSENT:
            excerpts[excerpt_path] = value
    return excerpts


def _is_short(value: JsonValue) -> bool:
    return len(dump_json(value)) <= _MAX_REPEATED_LENGTH
