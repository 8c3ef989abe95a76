"""Model downloads: the real hub client against a mock hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from truecast import ProviderError
from truecast.models.local.weights import resolve_weights

WEIGHTS = bytes(range(256)) * 80_000
RESOLVE_SCRIPT = """
import sys, truecast.models.local.weights as weights
try:
    print(weights.resolve_weights(sys.argv[1]))
except weights.ProviderError as error:
    sys.exit(f"{error.kind}: {error}")
"""


class MockHub(ThreadingHTTPServer):
    """Serves the one repository `owner/model`. A download stops halfway while `may_continue` is clear."""

    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Handler)
        self.cache = cache
        self.files = {"model-Q8_0.gguf": b"eight bits", "model-Q4_K_M.gguf": WEIGHTS}
        self.requests, self.downloads = [], []
        self.half_sent, self.may_continue = threading.Event(), threading.Event()
        self.may_continue.set()

    def start_client(self, source="owner/model"):
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(self.cache.parent / "hub"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "TRUECAST_MODELS": str(self.cache),
            "TQDM_POSITION": "-1",  # Shows the bar without a terminal.
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", RESOLVE_SCRIPT, source], env=env, text=True, **pipes)

    def fetch_model(self, source="owner/model"):
        return wait_for_result(self.start_client(source))

    def handle_error(self, request, address):
        pass  # A client that was killed.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        name = path.removeprefix("/owner/model/resolve/main/")
        if path == "/api/models/owner/model/tree/main":
            tree = [{"type": "file", "path": k, "size": len(v), "oid": k} for k, v in hub.files.items()]
            body = json.dumps(tree).encode()
        elif (body := hub.files.get(name)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2])
            if name in hub.files:
                hub.downloads.append(name)
                hub.half_sent.set()
                hub.may_continue.wait()
            self.wfile.write(body[len(body) // 2 :])

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def wait_for_result(process):
    """Return the bytes of the resolved file, if any, and the standard error."""
    path, stderr = process.communicate(timeout=120)
    return Path(path.strip()).read_bytes() if path else None, stderr


@pytest.fixture
def hub(tmp_path):
    with MockHub(tmp_path / "models") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_continue.set()
        server.shutdown()


def test_download_shows_size_and_progress_and_cache_hit_is_offline(hub):
    weights, stderr = hub.fetch_model()
    assert weights == WEIGHTS
    assert "once: 0.02 GB" in stderr
    assert "100%" in stderr
    hub.requests.clear()
    assert hub.fetch_model() == (WEIGHTS, "")
    assert hub.requests == []


def test_killed_download_leaves_no_partial_cache_entry(hub):
    hub.may_continue.clear()
    with hub.start_client() as process:
        assert hub.half_sent.wait(120)
        process.kill()
    assert not list(hub.cache.glob("*.gguf"))
    hub.may_continue.set()
    assert hub.fetch_model()[0] == WEIGHTS
    assert sum(file.stat().st_size for file in hub.cache.rglob("*") if file.is_file()) < len(WEIGHTS) + 100


def test_concurrent_processes_download_once(hub):
    hub.may_continue.clear()
    first = hub.start_client()
    assert hub.half_sent.wait(120)
    second = hub.start_client()
    assert "waiting for another process" in second.stderr.readline()
    hub.may_continue.set()
    assert wait_for_result(first)[0] == wait_for_result(second)[0] == WEIGHTS
    assert hub.downloads == ["model-Q4_K_M.gguf"]


def test_suffix_selects_quantization(hub):
    assert hub.fetch_model("owner/model:q8_0")[0] == b"eight bits"
    assert "available: model-Q4_K_M.gguf, model-Q8_0.gguf" in hub.fetch_model("owner/model:q2_k")[1]


def test_unknown_repository_is_setup_error(hub):
    assert hub.fetch_model("owner/other")[1].startswith("setup: cannot get owner/other")


def test_unsupported_checkpoint_is_rejected_before_weights_are_downloaded(hub):
    hub.files = {"config.json": b'{"model_type": "bert"}', "model.safetensors": WEIGHTS}
    assert "model_type is 'bert'" in hub.fetch_model()[1]
    assert hub.downloads == ["config.json"]


def test_local_gguf_is_not_copied(tmp_path):
    for name in ("a-Q4_0.gguf", "a-F16.gguf", "mmproj-Q4_0.gguf"):
        (tmp_path / name).touch()
    assert resolve_weights(str(tmp_path / "a-F16.gguf")).name == "a-F16.gguf"
    assert resolve_weights(str(tmp_path)) == tmp_path.resolve() / "a-Q4_0.gguf"


@pytest.mark.parametrize("source", ["models/absent.gguf", "/no/such/directory", "smollm"])
def test_missing_path_is_not_parsed_as_repository(source):
    with pytest.raises(ProviderError, match="is not a file, a directory or a hub repository"):
        resolve_weights(source)
