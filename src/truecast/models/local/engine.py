"""llama.cpp's server, run inside this process and reached through a Unix socket in a private directory.

With the socket, unlike the binding's blocking calls, every wait is in Python: Ctrl-C and timeouts work, and
closing a connection cancels its completion.

Concurrent calls share one context. Each first reserves a slot, its prompt and its `max_tokens`, so that none
exhausts the context of another.
"""

import atexit
import ctypes
import json
import os
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from truecast.core.errors import ProviderError
from truecast.core.extras import import_extra
from truecast.models.local.prefix_cache import PrefixCache, Tokens, count_common_tokens
from truecast.models.local.weights import resolve_weights

_SLOT_COUNT = 4
_PREFIX_CACHE_SIZE = 512 * 2**20
_QUEUE_TIMEOUT_MESSAGE = "the embedded model timed out while waiting for other calls"


class Prompt(NamedTuple):
    tokens: Tokens
    # The number of leading tokens that later prompts are expected to share.
    prefix_length: int


class Engine:
    def __init__(self, weights_path: Path, context_size: int, thread_count: int | None) -> None:
        llama = import_extra("xllamacpp", "local")
        self._directory = Path(tempfile.mkdtemp(prefix="truecast-"))
        self._socket_path = str(self._directory / "llama.sock")
        params = llama.CommonParams()
        params.model.path = str(weights_path)
        params.hostnames = [self._socket_path]
        params.verbosity = -1
        params.ui = params.warmup = False
        params.enable_reasoning = 0
        params.n_ctx, params.n_parallel, params.kv_unified = context_size, _SLOT_COUNT, True
        # `PrefixCache` replaces the server's prompt cache, which drops a prompt that resembles the next one.
        params.cache_ram_mib = 0
        params.slot_save_path = f"{self._directory}/"
        # The engine can be stopped only between batches, and a CPU gains nothing from larger ones.
        params.n_batch = params.n_ubatch = 64
        thread_count = thread_count or get_default_thread_count()
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = thread_count
        try:
            self._server = llama.Server(params)
        except RuntimeError as error:
            self.close()
            causes = "it is not a complete GGUF model of a supported architecture, or memory is insufficient"
            raise ProviderError(f"llama.cpp cannot load {weights_path}: {causes}", "setup") from error
        # The server limits it to the model's training context.
        self.context_size: int = self.fetch_json("/props")["default_generation_settings"]["n_ctx"]
        # By slot: the token count that its running call reserved, and its most recent prompt.
        self._reservations: dict[int, int] = {}
        self._slot_prompts: dict[int, Tokens] = dict.fromkeys(range(_SLOT_COUNT), ())
        self._slot_released = threading.Condition()
        self._prefix_cache = PrefixCache(_PREFIX_CACHE_SIZE)
        self._prefix_lock = threading.Lock()

    def close(self) -> None:
        self._server = None
        shutil.rmtree(self._directory, ignore_errors=True)

    def leak_server(self) -> None:
        """Call this in a forked child, where freeing the server would wait for the parent's threads."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._server))

    def fetch_json(
        self, route: str, body: dict[str, Any] | None = None, deadline: float | None = None
    ) -> Any:
        (document,) = self._stream_json(route, body, deadline)
        return document

    def stream_completion(
        self, prompt: Prompt, max_tokens: int, deadline: float | None, **options: Any
    ) -> Generator[Any]:
        """Yield the events of one completion. The last one has the stop reason."""
        with self._reserve_slot(prompt.tokens, max_tokens, deadline) as slot:
            self._load_prefix(slot, prompt.tokens[: prompt.prefix_length], deadline)
            self._slot_prompts[slot] = prompt.tokens
            body = {"prompt": prompt.tokens, "n_predict": max_tokens, "stream": True, "id_slot": slot}
            yield from self._stream_json("/completion", body | options, deadline)

    @contextmanager
    def _reserve_slot(self, tokens: Tokens, max_tokens: int, deadline: float | None) -> Iterator[int]:
        """Wait for capacity, then reserve the idle slot whose last prompt is most similar to `tokens`."""
        token_count = len(tokens) + max_tokens

        def has_capacity() -> bool:
            reserved = self._reservations.values()
            return len(reserved) < _SLOT_COUNT and sum(reserved) + token_count <= self.context_size

        with self._slot_released:
            if not self._slot_released.wait_for(has_capacity, _get_remaining_seconds(deadline)):
                raise ProviderError(_QUEUE_TIMEOUT_MESSAGE)
            idle_slots = (slot for slot in self._slot_prompts if slot not in self._reservations)
            slot = max(idle_slots, key=lambda slot: count_common_tokens(self._slot_prompts[slot], tokens))
            self._reservations[slot] = token_count
        try:
            yield slot
        finally:
            with self._slot_released:
                del self._reservations[slot]
                self._slot_released.notify_all()

    def _load_prefix(self, slot: int, prefix: Tokens, deadline: float | None) -> None:
        """Put `prefix` into `slot`. Concurrent calls wait for the first to evaluate it."""
        common_count = count_common_tokens(self._slot_prompts[slot], prefix)
        if common_count == len(prefix):
            return
        if not self._prefix_lock.acquire(timeout=_get_remaining_seconds(deadline) or -1):
            raise ProviderError(_QUEUE_TIMEOUT_MESSAGE)
        path = self._directory / f"slot-{slot}"
        file_body = {"filename": path.name}
        try:
            self._slot_prompts[slot] = ()
            # A full disk or context fails a transfer. The completion then evaluates the prefix itself.
            with suppress(OSError, ProviderError):
                if snapshot := self._prefix_cache.find_snapshot(prefix, common_count):
                    path.write_bytes(snapshot)
                    self.fetch_json(f"/slots/{slot}?action=restore", file_body, deadline)
            if prefix not in self._prefix_cache:
                self.fetch_json("/completion", {"prompt": prefix, "n_predict": 1, "id_slot": slot}, deadline)
                with suppress(OSError, ProviderError):
                    self.fetch_json(f"/slots/{slot}?action=save", file_body, deadline)
                    self._prefix_cache.add_snapshot(prefix, path.read_bytes())
        finally:
            self._prefix_lock.release()
            path.unlink(missing_ok=True)

    def _stream_json(self, route: str, body: dict[str, Any] | None, deadline: float | None) -> Iterator[Any]:
        """Yield the response's JSON document, or one document for each event of a stream."""
        connection = HTTPConnection("localhost")
        connection.sock = unix_socket = socket.socket(socket.AF_UNIX)
        try:
            with closing(connection):
                unix_socket.connect(self._socket_path)
                connection.request("POST" if body else "GET", route, json.dumps(body) if body else None)
                unix_socket.settimeout(_get_remaining_seconds(deadline))
                with connection.getresponse() as response:
                    for line in response:
                        if (data := line.removeprefix(b"data: ")).startswith(b"{"):
                            yield _parse_document(data)
                        if not response.isclosed():
                            unix_socket.settimeout(_get_remaining_seconds(deadline))
        except (OSError, HTTPException) as error:
            raise ProviderError(f"the embedded model did not respond: {error}") from error


