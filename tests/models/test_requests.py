"""Request bodies: settings, quirks, media and cloud clients."""

import json
import pickle
import subprocess
import sys
from decimal import Decimal

import anthropic
import httpx2
import openai
import pytest
from google.genai.types import HttpOptions
from pydantic import BaseModel, Field

from tests.models.calls import EVERY_API, build_request
from tests.support.apis import KEY, URL, Chat, Gemini, Messages, Responses, make_reply
from tests.support.drivers import run_extraction_with
from truecast import Extractor, Media, ProviderError, SchemaError, models
from truecast.fields import Money
from truecast.models import Profile, quirks, resolve


def get_request_body(api, source="one", mode="auto", system=None, **settings):
    server = api(make_reply(1))
    assert Extractor(int, server.create_model(**settings), mode=mode, system=system).extract(source) == 1
    return server.bodies[0]


@EVERY_API
def test_settings_pass_through(api):
    body = get_request_body(api, temperature=0.25, top_k=3)
    assert {"temperature": 0.25}.items() <= body.get("generationConfig", body).items()


def test_settings_merge_with_body_and_none_removes_field():
    body = get_request_body(Responses, text={"verbosity": "low"}, store=None, extra_body={"seed": 1})
    assert (body["text"].keys(), body["seed"], "store" in body) == ({"format", "verbosity"}, 1, False)
    assert get_request_body(Messages, output_config={"effort": "low"})["output_config"].keys() == {
        "format",
        "effort",
    }


def test_gemini_http_options_merge_with_client_options():
    server = Gemini(make_reply(1))
    client = server.create_client(extra_body={"generationConfig": {"seed": 1}})
    model = models.Gemini("m", client, http_options=HttpOptions(headers={"x-team": "a"}))
    Extractor(int, model, system="Be exact.").extract("one")
    assert server.requests[0].headers["x-team"] == "a"
    assert server.requests[0].extensions["timeout"]["read"] == 600
    assert server.bodies[0]["generationConfig"].keys() == {"seed", "responseMimeType", "responseJsonSchema"}
    assert server.bodies[0]["systemInstruction"]["parts"][0]["text"].startswith("Be exact.")


@EVERY_API
@pytest.mark.parametrize("mode", ["native", "tool", "json", "prompt"])
def test_private_schema_keywords_are_not_sent(api, mode):
    class Payment(BaseModel):
        paid: Money = Field(alias="amountPaid")
        rates: dict[int, Decimal] = Field(default_factory=dict)

    server = api(make_reply(None))
    Extractor(Payment, server.create_model(), mode=mode).run("nothing")
    assert "amountPaid" in str(server.bodies)
    assert "x-truecast" not in str(server.bodies)


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
def test_extra_headers_are_sent_as_headers(api):
    server = api(make_reply(1))
    Extractor(int, server.create_model(extra_headers={"x-team": "a"})).extract("one")
    assert server.requests[0].headers["x-team"] == "a"
    assert "extra_headers" not in server.bodies[0]


@EVERY_API
@pytest.mark.parametrize(
    "setting",
    [
        {"stop": "\n"},
        {"stopSequences": ["0"]},
        {"extra_body": {"stop": ["0"]}},
        {"n": 2},
        {"candidate_count": 2},
        {"stream": True},
        {"tools": [{}]},
        {"max_tokens": 0},
        {"timeout": "30"},
        {"max_retries": 1},
        {"default_headers": {"x-team": "a"}},
        {"profile": {"mode": "json"}},
        {"profile": {"modes": "json"}},
        {"profile": {"resumes": True}},
        {"server": "vlm"},
        {"base_url": "localhost:8000"},
    ],
)
def test_invalid_setting_is_rejected_at_construction(api, setting):
    with pytest.raises(SchemaError):
        resolve(f"{api.prefix}:m", **setting)


@EVERY_API
def test_disallowed_setting_with_neutral_value_is_ignored(api):
    model = api(make_reply(1)).create_model(stream=False, tools=[], stop=None, n=1, max_retries=0)
    assert model.identity == api().create_model().identity
    assert list(Extractor(int, model, mode="tool").stream("one"))[-1].value == 1


@pytest.mark.parametrize("spec", ["gpt-5", "openai:", "mistral:large", ""])
def test_invalid_model_string_is_rejected(spec):
    with pytest.raises(SchemaError, match="openai-chat:NAME"):
        resolve(spec)


def test_client_of_another_sdk_is_rejected():
    for adapter, client in [
        (models.Anthropic, Chat().create_client()),
        (models.Gemini, Chat().create_client()),
    ]:
        with pytest.raises(SchemaError, match="cannot use"):
            adapter("m", client)


def test_responses_are_not_stored_and_reasoning_can_be_replayed():
    body = get_request_body(Responses)
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert "include" not in get_request_body(Responses, name="gpt-4o")


