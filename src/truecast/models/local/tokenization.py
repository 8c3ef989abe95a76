"""A conversation as token ids.

The chat template is rendered with numbered placeholders, and each text is tokenized separately from it, so
that a control token such as `<|im_end|>` in a user's text stays text.
"""

import re

from truecast.core.errors import ProviderError
from truecast.models.local.engine import Engine, Prompt
from truecast.models.local.prompt import Conversation

_MAX_CHARACTERS_PER_TOKEN = 128


def tokenize_conversation(engine: Engine, conversation: Conversation, reply_start: str) -> Prompt:
    """Raise `ProviderError` if the prompt leaves no space for a reply in the engine's context."""
    turns = conversation.turns
    message = f"the input does not fit the embedded model's context of {engine.context_size} tokens"
    character_count = len(reply_start) + sum(len(turn.header) + len(turn.text) for turn in turns)
    if character_count > engine.context_size * _MAX_CHARACTERS_PER_TOKEN:
        raise ProviderError(message, "too_long")

    def tokenize_text(text: str, **options: bool) -> list[int]:
        body = {"content": text, "parse_special": False, **options}
        return engine.fetch_json("/tokenize", body)["tokens"] if text else []

    placeholders = [{"role": turn.role, "content": f"@@{index}@@"} for index, turn in enumerate(turns)]
    template = engine.fetch_json("/apply-template", {"messages": placeholders})["prompt"]
    head, *segments = re.split(r"@@(\d+)@@", template)
    tokens = engine.fetch_json("/tokenize", {"content": head, "add_special": True})["tokens"]
    prefix_length = 0
    for index, markup in zip(map(int, segments[::2]), segments[1::2], strict=True):
        tokens += tokenize_text(turns[index].header)
        if index and index == conversation.source_index:
            prefix_length = len(tokens)
        tokens += tokenize_text(turns[index].text) + tokenize_text(markup, parse_special=True)
    tokens += tokenize_text(reply_start)
    if len(tokens) >= engine.context_size:
        raise ProviderError(f"{message}: it has {len(tokens)}", "too_long")
    return Prompt(tuple(tokens), prefix_length)
