"""All text that is sent to a model. The user's text is only concatenated, never used as a template.

The output of `format_instructions` is part of storage keys: changing it invalidates journals and caches.
"""

from collections.abc import Iterable, Mapping, Sequence

from truecast.core.errors import Issue, ReplyError
from truecast.core.json_value import JsonSchema, JsonValue, Path, dump_json
from truecast.core.messages import Message, Mode, Profile
from truecast.extraction.paths import format_path_key, get_or_absent
from truecast.schema.rendering import render_schema

QUOTE_SUFFIX = "_quote"
SECOND_READING_PROMPT = "Read the whole source to its end before you answer. Give only what it states."
CHUNK_PROMPT = "This is one part of a longer source. Give what it has, and null or [] for what it lacks."

_MAX_ISSUES_PER_PROMPT = 50
_MAX_EXCERPT_LENGTH = 200
_SOURCE_FIDELITY_RULE = "Keep to what the source says. If the source itself breaks a rule, answer null."


def format_instructions(schema: JsonSchema, mode: Mode, profile: Profile) -> str:
    """Return the task, and the schema unless the provider shows it to the model."""
    # In the other modes, the schema itself describes when to return null.
    null_hint = " (null if it has none)" if mode == "prompt" else ""
    if mode in ("native", "tool") and profile.shows_schema:
        lines = ["Extract the answer from the source."]
    else:
        lines = [f"Extract from the user's message, as JSON of this type{null_hint}:", render_schema(schema)]
    if mode == "tool":
        lines.append("Answer by calling the tool.")
    return "\n".join(lines)


def build_conversation(
    system_prompts: Iterable[str], source: tuple[Message, ...], prompt: str, *, add_json_reminder: bool
) -> tuple[str, tuple[Message, ...]]:
    """Return the system prompt and the messages of a new conversation.

    The instructions come first, where providers can cache them. A small model loses track of them after a
    long source, so it needs a reminder if the mode does not enforce JSON.
    """
    system = "\n\n".join(filter(None, system_prompts))
    suffix = tuple(filter(None, [prompt, "JSON only:" if add_json_reminder else ""]))
    if source[-1].role == "user":
        return system, (*source[:-1], Message("user", source[-1].parts + suffix))
    return system, (*source, Message("user", suffix or ("Give the answer now.",)))


def format_retry_prompt(error: ReplyError) -> str:
    """Return the feedback on an unusable reply."""
    lines = [f"Your answer could not be used: {error.message}.", *_format_issues(error.issues)]
    return "\n".join([*lines, "Give the whole answer once, as JSON, and nothing else."])


def format_correction_prompt(issues: Sequence[Issue], paths: Iterable[Path] | None) -> str:
    """Return the feedback on a short reply. It requests `paths`, or the entire value if `paths` is None."""
    keys = ", ".join(f"{dump_json(format_path_key(path))}: ..." for path in paths or ())
    instruction = (
        f"Answer with only the corrected values, as JSON: {{{keys}}}" if keys else "Answer again, corrected."
    )
    return "\n".join([*_format_issues(issues), instruction, _SOURCE_FIDELITY_RULE])


def format_patch_prompt(
    issues: Sequence[Issue], excerpts: Mapping[Path, JsonValue], *, allows_any_path: bool
) -> str:
    """Return the request for a patch, for a new conversation that has only `excerpts` of the value."""
    lines = [
        f"{format_path_key(path)} = {dump_json(value)}" if path else dump_json(value)
        for path, value in excerpts.items()
    ]
    instruction = "Give only the corrected values, keyed by path."
    if allows_any_path:
        instruction = (
            'Give only the values that must change, keyed by path, as in {"a.0.b": 1}. Drop no item.'
        )
    lines += ["Its faults:", *_format_issues(issues), instruction, _SOURCE_FIDELITY_RULE]
    return "\n".join(["An earlier answer had:", *lines])


def format_continuation_prompt(list_path: Path, items: Sequence[JsonValue], partial_item: JsonValue) -> str:
    hint = (
        "" if partial_item is None else f"An unfinished item must be completed: {dump_json(partial_item)}\n"
    )
    subject = f"The list {dump_json(format_path_key(list_path))}" if list_path else "The list"
    return (
        f"{hint}{subject} was cut off after item {len(items)}. Leave out the items before that one. "
        f"Start with that item, exactly as here, then give all the items after it:\n{dump_json(items[-1])}"
    )


def format_trailing_fields_prompt(list_path: Path) -> str:
    return f"Give only the remaining fields, without the list {dump_json(format_path_key(list_path))}."


def format_part_prompt(path: Path) -> str:
    owner = f" of {dump_json(format_path_key(path))}" if path else ""
    return f"Give only these fields{owner}."


def format_scope_prompt(schema: JsonSchema, list_path: Path) -> str:
    subject = f"the list {dump_json(format_path_key(list_path))}" if list_path else "the list"
    return "\n".join(
        [
            "These are a few records of a longer source. The task was to extract this type from it:",
            render_schema(schema),
            f"Do not extract now. Say which records belong in {subject}:",
            '- "all": every such record, which is the usual case',
            '- "filter": only those that meet a condition stated in the task',
            '- "selection": a few that are chosen by comparison, such as the top three',
        ]
    )


def format_follow_up_prompt(values: Mapping[Path, JsonValue], data: JsonValue) -> str:
    """Return the request to quote the support for each of the `values` of `data`, or to correct it."""
    lines = ["An earlier answer had these values, which the source does not state:"]
    for path, value in values.items():
        item = dump_json(get_or_absent(data, path[:-1])) if len(path) > 1 else ""
        excerpt = f" in {item}" if 0 < len(item) <= _MAX_EXCERPT_LENGTH else ""
        lines.append(f"- {format_path_key(path) or 'answer'} = {dump_json(value)}{excerpt}")
    lines.append(
        f"For each, copy into <path>{QUOTE_SUFFIX} the shortest passage of the source that states the value "
        "or that it follows from, then give the correct value. "
        "If there is no such passage, give null for both."
    )
    return "\n".join(lines)


def _format_issues(issues: Sequence[Issue]) -> list[str]:
    return [f"- {issue}" for issue in issues[:_MAX_ISSUES_PER_PROMPT]]