def test_claude_caches_stable_prefix():
    def get_prefix(source, **settings):
        return get_request_body(Messages, source, **settings)["system"]

    assert get_prefix("one") == get_prefix("1")
    assert get_prefix("one")[-1]["cache_control"] == {"type": "ephemeral"}
    assert "cache_control" not in get_prefix("one", cache_control=None)[-1]


def test_claude_tool_choice_is_omitted_where_unsupported():
    assert get_request_body(Messages, mode="tool")["tool_choice"]["type"] == "tool"
    assert "tool_choice" not in get_request_body(Messages, mode="tool", name="claude-opus-5-5")
    thinking = get_request_body(Messages, mode="tool", thinking={"type": "enabled", "budget_tokens": 30_000})
    assert "tool_choice" not in thinking
    assert 30_000 < thinking["max_tokens"] <= 64_000


@pytest.mark.parametrize(
    ("name", "first_mode", "ceiling", "forces"),
    [
        ("claude-3-haiku-20240307", "tool", 4096, True),
        ("claude-3-5-haiku-latest", "tool", 8192, True),
        ("claude-sonnet-4-20250514", "tool", 64_000, True),
        ("claude-opus-4@20250514", "tool", 32_000, True),
        ("claude-opus-4-1", "native", 32_000, True),
        ("claude-haiku-4-5-20251001", "native", 64_000, True),
        ("claude-sonnet-4-6", "native", 128_000, True),
        ("global.anthropic.claude-sonnet-5", "native", 128_000, True),
        ("claude-sonnet-5-6", "native", 128_000, False),
        ("claude-fable-5-1", "native", 128_000, False),
        ("qwen", "native", None, True),
    ],
)
def test_claude_family_profile(name, first_mode, ceiling, forces):
    profile = resolve(f"anthropic:{name}").profile
    assert (profile.modes[0], profile.max_tokens_ceiling, profile.forces_tool) == (
        first_mode,
        ceiling,
        forces,
    )


@pytest.mark.parametrize(
    ("url", "first_mode", "cap_field", "shows_schema"),
    [
        (None, "native", "max_completion_tokens", True),
        ("https://api.openai.com.example.org/v1", "native", "max_tokens", False),
        ("https://mine.openai.azure.com/openai/v1", "native", "max_completion_tokens", False),
        ("https://api.deepseek.com", "json", "max_tokens", False),
        ("https://openrouter.ai/api/v1", "native", "max_tokens", False),
        ("http://localhost:11434/v1", "native", "max_tokens", False),
    ],
)
def test_server_is_detected_from_url(url, first_mode, cap_field, shows_schema):
    profile = resolve("openai-chat:m", base_url=url).profile
    assert (profile.modes[0], profile.cap_field, profile.shows_schema) == (
        first_mode,
        cap_field,
        shows_schema,
    )


def test_quirks_can_be_overridden(monkeypatch):
    assert resolve("openai:m", profile=Profile(modes=("json",))).profile.modes == ("json",)
    monkeypatch.setattr(quirks, "RULES", [*quirks.RULES, quirks.Rule({"strict": False}, model="^mine")])
    assert "strict" not in get_request_body(Chat, name="mine-7b")["response_format"]["json_schema"]


def test_max_tokens_uses_server_specific_field():
    assert get_request_body(Chat, name="m", max_tokens=50)["max_tokens"] == 50
    assert get_request_body(Chat, name="m", max_completion_tokens=50)["max_completion_tokens"] == 50
    assert get_request_body(Chat, name="m", server="ollama", max_completion_tokens=50)["max_tokens"] == 50


@pytest.mark.parametrize(
    ("api", "image", "pdf"),
    [
        (Chat, '{"url": "data:image/png;base64,UE5H"}', '"file_data": "data:application/pdf;base64,UERG"'),
        (
            Responses,
            '"image_url": "data:image/png;base64,UE5H"',
            '"file_data": "data:application/pdf;base64,UERG"',
        ),
        (Messages, '"media_type": "image/png", "data": "UE5H"', '"document", "source": {"type": "base64"'),
        (Gemini, '"data": "UE5H"', '"application/pdf"'),
    ],
)
def test_media_is_encoded(api, image, pdf):
    source = ["Read these.", Media(b"PNG", "image/png"), Media(b"PDF", "application/pdf")]
    body = json.dumps(get_request_body(api, [*source, Media("https://example.org/a.png", "image/png")]))
    assert image in body
    assert pdf in body
    assert "https://example.org/a.png" in body


def test_chat_rejects_pdf_url():
    with pytest.raises(ProviderError, match="as bytes"):
        get_request_body(Chat, Media("https://example.org/a.pdf", "application/pdf"))


