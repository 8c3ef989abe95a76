"""Every read of an SDK client's private attributes. tests/models/test_sdk_internals.py is the contract."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class ClientInternals:
    """The configuration of an SDK client, for which the SDKs have no public accessors."""

    base_url: str = field(repr=False)
    timeout: float | None
    # The `httpx` or `httpx2` clients that send the requests.
    http_clients: tuple[Any, ...]
    # `headers`, `query` and the credentials, by name.
    request_options: Mapping[str, Any] = field(repr=False)
    supports_sync: bool
    supports_async: bool
    extra_body: Mapping[str, Any] = field(default_factory=dict, repr=False)


_CREDENTIAL_ATTRIBUTES = (
    "api_key", "auth_token", "access_token", "aws_access_key", "aws_secret_key", "aws_session_token",
    "_azure_ad_token",
)  # fmt: skip


def inspect_stainless_client(client: Any) -> ClientInternals:
    """Read an `openai` or `anthropic` client."""
    options = {name: getattr(client, name, None) for name in _CREDENTIAL_ATTRIBUTES}
    is_async = hasattr(client._client, "aclose")
    return ClientInternals(
        base_url=str(client.base_url),
        timeout=getattr(client.timeout, "read", client.timeout),
        http_clients=(client._client,),
        request_options=options | {"headers": client._custom_headers, "query": client._custom_query},
        supports_sync=not is_async,
        supports_async=is_async,
    )


def inspect_gemini_client(client: Any) -> ClientInternals:
    """Read a `google.genai.Client`."""
    api_client = client._api_client
    options = api_client._http_options
    # Async calls must not bypass a proxy or a certificate that is configured for sync calls only.
    is_sync_only = (options.httpx_client or options.client_args) and not (
        options.httpx_async_client or options.async_client_args or options.aiohttp_client
    )
    return ClientInternals(
        base_url=str(options.base_url),
        timeout=options.timeout and options.timeout / 1000,
        http_clients=(api_client._httpx_client, api_client._async_httpx_client),
        request_options={"api_key": api_client.api_key, "headers": options.headers},
        supports_sync=True,
        supports_async=not is_sync_only,
        extra_body=options.extra_body or {},
    )