def _parse_document(data: bytes) -> Any:
    document = json.loads(data)
    if error := document.get("error"):
        raise ProviderError(f"llama.cpp rejected the request: {error['message']}", "bad_request")
    return document


def _get_remaining_seconds(deadline: float | None) -> float | None:
    if deadline is None:
        return None
    if (remaining := deadline - time.monotonic()) <= 0:
        raise ProviderError("the embedded model timed out")
    return remaining


def get_default_thread_count() -> int:
    """llama.cpp's threads spin while they wait, so one too many costs more than one too few."""
    if (configured := os.environ.get("TRUECAST_THREADS", "")).isdecimal():
        return max(1, int(configured))
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # The container's CPU quota, if it has one.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cpu_count = min(cpu_count, max(1, quota // period))
    return min(cpu_count, max(4, cpu_count // 2), 16)


_engines: dict[tuple[str, int, int | None], Engine] = {}
_startup_lock = threading.Lock()


def get_shared_engine(source: str, context_size: int, thread_count: int | None) -> Engine:
    """Return this process's engine for a model. It is started on first use."""
    key = source, context_size, thread_count
    if key not in _engines:
        if not hasattr(socket, "AF_UNIX"):
            raise ProviderError("the embedded model needs Unix sockets; on Windows, use WSL", "setup")
        import_extra("xllamacpp", "local")  # A missing extra fails before the download.
        with _startup_lock:
            if key not in _engines:
                _engines[key] = Engine(resolve_weights(source), context_size, thread_count)
    return _engines[key]


@atexit.register
def _close_engines() -> None:
    while _engines:
        _engines.popitem()[1].close()


def _reset_after_fork() -> None:
    global _startup_lock
    _startup_lock = threading.Lock()
    while _engines:
        _engines.popitem()[1].leak_server()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
