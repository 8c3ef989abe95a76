"""The base class of the adapters for provider SDKs.

A subclass supplies the translation (`_build_body`, `_accumulator_class`, `_parse_response`) and the SDK
calls. One request is one HTTP call: nothing here retries. A stream is accumulated into the shape of a
non-streaming response, so `_parse_response` applies the same rules to both.
"""

import json
import os
from abc import abstractmethod
from collections.abc import AsyncGenerator, Generator, Mapping
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import SplitResult, parse_qsl, urlsplit

from truecast.core.errors import ProviderError, SchemaError
from truecast.core.messages import Profile, Reply, Request
from truecast.core.results import compute_digest
from truecast.models import quirks
from truecast.models.clients import ClientPool, iterate_in_threads
from truecast.models.credentials import iter_secrets, remove_credentials, select_routing_options
from truecast.models.driver import CallState, ModelDriver
from truecast.models.failures import CallFailure, ResponseError
from truecast.models.response_limits import ResponseLimits, install_limit_hooks
from truecast.models.sdk_internals import ClientInternals
from truecast.models.serialization import format_profile
from truecast.models.settings import disable_context_compression, merge_settings, validate_settings
from truecast.models.token_counts import detect_prompt_truncation
from truecast.models.translation import Json, StreamAccumulator, decode_response

DEFAULT_TIMEOUT = 600.0
# Sent where the SDK requires an API key and the server might not.
PLACEHOLDER_KEY = "no-key-was-set"
# The exceptions that translating a malformed response raises.
_TRANSLATION_ERRORS = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
_MALFORMED_MESSAGE = "the response does not match this API's format; check base_url"


class SdkCall(CallState):
    """`accumulator` is set if the HTTP response is a stream, whether or not the caller streams."""

    def __init__(
        self,
        request: Request,
        is_streaming: bool,
        body: Json,
        accumulator: StreamAccumulator | None,
        limits: ResponseLimits,
    ) -> None:
        super().__init__(request, is_streaming)
        self.body, self.accumulator, self.limits = body, accumulator, limits
        self.client: Any = None
        self._body_chunks: list[bytes] = []
        self._previous_event: Any = None

    def parse_chunk(self, chunk: Any) -> str:
        """`chunk` is a stream event, or bytes of a non-streaming response."""
        if self.accumulator is None or isinstance(chunk, bytes):
            self._body_chunks.append(chunk)
            return ""
        try:
            text, arguments = self.accumulator.add_event(chunk)
            is_keep_alive = not (text or arguments) and (
                chunk == self._previous_event or chunk.get("type") in ("ping", "keepalive")
            )
        except _TRANSLATION_ERRORS:
            raise ProviderError(_MALFORMED_MESSAGE) from None
        self._previous_event = chunk
        self.limits.has_progress = not is_keep_alive
        return arguments if self.request.mode == "tool" else text

    def build_response(self, arguments_key: str) -> Any:
        if self.accumulator and not self._body_chunks:
            return self.accumulator.build_response()
        return decode_response(b"".join(self._body_chunks).decode("utf-8-sig"), arguments_key)


