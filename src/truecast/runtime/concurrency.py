"""Adapters between sync and async code, and timeouts for both. asyncio is imported on first use."""

from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import closing, suppress
from contextvars import copy_context
from inspect import isawaitable
from typing import Any

from truecast.core.errors import ProviderError


def run_sync[T](awaitable: Awaitable[T]) -> T:
    """Await on a new event loop: in this thread, or in a worker thread if a loop is running in this one."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop, context = runner.get_loop(), copy_context()

    def run_loop() -> T:
        with runner:
            return runner.run(await_with_timeout(awaitable, None), context=context)

    if not _is_loop_running():
        return run_loop()
    with ThreadPoolExecutor(1) as executor:
        try:
            return executor.submit(run_loop).result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # The loop may have closed already.
                loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks(loop)])
            raise


def _is_loop_running() -> bool:
    import asyncio

    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def call_sync(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a sync or async `function` from sync code."""
    returned = function(*arguments)
    return run_sync(returned) if isawaitable(returned) else returned


async def call_async(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a sync or async `function` from async code."""
    returned = function(*arguments)
    return await returned if isawaitable(returned) else returned


def map_concurrently[A, R](function: Callable[[A], R], arguments: Sequence[A], limit: int) -> list[R]:
    """Call `function` with each of `arguments`, in at most `limit` threads."""
    if min(limit, len(arguments)) == 1:
        return list(map(function, arguments))
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(limit)
    try:
        futures = [executor.submit(copy_context().run, function, argument) for argument in arguments]
        return [future.result() for future in futures]
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


async def amap_concurrently[A, R](
    function: Callable[[A], Awaitable[R]], arguments: Sequence[A], limit: int
) -> list[R]:
    """Await `function` for each of `arguments`, at most `limit` at once. An exception cancels the others."""
    import asyncio

    slots = asyncio.Semaphore(limit)

    async def call_in_slot(argument: A) -> R:
        async with slots:
            return await function(argument)

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(call_in_slot(argument)) for argument in arguments]
    except ExceptionGroup as errors:
        error = errors.exceptions[0]
    else:
        return [task.result() for task in tasks]
    raise error


def create_deadline_error() -> ProviderError:
    return ProviderError("budget.seconds elapsed before the model finished its reply", "budget")


async def await_with_timeout[T](awaitable: Awaitable[T], seconds: float | None) -> T:
    if seconds is None:
        return await awaitable
    from asyncio import timeout

    try:
        async with timeout(seconds):
            return await awaitable
    except TimeoutError:
        raise create_deadline_error() from None


def iter_with_timeout[T](chunks: Generator[T], get_remaining_seconds: Callable[[], float]) -> Generator[T]:
    """Yield `chunks` until no time remains, even while the generator is blocked.

    A blocking read cannot be interrupted, so the generator runs in a daemon thread. After a timeout, that
    thread closes it as soon as the read returns.
    """
    from queue import Empty, SimpleQueue
    from threading import Event, Thread

    queue: SimpleQueue[T | BaseException | None] = SimpleQueue()
    abandoned = Event()

    def read_chunks() -> None:
        try:
            with closing(chunks):
                for chunk in chunks:
                    if abandoned.is_set():
                        break
                    queue.put(chunk)
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    Thread(target=copy_context().run, args=(read_chunks,), daemon=True).start()
    try:
        while (received := queue.get(timeout=max(0, get_remaining_seconds()))) is not None:
            if isinstance(received, BaseException):
                raise received
            yield received
    except Empty:
        raise create_deadline_error() from None
    finally:
        abandoned.set()