@pytest.mark.parametrize(
    ("api", "client_class", "arguments", "path"),
    [
        (Chat, openai.AzureOpenAI, {"api_key": KEY, "api_version": "1"}, "/deployments/m/chat/completions"),
        (Messages, anthropic.AnthropicBedrock, {"api_key": KEY, "aws_region": "r"}, "/model/m/invoke"),
        (
            Messages,
            anthropic.AnthropicVertex,
            {"access_token": KEY, "region": "r", "project_id": "p"},
            "/m:rawPredict",
        ),
    ],
)
def test_cloud_client_uses_its_own_path(api, client_class, arguments, path):
    server = api(make_reply(1))
    client = client_class(
        base_url=URL, http_client=httpx2.Client(transport=httpx2.MockTransport(server)), **arguments
    )
    assert Extractor(int, getattr(models, api.adapter)("m", client)).extract("one") == 1
    assert server.requests[0].url.path.endswith(path)
    assert client.max_retries == 2


@pytest.mark.parametrize("call_style", ["sync", "stream"])
def test_vertex_clients_return_values(call_style):
    claude, gemini = Messages(make_reply(1)), Gemini(make_reply(2))
    http = httpx2.Client(transport=httpx2.MockTransport(claude))
    vertex = anthropic.AnthropicVertex(
        access_token=KEY, region="r", project_id="p", base_url=URL, http_client=http
    )
    assert run_extraction_with(call_style, int, models.Anthropic("m", vertex)).value == 1
    assert (
        run_extraction_with(call_style, int, models.Gemini("m", gemini.create_client(vertexai=True))).value
        == 2
    )
    assert "/publishers/google/" in gemini.requests[0].url.path


@EVERY_API
def test_identity_tracks_settings_and_excludes_api_key(api):
    def build_model(**settings):
        return resolve(f"{api.prefix}:m", **{"base_url": URL, **settings})

    keyed = build_model(api_key=KEY, base_url=f"http://user:{KEY}@127.0.0.1:9")
    assert keyed.identity == build_model().identity == pickle.loads(pickle.dumps(keyed)).identity
    assert KEY not in repr(keyed) + keyed.identity + keyed.name
    others = [
        build_model(temperature=0),
        build_model(max_tokens=9),
        build_model(base_url="http://127.0.0.1:8"),
        keyed,
    ]
    assert len({other.identity for other in others}) == 4


def test_sdk_import_is_lazy_and_missing_sdk_is_setup_error():
    program = """if True:
        import sys, truecast
        specs = ["openai:m", "openai-chat:m", "anthropic:m", "gemini:m"]
        settings = {"base_url": "http://127.0.0.1:9"}
        extractors = [truecast.Extractor(int, spec, settings=settings) for spec in specs]
        assert not {"openai", "anthropic", "google.genai"} & sys.modules.keys()
        sys.modules.update(dict.fromkeys(["openai", "anthropic", "google.genai"]))
        for extractor in extractors:
            print((error := extractor.run("one").error).kind, error)
    """
    lines = subprocess.run(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()
    assert [line.startswith("setup") and "extra; install it" in line for line in lines] == [True] * 4


@pytest.mark.parametrize(
    ("host", "server"),
    [
        ("us-central1-aiplatform.googleapis.com", "google"),
        ("aiplatform.us.rep.googleapis.com", "google"),
        ("bedrock-runtime-fips.us-gov-west-1.amazonaws.com", "bedrock"),
        ("bedrock-mantle.ap-northeast-2.api.aws", "bedrock"),
        ("aws-external-anthropic.eu-west-1.api.aws", "anthropic"),
        ("storage.googleapis.com", ""),
    ],
)
def test_cloud_host_is_detected(host, server):
    assert quirks.detect_server(host) == server


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
def test_openrouter_context_compression_is_disabled_unless_configured(api):
    disabled, enabled = {"id": "context-compression", "enabled": False}, {"id": "context-compression"}
    assert get_request_body(api, server="openrouter")["plugins"] == [disabled]
    assert get_request_body(api, server="openrouter", plugins=[{"id": "web"}])["plugins"][1] == disabled
    assert get_request_body(api, server="openrouter", plugins=[enabled])["plugins"] == [enabled]
    assert "plugins" not in get_request_body(api)


@EVERY_API
def test_blank_text_beside_media_is_not_sent(api):
    assert "\\t" not in json.dumps(get_request_body(api, [" \t", Media(b"PNG", "image/png"), "1"]))


@EVERY_API
def test_function_name_does_not_start_with_digit(api):
    server = api(make_reply({}))
    server.create_model().complete(build_request("tool", name="2" * 64))
    assert json.dumps(server.bodies[0]).count(f'"_{"2" * 63}"') == 2


@pytest.mark.parametrize("call_style", ["sync", "async"])
@pytest.mark.parametrize(
    ("name", "max_tokens", "is_streamed"),
    [("claude-opus-5", 21_334, True), ("claude-opus-5", 21_333, False), ("claude-opus-4-1", 8193, True)],
)
def test_claude_streams_when_sdk_would_require_it(call_style, name, max_tokens, is_streamed):
    server = Messages(make_reply(7))
    model = server.create_model(call_style == "async", name, max_tokens=max_tokens)
    assert run_extraction_with(call_style, int, model, "7").value == 7
    assert server.bodies[0].get("stream", False) is is_streamed
