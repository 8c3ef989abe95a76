"""The HTTP server of the review page.

It listens on loopback only. Every path starts with a random token, which other local users and other sites
do not know. The `Host` check stops DNS rebinding, and the `Origin` check stops cross-site requests.
"""

import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from socketserver import TCPServer
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl

from pydantic import ValidationError

from truecast.core.errors import ReplyError, TruecastError, sanitize_text
from truecast.operations.review import ReviewQueue
from truecast.operations.web.api import Decision, ReviewApi, RowQuery, RowReference, serialize_failure
from truecast.storage.errors import BatchError
from truecast.storage.records import dump_json_line

MAX_BODY_SIZE = 16 * 2**20
_LOOPBACK_ADDRESS = "127.0.0.1"
_CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "json": "application/json"}
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ReviewServer(ThreadingHTTPServer):
    """Serves the page for `queue` at `url`. A `port` of 0 selects a free one."""

    def __init__(self, queue: ReviewQueue, port: int = 0) -> None:
        self.api = ReviewApi(queue)
        # The user's validators need not be thread-safe.
        self.api_lock = Lock()
        self.token = secrets.token_urlsafe(24)
        package = files("truecast.operations")
        assets = [*(package / "web" / "static").iterdir(), package / "page" / "theme.css"]
        self.assets = {asset.name: asset.read_bytes() for asset in assets}
        try:
            super().__init__((_LOOPBACK_ADDRESS, port), _RequestHandler)
        except OSError as error:
            raise BatchError(f"cannot listen on port {port}: {error.strerror}") from error
        port = self.server_address[1]
        self.allowed_hosts = {f"{_LOOPBACK_ADDRESS}:{port}", f"localhost:{port}"}
        self.url = f"http://{_LOOPBACK_ADDRESS}:{port}/{self.token}/"

    def server_bind(self) -> None:
        """Bind without the reverse DNS lookup of `HTTPServer`, which can take seconds."""
        TCPServer.server_bind(self)


class _RequestError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class _RequestHandler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        try:
            self._route_request(*self._authorize_request())
        except _RequestError as error:
            self._send_json(error.status, {"message": str(error)})
        except ValidationError:
            self._send_json(HTTPStatus.BAD_REQUEST, {"message": "the request has invalid parameters"})
        except ConnectionError, TimeoutError:
            self.close_connection = True

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: each request line contains the token."""

    def _authorize_request(self) -> tuple[str, dict[str, str]]:
        """Return the path after the token, and the query parameters."""
        host = self.headers.get("Host")
        if host not in self.server.allowed_hosts:
            raise _RequestError(HTTPStatus.FORBIDDEN, "the Host header does not name this server")
        if self.headers.get("Origin") not in (None, f"http://{host}"):
            raise _RequestError(HTTPStatus.FORBIDDEN, "requests from another origin are not allowed")
        path, _, query = self.path.partition("?")
        prefix = f"/{self.server.token}/"
        if not secrets.compare_digest(path[: len(prefix)].encode(), prefix.encode()):
            raise _RequestError(HTTPStatus.FORBIDDEN, "open the full URL that `truecast review` printed")
        return path.removeprefix(prefix) or "index.html", dict(parse_qsl(query))

    def _route_request(self, path: str, parameters: dict[str, str]) -> None:
        api = self.server.api
        match self.command, path:
            case "GET", _ if path in self.server.assets:
                self._send_body(HTTPStatus.OK, path.rpartition(".")[2], self.server.assets[path])
            case "GET", "api/batch":
                self._call_api(api.describe_batch)
            case "GET", "api/rows":
                self._call_api(api.list_rows, RowQuery.model_validate(parameters))
            case "GET", "api/row":
                self._call_api(api.describe_row, RowReference.model_validate(parameters))
            case "POST", "api/decision":
                self._call_api(api.apply_decision, Decision.model_validate_json(self._read_body()))
            case "POST", "api/finish":
                self._read_body()
                self._send_json(HTTPStatus.OK, {})
                self.server.shutdown()
            case _:
                raise _RequestError(HTTPStatus.NOT_FOUND, "there is no such path")

    def _read_body(self) -> bytes:
        if self.headers.get_content_type() != "application/json":
            raise _RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json")
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise _RequestError(HTTPStatus.LENGTH_REQUIRED, "Content-Length must be a number")
        if len(length) > len(str(MAX_BODY_SIZE)) or int(length) > MAX_BODY_SIZE:
            raise _RequestError(HTTPStatus.CONTENT_TOO_LARGE, f"the body exceeds {MAX_BODY_SIZE:,} bytes")
        return self.rfile.read(int(length))

    def _call_api(self, method: Any, *arguments: Any) -> None:
        try:
            with self.server.api_lock:
                status, data = HTTPStatus.OK, method(*arguments)
        except ReplyError as error:
            status, data = HTTPStatus.UNPROCESSABLE_CONTENT, serialize_failure(error)
        except TruecastError as error:
            status, data = HTTPStatus.CONFLICT, {"message": str(error)}
        except (
            Exception
        ) as error:  # Usually a bug in the user's validator, whose message may quote the value.
            message = sanitize_text(f"{type(error).__name__}: {error}")
            status, data = HTTPStatus.INTERNAL_SERVER_ERROR, {"message": message}
        self._send_json(status, data)

    def _send_json(self, status: HTTPStatus, data: Any) -> None:
        self._send_body(status, "json", dump_json_line(data).encode())

    def _send_body(self, status: HTTPStatus, suffix: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{_CONTENT_TYPES[suffix]}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _SECURITY_HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
