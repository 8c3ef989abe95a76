"""The deadline and the size limit of one HTTP response, enforced beneath the SDK.

An SDK's timeout applies to each socket read, and the SDK itself consumes error bodies, keep-alive comments
and unterminated lines, so a slow or endless body would never return control to the adapter. Event hooks on
the SDK's HTTP client therefore check every received chunk. They find the limits in a context variable that
is set only while an adapter waits for the SDK, and ignore the client's other requests.
"""

import asyncio
import math
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextlib import aclosing, closing
from contextvars import ContextVar
from functools import cache
from typing import Any

from truecast.core.errors import ProviderError

_MIB = 1024 * 1024
# The JSON envelope of a stream event does not count towards `max_bytes`, up to a total.
_EVENT_OVERHEAD, _MAX_TOTAL_OVERHEAD = 512, 256 * _MIB
_MIN_TIMEOUT = 0.001
_active_limits: ContextVar[ResponseLimits | None] = ContextVar("truecast_response_limits", default=None)


class ResponseLimits:
    """`idle_timeout` limits the wait for each stream event, and `total_timeout` the whole response."""

    def __init__(self, idle_timeout: float, total_timeout: float | None, max_reply_size: int) -> None:
        self.total_timeout = math.inf if total_timeout is None else max(total_timeout, _MIN_TIMEOUT)
        self.idle_timeout = min(idle_timeout, self.total_timeout)
        # Leaves space for multi-byte characters, reasoning and log-probabilities.
        self.max_bytes = 2 * max_reply_size + 16 * _MIB
        # The exceeded limit. It is kept here because SDKs wrap exceptions that the transport raises.
        self.error: ProviderError | None = None
        # The adapter sets this for each stream event that is not a keep-alive.
        self.has_progress = True
        # True once a response hook has wrapped the body.
        self.is_hooked = False
        self._byte_count = self._event_count = 0
        self._deadline = self._wait_deadline = math.inf

    def _begin_wait(self) -> None:
        """Restart the idle timeout after progress. Restarting it here excludes the consumer's time."""
        now = time.monotonic()
        if self.has_progress:
            self.has_progress = False
            self._event_count += 1
            idle_deadline = now + self.idle_timeout
            self._wait_deadline = idle_deadline if idle_deadline < self._deadline else self._deadline
        if now >= self._wait_deadline:
            raise self._record_timeout()

    def get_remaining_seconds(self) -> float:
        """Raise `ProviderError` if no time remains."""
        if (seconds := self._wait_deadline - time.monotonic()) <= 0:
            raise self._record_timeout()
        return seconds

    def _record_timeout(self) -> ProviderError:
        timeout = self.total_timeout if self._wait_deadline == self._deadline else self.idle_timeout
        self.error = ProviderError(f"the response timed out after {timeout:.3g} seconds")
        return self.error

    def check_chunk(self, chunk: bytes) -> bytes:
        self._byte_count += len(chunk)
        if self._byte_count > self.max_bytes:
            overhead = min(self._event_count * _EVENT_OVERHEAD, _MAX_TOTAL_OVERHEAD)
            if self._byte_count - overhead > self.max_bytes:
                self.error = ProviderError(f"the response body exceeds {self.max_bytes:,} bytes")
                raise self.error
        if time.monotonic() >= self._wait_deadline:
            raise self._record_timeout()
        return chunk

    def limit_chunks(self, chunks: Generator[Any]) -> Generator[Any]:
        """Yield `chunks`, with these limits active while each one is read."""
        self._deadline = time.monotonic() + self.total_timeout
        with closing(chunks):
            while True:
                self._begin_wait()
                token = _active_limits.set(self)
                try:
                    chunk = next(chunks)
                except StopIteration:
                    return
                finally:
                    _active_limits.reset(token)
                yield chunk

    async def alimit_chunks(
        self, open_chunks: Callable[[], Awaitable[AsyncGenerator[Any]]]
    ) -> AsyncGenerator[Any]:
        async with aclosing(await open_chunks()) as chunks:
            self._deadline = time.monotonic() + self.total_timeout
            while True:
                self._begin_wait()
                token = _active_limits.set(self)
                try:
                    # A timer costs as much as parsing an event, so it is used only where no hook applies.
                    chunk = await (anext(chunks) if self.is_hooked else self._read_with_timer(chunks))
                except StopAsyncIteration:
                    return
                finally:
                    _active_limits.reset(token)
                yield chunk

    async def _read_with_timer(self, chunks: AsyncGenerator[Any]) -> Any:
        try:
            async with asyncio.timeout(self.get_remaining_seconds()):
                return await anext(chunks)
        except TimeoutError:
            raise self._record_timeout() from None


def install_limit_hooks(http_client: Any) -> None:
    """Make an `httpx` or `httpx2` client enforce the active limits. Repeated calls have no effect."""
    if not hasattr(http_client, "event_hooks"):
        return
    is_async = hasattr(http_client, "aclose")
    hooks = (
        {"response": _alimit_response}
        if is_async
        else {"request": _trace_request, "response": _limit_response}
    )
    for event_name, hook in hooks.items():
        if hook not in http_client.event_hooks[event_name]:
            http_client.event_hooks[event_name].insert(0, hook)


def _trace_request(request: Any) -> None:
    if _active_limits.get():
        request.extensions.setdefault("trace", _limit_new_connection)


def _limit_new_connection(event_name: str, event: dict[str, Any]) -> None:
    if event_name.endswith(("connect_tcp.complete", "start_tls.complete")):
        _limit_read_timeout(event["return_value"])


def _limit_response(response: Any) -> None:
    if (limits := _active_limits.get()) and not response.is_closed:
        package = type(response).__module__.partition(".")[0]
        response.stream = _create_stream_class(package)(response.stream, limits)
        limits.is_hooked = True
        _limit_read_timeout(response.extensions.get("network_stream"))


async def _alimit_response(response: Any) -> None:
    _limit_response(response)


def _limit_read_timeout(connection: Any) -> None:
    """Shorten each socket read to the remaining time. Otherwise the last read overruns the deadline."""
    if not (hasattr(connection, "read") and hasattr(connection, "__dict__")) or "read" in vars(connection):
        return
    read = connection.read

    def read_until_deadline(max_bytes: int, timeout: float | None = None) -> Any:
        limits = _active_limits.get()
        return read(max_bytes, limits.get_remaining_seconds() if limits else timeout)

    connection.read = read_until_deadline


class _LimitedStream:
    def __init__(self, stream: Any, limits: ResponseLimits) -> None:
        self._stream, self._limits = stream, limits

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            yield self._limits.check_chunk(chunk)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            yield self._limits.check_chunk(chunk)

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()


@cache
def _create_stream_class(package: str) -> Any:
    """A response accepts only the stream base classes of its own package, `httpx` or `httpx2`."""
    module = sys.modules[package]
    return type("LimitedStream", (_LimitedStream, module.SyncByteStream, module.AsyncByteStream), {})
