"""Calls through the `openai` and `anthropic` SDKs. Stainless generates both, so they share an interface."""

import os
from collections.abc import AsyncGenerator, Generator
from operator import attrgetter
from typing import Any, ClassVar

from truecast.core.extras import import_extra
from truecast.models.adapter import Adapter, SdkCall
from truecast.models.sdk_internals import ClientInternals, inspect_stainless_client
from truecast.models.translation import Json

_CONNECT_TIMEOUT = 10.0


class StainlessAdapter(Adapter):
    """Reads raw responses, because the SDKs' typed objects lose digits and dominate the CPU time."""

    _package: ClassVar[str]
    _client_class: ClassVar[str]
    # The attribute path of the resource that has `create`.
    _resource: ClassVar[str]
    # The body fields that `create` takes as keywords. The rest go in `extra_body`, which accepts any
    # server's settings and which the SDK does not traverse.
    _keyword_fields: ClassVar[tuple[str, ...]]

    def _prepare_user_client(self, client: Any) -> Any:
        attrgetter(self._resource)(client)
        return client.with_options(max_retries=0)

    def _create_client(self, is_async: bool) -> Any:
        client_class = getattr(self._sdk, "Async" * is_async + self._client_class)
        api_key = (self._api_key or os.environ.get(self._key_variable, "")).strip() or self._get_default_key()
        client = client_class(api_key=api_key, base_url=self._base_url, max_retries=0)
        if not any(getattr(client, name, None) for name in ("api_key", "auth_token", "credentials")):
            raise self._build_missing_key_error()
        return client

    def _get_default_key(self) -> str | None:
        return None

    def _inspect_client(self, client: Any) -> ClientInternals:
        return inspect_stainless_client(client)

    async def _aclose_client(self, client: Any) -> None:
        await client.close()

    @property
    def _sdk(self) -> Any:
        return import_extra(self._package, self._package)

    def _open_response(self, call: SdkCall) -> Any:
        body, seconds = dict(call.body), call.limits.idle_timeout
        keyword_names = (*self._keyword_fields, "extra_headers", "extra_query")
        keywords = {name: body.pop(name) for name in keyword_names if name in body}
        timeout = self._sdk.Timeout(seconds, connect=min(seconds, _CONNECT_TIMEOUT))
        create = attrgetter(self._resource)(call.client).with_streaming_response.create
        return create(model=self.model, extra_body=body, timeout=timeout, **keywords)

    def _send_request(self, call: SdkCall) -> Generator[Json | bytes]:
        with self._open_response(call) as response:
            if call.accumulator and not (_has_document_type(response) and _is_document(response.read())):
                yield from response.parse(to=self._sdk.Stream[object])
            else:
                yield from response.iter_bytes()

    async def _asend_request(self, call: SdkCall) -> AsyncGenerator[Json | bytes]:
        async with self._open_response(call) as response:
            is_document = _has_document_type(response) and _is_document(await response.read())
            if call.accumulator and not is_document:
                chunks = await response.parse(to=self._sdk.AsyncStream[object])
            else:
                chunks = response.iter_bytes()
            async for chunk in chunks:
                yield chunk


def _has_document_type(response: Any) -> bool:
    """Some servers ignore `stream`, and a gateway's error page always does."""
    return str(response.headers.get("content-type")).startswith(("application/json", "text/html"))


def _is_document(body: bytes) -> bool:
    return body.lstrip().startswith((b"{", b"[", b"<"))


class OpenAIAdapter(StainlessAdapter):
    _package, _client_class = "openai", "OpenAI"
    _default_url = "https://api.openai.com/v1"
    _url_variable, _key_variable = "OPENAI_BASE_URL", "OPENAI_API_KEY"
