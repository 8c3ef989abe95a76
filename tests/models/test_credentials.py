"""Credentials stay out of errors and identities; routing options are part of identities."""

import base64
import json
from urllib.parse import quote

import pytest

from tests.models.calls import EVERY_API, EVERY_CALL_STYLE, build_request, call_model, get_outcome
from tests.support.apis import URL, Chat, Gemini, Messages, ScriptedFailure
from truecast.models import OpenAIChat, resolve

SECRET = "gw/0123456789+abcdef=="
ECHO = f"rejected {SECRET} {quote(SECRET, safe='')} {json.dumps(SECRET)}"


def build_header_settings(api, headers):
    return {"http_options": {"headers": headers}} if api is Gemini else {"extra_headers": headers}


def build_client(api, server, headers):
    if api is Gemini:
        return server.create_client(headers=dict(headers))
    return server.create_client().with_options(default_headers=headers)


@EVERY_API
@EVERY_CALL_STYLE
def test_header_value_is_masked_under_any_name(api, call_style):
    settings = build_header_settings(api, {"x-gateway-pass": f"Bearer {SECRET}"})
    error = get_outcome(api, ScriptedFailure(400, ECHO), call_style=call_style, **settings)
    assert str(error).endswith('rejected [key] [key] "[key]"')


@EVERY_API
def test_header_of_users_client_is_masked(api):
    server = api(ScriptedFailure(400, ECHO))
    model = type(server.create_model())("m", build_client(api, server, {"helicone-auth": SECRET}))
    assert str(call_model(model, "sync", build_request())[-1]).endswith('[key] [key] "[key]"')


@pytest.mark.parametrize("api", [Chat, Messages])
@pytest.mark.parametrize(
    "settings",
    [{"extra_query": {"sig": SECRET}}, {"url": f"http://user:{quote(SECRET, safe='')}@127.0.0.1:9"}],
)
def test_query_and_url_credentials_are_masked(api, settings):
    assert "0123456789" not in str(get_outcome(api, ScriptedFailure(400, ECHO), **settings))


def test_basic_authorization_header_is_masked():
    token = base64.b64encode(b"user:hunter22").decode()
    error = get_outcome(Chat, ScriptedFailure(400, f"Basic {token}"), url="http://user:hunter22@127.0.0.1:9")
    assert str(error).endswith("Basic [key]")


def test_secret_is_masked_before_message_is_shortened():
    for padding in range(510, 570, 6):
        body = {"choices": [{"error": {"message": "x" * padding + SECRET}}]}
        assert "gw/0" not in str(get_outcome(Chat, body, extra_headers={"api-key": SECRET}))


@EVERY_API
@pytest.mark.parametrize(
    ("name", "is_routing"),
    [
        ("x-portkey-provider", True),
        ("x-portkey-virtual-key", True),
        ("X-Routing-Key", True),
        ("x-portkey-api-key", False),
        ("Ocp-Apim-Subscription-Key", False),
        ("Proxy-Authorization", False),
    ],
)
def test_identity_includes_routing_headers_but_not_credentials(api, name, is_routing):
    adapter_class = type(resolve(f"{api.prefix}:m"))
    headers = [{name: "a"}, {name: "b"}]
    from_settings = {adapter_class("m", **build_header_settings(api, header)).identity for header in headers}
    from_clients = {adapter_class("m", build_client(api, api(), header)).identity for header in headers}
    assert len(from_settings) == len(from_clients) == 1 + is_routing


def test_identities_match_released_version():
    headers = {"api-key": "a", "x-team": "b"}
    model = OpenAIChat("m", base_url=URL, extra_headers=headers, prompt_cache_key="c")
    assert model.identity == "openai-chat:m 25c06a63e1c9fba4"
    azure_client = Chat().create_client().with_options(default_query={"api-version": "1"})
    assert OpenAIChat("m", azure_client).identity == "openai-chat:m 3673210f044996de"
    assert Messages().create_model(name="m").identity == "anthropic:m 3a24db7c0e293962"
    assert Gemini().create_model(name="m").identity == "gemini:m 85b6afc734288649"
