"""The user's provider settings. They are passed through, except those that could corrupt a result."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from truecast.core.errors import SchemaError
from truecast.models.translation import Json

_MAX_TOKENS_NAMES = {"max_tokens", "max_completion_tokens", "max_output_tokens"}
_REJECTED_SETTINGS = {
    "stop stop_sequences stop_token_ids": "a reply that it truncates can be reported as complete",
    "n candidate_count": "only one completion can be parsed",
    "system system_instruction": "use Extractor(system=...)",
    "model messages input contents stream background automatic_continuation": "truecast sets it",
    "tools tool_choice tool_config response_format response_mime_type response_schema response_json_schema": (
        "it is derived from the schema and the mode"
    ),
    "max_retries": "only the extractor retries; use Extractor(budget=...)",
    "default_headers default_query http_client organization project": "set it on your own SDK client",
}
_REJECTION_REASONS = {name: reason for names, reason in _REJECTED_SETTINGS.items() for name in names.split()}
_COMPRESSION_PLUGIN = "context-compression"


def validate_settings(settings: Json) -> tuple[int | None, Json]:
    """Return the output token limit, under any API's name for it, and the remaining settings."""
    token_limits, remaining_settings = [], {}
    for name, value in (settings | (settings.get("extra_body") or {})).items():
        if (snake_name := to_snake(name)) in _REJECTION_REASONS:
            if value and not (snake_name in ("n", "candidate_count") and value == 1):
                raise SchemaError(f"the setting {name!r} is not allowed: {_REJECTION_REASONS[snake_name]}")
        elif snake_name in _MAX_TOKENS_NAMES:
            if value is not None and not (isinstance(value, int) and value > 0):
                raise SchemaError(f"{name} must be a positive integer, not {value!r}")
            token_limits.append(value)
        elif name != "extra_body":
            # An SDK's settings object must merge with the request body like a dict.
            is_model = isinstance(value, BaseModel)
            remaining_settings[name] = value.model_dump(exclude_none=True) if is_model else value
    return min(filter(None, token_limits), default=None), remaining_settings


def merge_settings(body: Json, settings: Mapping[str, Any]) -> Json:
    """Return `body` overridden by `settings`. Objects merge recursively, and None removes a field."""
    merged = dict(body)
    for name, value in settings.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(name), dict):
            merged[name] = merge_settings(merged[name], value)
        else:
            merged[name] = value
    return merged


def disable_context_compression(body: Json) -> Json:
    """Stop OpenRouter from removing the middle of a long prompt, unless the user configured the plugin."""
    plugins = list(body.get("plugins") or ())
    if all(plugin.get("id") != _COMPRESSION_PLUGIN for plugin in plugins):
        plugins.append({"id": _COMPRESSION_PLUGIN, "enabled": False})
    return body | {"plugins": plugins}
