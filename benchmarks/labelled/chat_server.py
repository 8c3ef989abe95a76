"""A Chat Completions endpoint on the loopback address that replays a recording, and llama.cpp behind it."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from benchmarks.labelled.recording import Recording

type Body = dict[str, Any]


class LlamaServer:
    """The llama.cpp server that truecast embeds, with one thread. It starts at the first request."""

    def __init__(self, get_weights_path: Callable[[], Path]) -> None:
        self._get_weights_path = get_weights_path

    @cached_property
    def _server(self) -> Any:
        import xllamacpp

        self._socket_directory = tempfile.TemporaryDirectory()
        params = xllamacpp.CommonParams()
        params.model.path = str(self._get_weights_path())
        params.hostnames = [f"{self._socket_directory.name}/llama.sock"]
        params.verbosity = -1
        params.ui = params.warmup = False
        params.enable_reasoning = 0
        params.n_ctx, params.n_parallel, params.cache_ram_mib = 4096, 1, 4096
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
        return xllamacpp.Server(params)

    def generate_completion(self, request: Body) -> Body:
        completion = self._server.handle_chat_completions(request)
        if "choices" not in completion:
            raise RuntimeError(f"llama.cpp rejected the request: {completion}")
        return completion


@dataclass
class ChatEndpoint:
    url: str = ""
    # The `usage` object of each completion served.
    usages: list[Body] = field(default_factory=list)
    # A client retries or swallows an HTTP error, so the benchmark checks this list after each row.
    errors: list[Exception] = field(default_factory=list)


@contextmanager
def serve_recording(
    recording: Recording, generate_completion: Callable[[Body], Body]
) -> Iterator[ChatEndpoint]:
    endpoint = ChatEndpoint()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            try:
                status, body = 200, recording.get_or_generate(request, lambda: generate_completion(request))
                endpoint.usages.append(body["usage"])
            except Exception as error:
                status, body = 400, {"error": {"message": str(error)}}
                endpoint.errors.append(error)
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield endpoint
        finally:
            server.shutdown()
