"""The sync, async and streaming methods of every model that wraps another library.

An exception is converted inside its `except` block and raised after it, so that the library's exception,
which holds the raw response body, never becomes the `__context__` of a `ProviderError`.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing
from typing import Any, cast

from truecast.core.errors import ProviderError
from truecast.core.messages import Reply, Request
from truecast.models.failures import CallFailure


class CallState(ABC):
    """The state of one model call. It does no I/O."""

    def __init__(self, request: Request, is_streaming: bool) -> None:
        self.request, self.is_streaming = request, is_streaming
        self._deltas: list[str] = []

    @abstractmethod
    def parse_chunk(self, chunk: Any) -> str:
        """Store one response chunk and return the text that it adds to the reply."""

    def receive_chunk(self, chunk: Any) -> str:
        self._deltas.append(delta := self.parse_chunk(chunk))
        return delta if self.is_streaming else ""

    def iter_final_chunks(self, outcome: Reply | ProviderError) -> Iterator[str | Reply]:
        """Yield any text that the stream has not emitted, then the reply; or raise the error."""
        if isinstance(outcome, ProviderError):
            raise outcome
        emitted_text = "".join(self._deltas)
        if self.is_streaming and outcome.text != emitted_text and outcome.text.startswith(emitted_text):
            yield outcome.text.removeprefix(emitted_text)
        yield outcome


class ModelDriver[C: CallState](ABC):
    def complete(self, request: Request) -> Reply:
        *_, reply = self._run_call(request, is_streaming=False)
        return cast(Reply, reply)

    async def acomplete(self, request: Request) -> Reply:
        *_, reply = [chunk async for chunk in self._arun_call(request, is_streaming=False)]
        return cast(Reply, reply)

    def stream(self, request: Request) -> Generator[str | Reply]:
        return self._run_call(request, is_streaming=True)

    def astream(self, request: Request) -> AsyncGenerator[str | Reply]:
        return self._arun_call(request, is_streaming=True)

    def _run_call(self, request: Request, is_streaming: bool) -> Generator[str | Reply]:
        call, failure = self._create_call(request, is_streaming), None
        try:
            with closing(self._iter_response(call)) as chunks:
                yield from filter(None, map(call.receive_chunk, chunks))
        except Exception as error:
            failure = self._convert_exception(error)
        yield from call.iter_final_chunks(self._build_outcome(call, failure))

    async def _arun_call(self, request: Request, is_streaming: bool) -> AsyncGenerator[str | Reply]:
        call, failure = self._create_call(request, is_streaming), None
        try:
            async with aclosing(self._aiter_response(call)) as chunks:
                async for chunk in chunks:
                    if delta := call.receive_chunk(chunk):
                        yield delta
        except Exception as error:
            failure = self._convert_exception(error)
        for final_chunk in call.iter_final_chunks(self._build_outcome(call, failure)):
            yield final_chunk

    def _convert_exception(self, error: Exception) -> CallFailure:
        return CallFailure.from_exception(error)

    @abstractmethod
    def _create_call(self, request: Request, is_streaming: bool) -> C: ...

    @abstractmethod
    def _iter_response(self, call: C) -> Generator[Any]:
        """Send the request and yield the response chunks. Closing the generator closes the connection."""

    @abstractmethod
    def _aiter_response(self, call: C) -> AsyncGenerator[Any]: ...

    @abstractmethod
    def _build_outcome(self, call: C, failure: CallFailure | None) -> Reply | ProviderError: ...
