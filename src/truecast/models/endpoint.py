"""A uniform interface to any `Model`, with defaults for the optional members."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing

from truecast.core.errors import SchemaError
from truecast.core.messages import Profile, Reply, Request
from truecast.models.protocol import Model

# A LlamaIndex model has an unrelated `complete` method, so it would pass the protocol check.
_WRAPPERS = {"langchain_core": "langchain.LangChainModel", "llama_index": "llamaindex.LlamaIndexModel"}


class _SizeLimiter:
    """Detects a stream whose text exceeds `max_size` characters."""

    def __init__(self, max_size: int) -> None:
        self._remaining_size = max_size
        self._deltas: list[str] = []

    def check_chunk(self, chunk: object) -> Reply | None:
        """Return the oversized text as a reply, which the parser then rejects as `too_large`."""
        if isinstance(chunk, str):
            self._deltas.append(chunk)
            self._remaining_size -= len(chunk)
        return Reply("".join(self._deltas), "unknown") if self._remaining_size < 0 else None


class Endpoint:
    def __init__(self, model: Model) -> None:
        for base in type(model).__mro__:
            if wrapper := _WRAPPERS.get(base.__module__.partition(".")[0]):
                raise SchemaError(f"wrap this {type(model).__name__} in truecast.integrations.{wrapper}")
        if not isinstance(model, Model):
            raise SchemaError(
                f"this {type(model).__name__} is not a model: pass a string such as 'openai:NAME', an "
                "adapter from truecast.models that wraps your client, or an object with complete(request)"
            )
        self.model = model
        self.name: str = getattr(model, "name", type(model).__name__)
        self.identity: str = getattr(model, "identity", self.name)
        self.profile: Profile = getattr(model, "profile", None) or Profile()
        self._host = host if isinstance(host := getattr(model, "host", ""), str) else ""

    def iter_chunks(self, request: Request, *, stream: bool) -> Generator[str | Reply]:
        """Yield the text deltas if `stream`, then the `Reply`."""
        if not (stream and hasattr(self.model, "stream")):
            yield self._add_charge(self.model.complete(request))
            return
        limiter, chunks = _SizeLimiter(request.max_reply_size), self.model.stream(request)
        try:
            for chunk in chunks:
                yield self._add_charge((oversized_reply := limiter.check_chunk(chunk)) or chunk)
                if oversized_reply:
                    return
        finally:
            if hasattr(chunks, "close"):
                chunks.close()

    async def aiter_chunks(self, request: Request, *, stream: bool) -> AsyncGenerator[str | Reply]:
        if stream and hasattr(self.model, "astream"):
            chunks = self.model.astream(request)
        elif hasattr(self.model, "acomplete"):
            yield self._add_charge(await self.model.acomplete(request))
            return
        else:
            from truecast.models.clients import iterate_in_threads

            chunks = iterate_in_threads(self.iter_chunks(request, stream=stream))
        limiter = _SizeLimiter(request.max_reply_size)
        async with aclosing(chunks):
            async for chunk in chunks:
                yield self._add_charge((oversized_reply := limiter.check_chunk(chunk)) or chunk)
                if oversized_reply:
                    return

    def _add_charge(self, chunk: str | Reply) -> str | Reply:
        """Attribute a reply's usage to this model, unless a model that it wraps has done so."""
        if not isinstance(chunk, Reply) or chunk.usage.charges:
            return chunk
        return chunk.with_usage(chunk.usage.with_model(self.name, self._host))