class Adapter(ModelDriver[SdkCall]):
    """A model that is called through an SDK. `options` are provider settings, sent with every request.

    Without `client`, one is created at the first call from `api_key` and `base_url`, or from the SDK's
    environment variables. `server` names a server that its URL does not identify; `profile` overrides quirks.
    """

    api: ClassVar[str]
    _default_url: ClassVar[str]
    _url_variable: ClassVar[str]
    _key_variable: ClassVar[str]
    # The response key that holds function-call arguments.
    _arguments_key: ClassVar[str] = "arguments"
    _accumulator_class: ClassVar[type[StreamAccumulator]]

    def __init__(
        self,
        name: str,
        client: Any = None,
        *,
        profile: Profile | Mapping[str, Any] | None = None,
        server: str | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise SchemaError(f"{type(self).__name__} takes the model name first, then an optional client")
        if client is not None and (api_key or base_url):
            raise SchemaError("api_key and base_url cannot be combined with client; set them on the client")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise SchemaError(f"timeout must be a positive number of seconds, not {timeout!r}")
        max_tokens, self._settings = validate_settings(options)
        self.model = name
        self.name = f"{self.api}:{name}"
        self._api_key, self._timeout = api_key, timeout
        self._base_url = base_url or os.environ.get(self._url_variable) or None
        self._clients = ClientPool(self._create_limited_client, self._aclose_client)
        client_options = self._register_client(client) if client else {}
        url = urlsplit(self._base_url or self._default_url)
        if url.scheme not in ("http", "https"):
            raise SchemaError(f"base_url or {self._url_variable} must start with http:// or https://")
        self.host = url.netloc.rpartition("@")[2].removesuffix(":443")
        self.server_name = server or quirks.detect_server(self.host)
        self.profile = quirks.resolve_quirks(self.api, self.server_name, name, profile)
        ceiling = max_tokens or self.profile.max_tokens_ceiling
        if max_tokens := max_tokens or self._get_default_max_tokens():
            max_tokens = min(max_tokens, ceiling or max_tokens)
            self.profile = replace(self.profile, max_tokens=max_tokens, max_tokens_ceiling=ceiling)
        self.identity = self._compute_identity(url, client_options)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.host}>"

    def _register_client(self, client: Any) -> Mapping[str, Any]:
        """Use the user's client, base URL and timeout. Return the client's request options."""
        try:
            client = self._prepare_user_client(client)
            internals = self._inspect_client(client)
        except AttributeError:
            raise SchemaError(f"{type(self).__name__} cannot use a {type(client).__name__}") from None
        for http_client in internals.http_clients:
            install_limit_hooks(http_client)
        self._clients.user_sync_client = client if internals.supports_sync else None
        self._clients.user_async_client = client if internals.supports_async else None
        self._base_url, self._timeout = internals.base_url, self._timeout or internals.timeout
        return internals.request_options

    def _create_limited_client(self, is_async: bool) -> Any:
        client = self._create_client(is_async)
        for http_client in self._inspect_client(client).http_clients:
            install_limit_hooks(http_client)
        return client

    def _compute_identity(self, url: SplitResult, client_options: Mapping[str, Any]) -> str:
        settings = json.dumps(remove_credentials(self._settings), default=repr, sort_keys=True)
        components: list[Any] = [self.host, url.path.strip("/"), settings, format_profile(self.profile)]
        components += select_routing_options(
            client_options.get("headers"), client_options.get("query"), dict(parse_qsl(url.query))
        )
        return f"{self.name} {compute_digest(components)[:16]}"

    def _arun_call(self, request: Request, is_streaming: bool) -> AsyncGenerator[str | Reply]:
        if self._clients.user_sync_client and not self._clients.user_async_client:
            return iterate_in_threads(self._run_call(request, is_streaming))
        return super()._arun_call(request, is_streaming)

    def _create_call(self, request: Request, is_streaming: bool) -> SdkCall:
        if max_tokens := request.max_tokens or self.profile.max_tokens:
            max_tokens = min(max_tokens, self.profile.max_tokens_ceiling or max_tokens)
        if max_tokens != request.max_tokens:
            request = replace(request, max_tokens=max_tokens)
        if request.mode == "tool" and not (request.name[:1].isalpha() or request.name.startswith("_")):
            # Gemini rejects such a function name, also behind a gateway.
            request = replace(request, name=f"_{request.name}"[:64])
        streams_response = self._should_stream(request, is_streaming)
        body = merge_settings(self._build_body(request, streams_response), self._settings)
        if self.profile.compresses_prompt:
            body = disable_context_compression(body)
        total_timeouts = [request.timeout]
        if not is_streaming:
            total_timeouts.append(self._timeout if streams_response else self._timeout or DEFAULT_TIMEOUT)
        total_timeout = min((seconds for seconds in total_timeouts if seconds is not None), default=None)
        limits = ResponseLimits(self._timeout or DEFAULT_TIMEOUT, total_timeout, request.max_reply_size)
        accumulator = self._accumulator_class() if streams_response else None
        return SdkCall(request, is_streaming, body, accumulator, limits)

    def _should_stream(self, request: Request, is_streaming: bool) -> bool:
        """Whether to request a streaming HTTP response. `is_streaming` is what the caller asked for."""
        threshold = self.profile.max_non_streaming_tokens
        return is_streaming or bool(threshold and (request.max_tokens or 0) > threshold)

    def _should_request_logprobs(self, request: Request) -> bool:
        """Log-probabilities do not cover function-call arguments."""
        return self.profile.requests_logprobs and request.mode != "tool"

    def _iter_response(self, call: SdkCall) -> Generator[Any]:
        call.client = self._clients.get_sync_client()
        return call.limits.limit_chunks(self._send_request(call))

    def _aiter_response(self, call: SdkCall) -> AsyncGenerator[Any]:
        async def open_chunks() -> AsyncGenerator[Any]:
            call.client = await self._clients.get_async_client()
            return self._asend_request(call)

        return call.limits.alimit_chunks(open_chunks)

    def _build_outcome(self, call: SdkCall, failure: CallFailure | None) -> Reply | ProviderError:
        if failure and call.limits.error:
            failure = CallFailure.from_exception(call.limits.error)
        reply = None
        try:
            response = call.build_response(self._arguments_key)
            if not failure and response.get("error"):
                failure = CallFailure(response)
            reply = self._parse_response(response, call.request)
        except ResponseError as error:
            failure = failure or error.failure
        except _TRANSLATION_ERRORS:
            pass
        # An error that follows a truncation or a refusal results from it, so a retry would fail too.
        if reply and (not failure or reply.stop in ("cut", "refused")):
            truncation = detect_prompt_truncation(call.request, reply.usage, self.profile.rejects_long_prompt)
            if not truncation:
                return reply
            failure = CallFailure.from_exception(truncation)
        failure = failure or CallFailure(_MALFORMED_MESSAGE, kind="outage")
        options = self._inspect_client(call.client).request_options if call.client else {}
        if options.get("api_key") == PLACEHOLDER_KEY and failure.status == 401:
            failure = CallFailure.from_exception(self._build_missing_key_error())
        secrets = iter_secrets([options, self._settings, self._base_url, {"api_key": self._api_key}])
        return failure.to_outcome(call.request.mode, f"{self.name} at {self.host}", secrets)

    def _get_default_max_tokens(self) -> int | None:
        return self.profile.max_tokens

    def _build_missing_key_error(self) -> ProviderError:
        return ProviderError(f"no API key; set {self._key_variable} or pass api_key", "setup")

    def _prepare_user_client(self, client: Any) -> Any:
        """Return `client` or a configured copy. Raise AttributeError if it belongs to another SDK."""
        return client

    @abstractmethod
    def _build_body(self, request: Request, is_streaming: bool) -> Json:
        """Return the request body without the user's settings. It includes `request.max_tokens`."""

    @abstractmethod
    def _parse_response(self, response: Json, request: Request) -> Reply:
        """Translate `response`, or raise `ResponseError` if it reports a failure."""

    @abstractmethod
    def _send_request(self, call: SdkCall) -> Generator[Json | bytes]:
        """Yield the stream events or the body bytes that `call.client` receives."""

    @abstractmethod
    def _asend_request(self, call: SdkCall) -> AsyncGenerator[Json | bytes]: ...

    @abstractmethod
    def _create_client(self, is_async: bool) -> Any: ...

    @abstractmethod
    def _inspect_client(self, client: Any) -> ClientInternals: ...

    @abstractmethod
    async def _aclose_client(self, client: Any) -> None: ...
