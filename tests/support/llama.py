"""llama.cpp's own HTTP server on loopback, with a real model.

It speaks Chat Completions, Responses and Anthropic Messages. A test module imports the `llama_url`
fixture; a benchmark calls `serve`. The model is fetched on first use.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from truecast.models.local.weights import resolve_weights

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@contextmanager
def start_llama_server(source=TINY, *, threads=1, slots=1, context=2048):
    """Yield the server's address, such as `http://127.0.0.1:41234`. OpenAI clients add `/v1` to it."""
    command = [sys.executable, "-P", __file__, *map(str, (resolve_weights(source), threads, slots, context))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            if not address:
                raise RuntimeError("the llama.cpp server did not start")
            yield address
        finally:
            process.kill()


@pytest.fixture(scope="session")
def llama_url():
    with start_llama_server() as address:
        yield address


def _run_server(path, threads, slots, context):
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.n_parallel = slots
    params.n_ctx = context * slots
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.cache_ram_mib = 1024
    params.verbosity = -1
    # SmolLM2's own template ignores tools.
    params.chat_template = Path(__file__).with_name("tools.jinja").read_text("utf-8")
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()  # Ends when the parent does, however that ends.
    os._exit(0)


if __name__ == "__main__":
    _run_server(sys.argv[1], *map(int, sys.argv[2:]))
