"""Token accounting: reported usage, and what it reveals about a truncated prompt."""

import re

from truecast.core.errors import ProviderError
from truecast.core.messages import Request, Usage

# Each match needs at least one token: up to three digits, up to three CJK characters, or a word.
_MIN_TOKEN = re.compile(r"\d{1,3}|[\u3040-\u9fff\uac00-\ud7a3]{1,3}|[^\W\d_\u3040-\u9fff\uac00-\ud7a3]{1,20}")
# Allows for tokenizers that merge some frequent word pairs.
_LOWER_BOUND_FACTOR = 0.9
# No context window is smaller, so a lower count from an unknown server is a placeholder.
_MIN_CONTEXT_SIZE = 500
# Ollama truncates to its context size or half of it, give or take the tokens that it always keeps.
_TRUNCATED_COUNTS = {2**exponent + offset for exponent in range(11, 19) for offset in range(-1, 4)}


def build_usage(
    input_tokens: int | None,
    output_tokens: int | None,
    total_tokens: int | None = None,
    cached_tokens: int | None = None,
    reasoning_tokens: int | None = None,
) -> Usage:
    """Normalize reported counts. Gemini's and xAI's output counts exclude reasoning; their totals do not."""
    input_tokens, output_tokens = input_tokens or 0, output_tokens or 0
    if reasoning_tokens and reasoning_tokens > output_tokens:
        output_tokens += reasoning_tokens
    if total_tokens and input_tokens:
        output_tokens = max(output_tokens, total_tokens - input_tokens)
    return Usage(input_tokens, output_tokens, cached_tokens or 0)


def detect_prompt_truncation(
    request: Request, usage: Usage, rejects_long_prompt: bool | None
) -> ProviderError | None:
    """Return a `too_long` error if `usage.input_tokens` shows that the server dropped part of the prompt."""
    token_count = usage.input_tokens
    if usage.cached_tokens > token_count:  # This server counts cached tokens separately.
        token_count += usage.cached_tokens
    if rejects_long_prompt or token_count < (_MIN_CONTEXT_SIZE if rejects_long_prompt is None else 1):
        return None
    prompt = "\n".join([request.system, *(message.text for message in request.messages)])
    lower_bound = int(_MIN_TOKEN.subn("", prompt)[1] * _LOWER_BOUND_FACTOR)
    if token_count < lower_bound and lower_bound > _MIN_CONTEXT_SIZE:
        evidence = f"the prompt has at least {lower_bound} tokens"
    elif rejects_long_prompt is False and token_count in _TRUNCATED_COUNTS:
        evidence = "that is the size of a full context window"
    else:
        return None
    return ProviderError(
        f"the server truncated the prompt: it reports input_tokens={token_count}, and {evidence}; "
        "increase its context size (OLLAMA_CONTEXT_LENGTH for Ollama) or shorten the source",
        "too_long",
    )
