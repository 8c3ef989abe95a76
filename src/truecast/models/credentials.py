"""Credentials in settings, headers and URLs: excluded from identities and masked in error messages."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from pydantic import SecretStr

# A name that contains `key` and does not match, such as `x-portkey-config`, selects a route or a behaviour.
_CREDENTIAL_NAME = re.compile(
    r"keys?$|api.?key|access.?key|authorization|token$|secret|cookie|key.(trace|span|metadata)", re.IGNORECASE
)
_ROUTING_KEY_NAME = re.compile(
    r"(virtual|rout(e|ing)|model|config|provider|deployment|tenant|partition|shard|variant).?key$",
    re.IGNORECASE,
)
# Headers and query parameters of an SDK client that do not select the model.
_NON_ROUTING_NAME = re.compile(
    r"auth|password|^sig|user-agent|content-type|referer|title$|version$|timeout$|^x-stainless|api-client$"
    r"|trace|(request|session|correlation).id",
    re.IGNORECASE,
)
_HTTP_OPTION_NAME = re.compile(r"(headers|query|params)$")
_MIN_SECRET_LENGTH, _MIN_CREDENTIAL_LENGTH = 8, 4


def _is_credential_name(name: object) -> bool:
    return bool(_CREDENTIAL_NAME.search(str(name))) and not _ROUTING_KEY_NAME.search(str(name))


def remove_credentials(settings: Any) -> Any:
    """Return `settings` without credentials, so that rotating a key does not change an identity."""
    if not isinstance(settings, Mapping):
        return settings
    return {
        str(name): remove_credentials(value)
        for name, value in settings.items()
        if not _is_credential_name(name)
    }


def select_routing_options(*options: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    """Return the headers and query parameters with which a gateway might select a model."""
    return sorted(
        (name.lower(), str(value))
        for mapping in options
        for name, value in remove_credentials(mapping or {}).items()
        if isinstance(value, str | int) and not _NON_ROUTING_NAME.search(name)
    )


def iter_secrets(value: Any, name: str = "", is_http_option: bool = False) -> Iterator[str]:
    """Yield the credentials in `value`, and every long header or query value, since any might be one."""
    if isinstance(value, Mapping):
        is_http_option = is_http_option or bool(_HTTP_OPTION_NAME.search(name))
        for child_name, child in value.items():
            yield from iter_secrets(child, str(child_name), is_http_option)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from iter_secrets(item, name, is_http_option)
    elif isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, bytes):
        yield from iter_secrets(value.decode("latin-1"), name, is_http_option)
    elif isinstance(value, str):
        if _is_credential_name(name) or (is_http_option and len(value) >= _MIN_SECRET_LENGTH):
            yield value
        elif value.startswith(("http://", "https://")):
            yield from _iter_url_secrets(value)


def _iter_url_secrets(url: str) -> Iterator[str]:
    if user_info := re.match(r"https?://([^/?#]*)@", url):
        yield (decoded := unquote(user_info[1]))
        yield decoded.rpartition(":")[2]
        yield base64.b64encode(decoded.encode()).decode()
    yield from iter_secrets(dict(parse_qsl(url.partition("?")[2])), "query")


def mask_secrets(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret, and each long token of it, in plain, URL-encoded, JSON or `repr` form."""
    spellings = set()
    for secret in secrets:
        tokens = re.findall(r"[!-~]{8,}", secret) + re.findall(r"[\w.+/=~-]{8,}", secret)
        for token in (secret.strip(), *tokens):
            encoded = token.encode(errors="replace")
            spellings |= {token, quote(encoded), quote(encoded, safe=""), quote_plus(encoded)}
            spellings |= {json.dumps(token)[1:-1], repr(encoded)[2:-1]}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _MIN_SECRET_LENGTH:
            text = text.replace(spelling, "[key]")
        elif len(spelling) >= _MIN_CREDENTIAL_LENGTH:
            text = re.sub(rf"\b{re.escape(spelling)}\b", "[key]", text)
    return text
