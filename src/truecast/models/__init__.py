"""Models: a string, an adapter that wraps an SDK client, or any implementation of `Model`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from truecast.core.errors import SchemaError
from truecast.core.messages import Message, Profile, Reply, Request, Usage
from truecast.core.stop_reasons import classify_stop_reason as classify
from truecast.models.protocol import Model

if TYPE_CHECKING:
    from truecast.models.anthropic import Anthropic
    from truecast.models.gemini import Gemini
    from truecast.models.local import Local
    from truecast.models.openai_chat import OpenAIChat
    from truecast.models.openai_responses import OpenAI

__all__ = [
    "Anthropic", "Gemini", "Local", "Message", "Model", "OpenAI", "OpenAIChat", "Profile", "Reply", "Request",
    "Usage", "classify", "resolve",
]  # fmt: skip

_MODULE_BY_CLASS = {
    "OpenAI": "openai_responses",
    "OpenAIChat": "openai_chat",
    "Anthropic": "anthropic",
    "Gemini": "gemini",
    "Local": "local",
}
_CLASS_BY_PREFIX = {
    "openai": "OpenAI",
    "openai-chat": "OpenAIChat",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
    "local": "Local",
}


def resolve(spec: str, **settings: Any) -> Model:
    """Build the model for a string such as `anthropic:claude-haiku-4-5`. No request is sent."""
    prefix, _, name = spec.strip().partition(":")
    if prefix not in _CLASS_BY_PREFIX or not (name or prefix == "local"):
        raise SchemaError(
            f"model={spec!r} is not valid; use openai:NAME, openai-chat:NAME (also for compatible "
            "servers), anthropic:NAME, gemini:NAME, local or local:SOURCE"
        )
    model: Model = __getattr__(_CLASS_BY_PREFIX[prefix])(name or None, **settings)
    return model


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_CLASS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_CLASS[name]}"), name)
