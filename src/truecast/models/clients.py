"""The SDK clients of one model, and a bridge from sync generators to async code."""

import asyncio
import contextvars
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any

from truecast.core.errors import ProviderError


class ClientPool:
    """Holds the user's clients, or creates clients at the first call."""

    def __init__(
        self, create_client: Callable[[bool], Any], aclose_client: Callable[[Any], Awaitable[None]]
    ) -> None:
        self.user_sync_client: Any = None
        self.user_async_client: Any = None
        self._create_client, self._aclose_client = create_client, aclose_client
        self._sync_client: Any = None
        self._clients_by_loop: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncGenerator[None]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        if self.user_sync_client or self.user_async_client:
            raise TypeError("a model that holds an SDK client cannot be pickled; build it without client")
        return ClientPool, (self._create_client, self._aclose_client)

    def get_sync_client(self) -> Any:
        if self.user_async_client and not self.user_sync_client:
            raise ProviderError("client is async; use the async methods, or pass a sync client", "setup")
        self._sync_client = self._sync_client or self.user_sync_client or self._create_client(False)
        return self._sync_client

    async def get_async_client(self) -> Any:
        """An async client's connections belong to one event loop, so each loop gets its own client."""
        if self.user_async_client:
            return self.user_async_client
        if (loop := asyncio.get_running_loop()) not in self._clients_by_loop:
            for closed_loop in [other for other in list(self._clients_by_loop) if other.is_closed()]:
                self._clients_by_loop.pop(closed_loop, None)
            finalizer = self._close_at_loop_shutdown(client := self._create_client(True))
            self._clients_by_loop[loop] = client, finalizer
            await anext(finalizer)
        return self._clients_by_loop[loop][0]

    async def _close_at_loop_shutdown(self, client: Any) -> AsyncGenerator[None]:
        """`asyncio.run` finalizes open async generators before it closes its loop."""
        try:
            yield
        finally:
            await self._aclose_client(client)


async def iterate_in_threads(chunks: Generator[Any]) -> AsyncGenerator[Any]:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    read_next: Callable[[], Any] = partial(context.run, next, chunks, None)
    try:
        while (chunk := await loop.run_in_executor(_get_thread_pool(os.getpid()), read_next)) is not None:
            yield chunk
    finally:
        # A generator that is still running closes when its thread releases the last reference.
        with suppress(ValueError):
            chunks.close()


@cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """The loop's default executor is sized for CPU work, and would limit a batch to a few concurrent calls.

    A pool does not survive a fork, so each process has its own.
    """
    return ThreadPoolExecutor(512, "truecast")
