"""The adapter of the embedded engine: a `Request` becomes a prompt and a grammar, and tokens a `Reply`."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from truecast.core.errors import ProviderError, SchemaError
from truecast.core.messages import Media, Profile, Reply, Request, Usage
from truecast.core.stop_reasons import Stop
from truecast.models.local.answer_schema import build_answer_schema
from truecast.models.local.engine import Engine, get_shared_engine
from truecast.models.local.grammar import build_grammar
from truecast.models.local.logprobs import Token, align_logprobs, parse_token
from truecast.models.local.loop_detection import LoopDetector
from truecast.models.local.missing_values import resolve_nulls
from truecast.models.local.prompt import build_conversation
from truecast.models.local.tokenization import tokenize_conversation
from truecast.models.local.weights import DEFAULT_MODEL

_DEFAULT_MAX_TOKENS = 1024
# It was calibrated on the default model only.
_DEFAULT_MODEL_MIN_CONFIDENCE = 0.75
_ALTERNATIVE_TOKEN_COUNT = 6
_STOP_BY_TYPE: dict[str, Stop] = {"eos": "complete", "limit": "cut"}


class Local:
    """A model that runs in this process. It is downloaded and loaded on the first call.

    `source` is a Hugging Face repository, a GGUF file or a directory. `context` is the maximum token count
    of a prompt and its reply together.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | None = None,
        *,
        context: int = 8192,
        threads: int | None = None,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        seed: int | None = None,
    ) -> None:
        for parameter, count in {"context": context, "threads": threads, "max_tokens": max_tokens}.items():
            if count is not None and (not isinstance(count, int) or count < 1):
                raise SchemaError(f"{parameter} must be a positive integer, not {count!r}")
        weights = os.fspath(source or DEFAULT_MODEL)
        self._engine_key = weights, context, threads
        self._sampling = {"temperature": temperature, "seed": -1 if seed is None else seed}
        self.name = f"local:{weights}" if source else "local"
        self.identity = json.dumps(["local", weights, context, max_tokens, self._sampling])
        self.profile = Profile(
            modes=("native", "prompt"),
            max_tokens=max_tokens or min(_DEFAULT_MAX_TOKENS, context),
            max_tokens_ceiling=max_tokens or context,
            invents=True,
            resumes=True,
            min_confidence=_DEFAULT_MODEL_MIN_CONFIDENCE if weights == DEFAULT_MODEL else 0.0,
        )

    def __repr__(self) -> str:
        return f"Local({self._engine_key[0]!r})"

    @property
    def engine(self) -> Engine:
        return get_shared_engine(*self._engine_key)

    def complete(self, request: Request) -> Reply:
        (reply,) = (event for event in self.stream(request) if isinstance(event, Reply))
        return reply

    def stream(self, request: Request) -> Iterator[str | Reply]:
        if request.mode not in self.profile.modes:
            raise ProviderError(f"the embedded model has no {request.mode} mode", "unsupported")
        for part in (part for message in request.messages for part in message.parts):
            if isinstance(part, Media):
                cause = f"the embedded model reads text only; use a vision model for {part.description}"
                raise ProviderError(cause, "bad_request")
        deadline = None if request.timeout is None else time.monotonic() + request.timeout
        engine = self.engine
        answer = None if request.schema is None else build_answer_schema(request.schema)
        prompt = tokenize_conversation(
            engine, build_conversation(request, answer, self.profile), request.start
        )
        available_tokens = engine.context_size - len(prompt.tokens)
        max_tokens = min(
            request.max_tokens or self.profile.max_tokens or _DEFAULT_MAX_TOKENS, available_tokens
        )
        # The engine cannot start a grammar in the middle of a reply.
        grammar = build_grammar(answer.root) if answer and not request.start else ""
        options = {"grammar": grammar, "n_probs": _ALTERNATIVE_TOKEN_COUNT, **self._sampling}
        source = "\n".join(message.text for message in request.messages if message.role == "user")
        detector = LoopDetector(source, grammar or request.system)
        tokens: list[Token] = []
        yield from filter(None, [request.start])
        with closing(engine.stream_completion(prompt, max_tokens, deadline, **options)) as events:
            for event in events:
                if event["content"]:
                    tokens.append(parse_token(event))
                    _check_for_loop(detector, event["content"])
                    yield event["content"]
                if event["stop"]:
                    break
            else:
                raise ProviderError("the embedded model's stream ended without a stop reason")
        reply = _create_reply(request.start, tokens, event, len(prompt.tokens))
        if reply.stop == "cut" and max_tokens == available_tokens:
            reply = replace(reply, reason="model_context_window_exceeded")
        elif answer and grammar and reply.stop == "complete":
            logprobs = resolve_nulls(reply.token_logprobs, answer, source)
            reply = replace(reply, text="".join(text for text, _ in logprobs), token_logprobs=logprobs)
        yield reply


def _check_for_loop(detector: LoopDetector, token: str) -> None:
    """Raise an error that is not retried. The core would continue a truncated reply, with its duplicates."""
    if description := detector.add_token(token):
        raise ProviderError(f"the embedded model is in a repetition loop: {description}", "bad_request")


def _create_reply(start: str, tokens: list[Token], final_event: dict[str, Any], prompt_length: int) -> Reply:
    stop_type = final_event["stop_type"]
    return Reply(
        start + "".join(token.text for token in tokens),
        _STOP_BY_TYPE.get(stop_type, "unknown"),
        Usage(prompt_length, final_event["tokens_predicted"], final_event["timings"]["cache_n"]),
        stop_type,
        token_logprobs=() if start else align_logprobs(tokens),
    )
