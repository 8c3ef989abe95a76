"""Differences between models and servers, as data. Later rules override earlier ones.

Override one model with `profile={...}`, or every model by appending to `RULES` before building it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from truecast.core.errors import SchemaError
from truecast.core.messages import Profile


@dataclass(frozen=True, slots=True)
class Quirks(Profile):
    """A profile, extended with the fields that only adapters read."""

    # The Chat Completions field for the output token limit on this server.
    cap_field: str = "max_tokens"
    # False where a forced `tool_choice` is rejected. The tool is then only offered.
    forces_tool: bool = True
    # False where `strict` is rejected.
    strict: bool = True
    # True where encrypted reasoning can be requested, for replay in a retry.
    encrypts_reasoning: bool = False
    # False where `cache_control` is rejected.
    caches_prompt: bool = True
    # False accepts a Chat Completions reply with usage but no finish reason as complete. No rule sets it.
    needs_finish_reason: bool = True

    # The fields below do not change what a model replies, so they are not part of its identity.
    # True where an oversized prompt is an error, False where it is truncated silently, None if unknown.
    rejects_long_prompt: bool | None = None
    # True where OpenRouter's `context-compression` plugin must be disabled.
    compresses_prompt: bool = False
    # A request with a higher `max_tokens` is always streamed.
    max_non_streaming_tokens: int | None = None
    # True requests token log-probabilities with every text reply.
    requests_logprobs: bool = False


@dataclass(frozen=True, slots=True)
class Rule:
    """`api` and `server` are regular expressions for the full name; `model` matches any part of the name."""

    changes: Mapping[str, Any]
    api: str = ".*"
    server: str = ".*"
    model: str = ""


# A pattern for the end of each server's `host[:port]`. A server without one is selected by `server=`.
SERVERS: dict[str, str | None] = {
    "openai": r"api\.openai\.com",
    "anthropic": r"api\.anthropic\.com|aws-external-anthropic\.[\w-]+\.api\.aws",
    "google": r"(generativelanguage|claude|aiplatform(\.[\w-]+\.rep)?)(\.mtls)?\.googleapis\.com",
    "azure": r"\.azure\.(com|us)",
    "bedrock": r"bedrock-(runtime|mantle)(-fips)?\.[\w-]+\.(amazonaws\.com(\.cn)?|api\.aws)",
    "deepseek": r"api\.deepseek\.com",
    "groq": r"api\.groq\.com",
    "openrouter": r"openrouter\.ai",
    "ollama": r"ollama\.com|:11434",
    "vllm": None,
    "llama.cpp": None,
}

_ALL_MODES = ("native", "tool", "json", "prompt")
_LOGPROBS_GPT = r"^gpt-(4o|4\.1)(-mini|-nano)?(-\d{4}-\d\d-\d\d)?$"
_REASONING_GPT = r"(^|/)(o\d|gpt-[5-9])"


def _build_token_limits(default: int, ceiling: int | None) -> dict[str, Any]:
    return {"max_tokens": default, "max_tokens_ceiling": ceiling}


RULES: list[Rule] = [
    # Defaults per API. OpenAI's dialect is the most restrictive, so an unknown server should accept it.
    Rule({"modes": _ALL_MODES, "dialect": "openai"}, "openai|openai-chat"),
    Rule({"modes": _ALL_MODES, "dialect": "gemini", "parses_arguments": True}, "gemini"),
    Rule({"modes": ("native", "tool", "prompt"), "dialect": "anthropic"}, "anthropic"),
    Rule({"parses_arguments": True, **_build_token_limits(8192, None)}, "anthropic"),
    # Only a vendor's own API is known to show the schema to the model.
    Rule({"shows_schema": True}, "openai|openai-chat", "openai"),
    Rule({"shows_schema": True}, "anthropic", "anthropic|bedrock|google|azure"),
    Rule({"shows_schema": True}, "gemini", "google"),
    # OpenAI's models.
    Rule({"modes": ("tool", "json", "prompt")}, model=r"^gpt-(3\.5|4$|4-|4o-2024-05)"),
    Rule({"encrypts_reasoning": True, "cap_field": "max_completion_tokens"}, model=_REASONING_GPT),
    # Chat Completions rejects tools while these models reason, which is their default.
    Rule({"modes": ("native", "json", "tool", "prompt")}, "openai-chat", model=r"^gpt-(5\.[6-9]|[6-9])"),
    # Reasoning, audio and search models reject `logprobs`.
    Rule({"requests_logprobs": True}, "openai|openai-chat", "openai", _LOGPROBS_GPT),
    # Claude. Thinking, which is on by default from version 5, counts towards `max_tokens`.
    Rule(_build_token_limits(32_000, 128_000), "anthropic", model="claude"),
    Rule(_build_token_limits(16_384, 128_000), "anthropic", model=r"claude-\w+-4"),
    Rule(_build_token_limits(16_384, 64_000), "anthropic", model=r"claude-(3-7|\w+-4(-[015]\b|[-@]20|$))"),
    Rule(_build_token_limits(16_384, 32_000), "anthropic", model=r"claude-opus-4(-[01]\b|[-@]20|$)"),
    Rule(_build_token_limits(8192, 8192), "anthropic", model="claude-3-5"),
    Rule(_build_token_limits(4096, 4096), "anthropic", model="claude-3-[a-z]"),
    Rule({"modes": ("tool", "prompt"), "strict": False}, "anthropic", model=r"claude-(3|\w+-4(-0|[-@]20|$))"),
    Rule({"forces_tool": False}, model=r"(opus|sonnet)-(5[-.][5-9]\b|[6-9])|(fable|mythos)-5[-.][1-9]\b"),
    # The SDK's thresholds for a response that could outlast an idle connection.
    Rule({"max_non_streaming_tokens": 21_333}, "anthropic"),
    Rule({"max_non_streaming_tokens": 8192}, "anthropic", model=r"claude-opus-4(-[01]\b|[-@]20|$)"),
    # Compatible servers and clouds.
    Rule({"rejects_long_prompt": True}, server="openai|anthropic|google|azure|bedrock"),
    Rule({"rejects_long_prompt": False}, server="ollama"),
    Rule({"compresses_prompt": True}, "openai|openai-chat|anthropic", "openrouter"),
    Rule({"cap_field": "max_completion_tokens"}, server="openai|azure|groq"),
    Rule({"modes": ("tool", "prompt"), "strict": False}, "anthropic", "bedrock", r"opus-4-1\b|fable-5"),
    Rule({"caches_prompt": False}, "anthropic", "bedrock", r"claude-3-(5-sonnet|[a-z])"),
    Rule({"modes": ("json", "tool", "prompt")}, "openai-chat", "deepseek"),
    Rule({"forces_tool": False, "strict": False}, server="deepseek"),
    Rule({"cap_field": "max_tokens"}, server="openrouter|ollama"),
    Rule({"dialect": "anthropic", "parses_arguments": True}, server="openrouter", model="^anthropic/"),
    Rule({"dialect": "gemini", "parses_arguments": True}, server="openrouter", model="^google/gemini"),
    Rule({"dialect": "grammar", "parses_arguments": True}, server=r"ollama|vllm|llama\.cpp"),
    Rule({"strict": False}, server="ollama"),
    # llama.cpp ignores a native schema on these two APIs.
    Rule({"modes": ("tool", "prompt")}, "openai|anthropic", r"llama\.cpp"),
]


def detect_server(host: str) -> str:
    """Return the name of the server at `host[:port]`, or "" if it is unknown."""
    return next((name for name, suffix in SERVERS.items() if suffix and re.search(f"({suffix})$", host)), "")


def resolve_quirks(api: str, server: str, model: str, override: Profile | Mapping[str, Any] | None) -> Quirks:
    if server and server not in SERVERS:
        raise SchemaError(f"unknown server {server!r}; choose from {', '.join(SERVERS)}")
    quirks = Quirks()
    for rule in RULES:
        if re.fullmatch(rule.api, api) and re.fullmatch(rule.server, server) and re.search(rule.model, model):
            quirks = replace(quirks, **rule.changes)
    if isinstance(override, Profile):
        override = {field.name: getattr(override, field.name) for field in fields(override)}
    field_names = [field.name for field in fields(Quirks)]
    if unknown_names := sorted(set(override or ()) - set(field_names)):
        raise SchemaError(f"profile has no field {unknown_names[0]!r}; choose from {', '.join(field_names)}")
    quirks = replace(quirks, **(override or {}))
    if not quirks.modes or not set(quirks.modes) <= set(_ALL_MODES):
        raise SchemaError(f"profile.modes must be a subset of {', '.join(_ALL_MODES)}, not {quirks.modes!r}")
    if quirks.resumes:
        raise SchemaError("profile.resumes=True is supported only by the embedded model")
    return replace(quirks, modes=tuple(quirks.modes))
