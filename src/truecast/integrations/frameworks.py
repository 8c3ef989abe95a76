"""Code that the LangChain and LlamaIndex integrations share. Neither package is imported here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any, ClassVar

from truecast.core.errors import ProviderError
from truecast.core.messages import Reply, Request, Usage
from truecast.core.results import compute_digest
from truecast.core.stop_reasons import classify_stop_reason
from truecast.models.credentials import iter_secrets, select_routing_options
from truecast.models.driver import CallState, ModelDriver
from truecast.models.failures import CallFailure
from truecast.models.token_counts import detect_prompt_truncation
from truecast.models.translation import select_stop_reason

_STOP_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status")
# The keys of a response or a stream event under which providers nest the stop reason.
_NESTED_KEYS = ("choices", "candidates", "message", "messageStop", "delta", "response", "prompt_feedback")
# The fields of a framework's model that affect its replies. Their order is part of the stored identity.
_IDENTITY_FIELDS = """model model_name model_id deployment_name engine base_url api_base openai_api_base
    anthropic_api_url azure_endpoint temperature top_p seed max_tokens reasoning_effort thinking
    system_prompt model_kwargs additional_kwargs kwargs"""


class ReplyAccumulator(ABC):
    """Collects a reply that a framework delivers in one message or in chunks.

    Each provider package reports the stop reason differently, and a fake or plain-text model reports none.
    A reply with no stop reason field is classified by its text, as in `truecast.parse`. A reply whose stop
    reason field is empty is incomplete.
    """

    def __init__(self) -> None:
        self._deltas: list[str] = []
        self._usage = Usage()
        self._expects_reason = False
        self._reason: str | None = None

    @abstractmethod
    def add_chunk(self, chunk: Any) -> str:
        """Store the entire reply or its next chunk, and return the text that it adds."""

    @property
    def text(self) -> str:
        return "".join(self._deltas)

    @property
    def stop_reason(self) -> str | None:
        return self._reason or (None if self._expects_reason else "stop")

    def build_reply(self) -> Reply:
        return Reply(self.text, classify_stop_reason(self.stop_reason), self._usage, self._reason)

    def _read_stop_reasons(self, record: Any) -> None:
        """`record` is a provider's response, stream event or metadata."""
        fields = get_fields(record[0] if isinstance(record, list) and record else record)
        for key in fields.keys() & _STOP_REASON_KEYS:
            self._expects_reason = True
            reason = fields[key].name if isinstance(fields[key], Enum) else fields[key]
            if isinstance(reason, str) and reason not in ("in_progress", "queued"):
                # LangChain concatenates the metadata of chunks, so a repeated `stop` becomes `stopstop`.
                self._reason = select_stop_reason(self._reason, re.sub(r"^(.+?)\1+$", r"\1", reason[:100]))
        # Gemini's packages may represent "not blocked" as the zero member of an enum.
        block_reason = fields.get("block_reason")
        is_blocked = block_reason and not str(block_reason).endswith("BLOCK_REASON_UNSPECIFIED")
        if fields.get("refusal") or is_blocked:
            self._reason = "refusal"
        incomplete_reason = get_fields(fields.get("incomplete_details")).get("reason")
        self._reason = select_stop_reason(self._reason, incomplete_reason)
        for key in fields.keys() & _NESTED_KEYS:
            self._read_stop_reasons(fields[key])


def get_fields(record: Any) -> Mapping[str, Any]:
    return record if isinstance(record, Mapping) else getattr(record, "__dict__", {})


def _iter_wrapped_models(llm: Any) -> Iterator[Any]:
    """Yield `llm` and, if it is a LangChain wrapper, the models inside it."""
    yield llm
    for key in ("bound", "runnable", "default", "first", "last"):
        if key in get_fields(llm):
            yield from _iter_wrapped_models(get_fields(llm)[key])


class FrameworkCall(CallState):
    def __init__(self, request: Request, is_streaming: bool, accumulator: ReplyAccumulator) -> None:
        super().__init__(request, is_streaming)
        self.accumulator = accumulator

    def parse_chunk(self, chunk: Any) -> str:
        return self.accumulator.add_chunk(chunk)


class FrameworkModel(ModelDriver[FrameworkCall]):
    """Adapts a framework's model, which keeps its own token limit, timeouts and retries."""

    _accumulator_class: ClassVar[type[ReplyAccumulator]]

    def __init__(self, llm: Any, call_settings: Mapping[str, Any] | None = None) -> None:
        self.llm, self._call_settings = llm, call_settings or {}
        model_name = getattr(llm, "model", None) or getattr(llm, "model_name", None)
        self.name = type(llm).__name__ + (f":{model_name}" if isinstance(model_name, str) else "")
        settings, routing_options = [], []
        for model in _iter_wrapped_models(llm):
            fields = get_fields(model)
            settings.append([type(model), *map(fields.get, _IDENTITY_FIELDS.split())])
            routing_options += select_routing_options(
                fields.get("default_headers"), fields.get("default_query")
            )
        self.identity = (
            f"{self.name} {compute_digest(repr([settings, call_settings, *routing_options]))[:16]}"
        )

    def _create_call(self, request: Request, is_streaming: bool) -> FrameworkCall:
        return FrameworkCall(request, is_streaming, self._accumulator_class())

    def _build_outcome(self, call: FrameworkCall, failure: CallFailure | None) -> Reply | ProviderError:
        models = list(_iter_wrapped_models(self.llm))
        if failure:
            secrets = iter_secrets([*map(get_fields, models), self._call_settings])
            return failure.to_outcome("prompt", self.name, secrets)
        reply = call.accumulator.build_reply()
        is_ollama = any("Ollama" in type(model).__name__ for model in models)
        return detect_prompt_truncation(call.request, reply.usage, False if is_ollama else None) or reply
