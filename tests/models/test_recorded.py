"""Real responses, replayed through the SDKs."""

import json

import httpx2
import pytest

from tests.models.calls import build_request, call_model
from tests.support.apis import Chat, Gemini, Messages, Responses
from truecast.core.messages import Reply

APIS = {"chat.completions": Chat, "responses": Responses, "messages": Messages}
MEXICO = {"city": "Mexico City", "country": "Mexico"}
PAGES = [
    {"items": [{"name": f"Item {name}", "value": value} for name, value in items], "title": title}
    for title, items in [("Page 1", [("A", 1), ("B", 2)]), ("Page 2", [("C", 3), ("D", 4)])]
]
# The mode, the stop class or the error's kind, and the answer: as data, or a prefix of its text.
EXPECTED = {
    "anthropic-400-missing-tool-result": ("tool", "bad_request", None),
    "anthropic-429-rate-limit": ("native", "rate_limit", None),
    "anthropic-native-schema": ("native", "complete", '{"city":"London"'),
    "anthropic-prompted-thinking": ("prompt", "complete", {"response": 6}),
    "anthropic-redacted-thinking-stream": ("prompt", "complete", "I notice"),
    "anthropic-stop-sequence": ("prompt", "cut", "The beautiful city of "),
    "anthropic-tool-output": ("tool", "complete", MEXICO),
    "anthropic-tool-stream": ("tool", "complete", {"from_currency": "USD", "to_currency": "EUR"}),
    "gemini-503-overloaded": ("native", "outage", None),
    "gemini-json-mode": ("json", "complete", MEXICO),
    "gemini-max-tokens": ("prompt", "cut", "The capital of France is"),
    "gemini-max-tokens-empty": ("prompt", "cut", None),
    "gemini-native-schema-stream": ("native", "complete", MEXICO),
    "gemini-native-schema-thinking": ("native", "complete", MEXICO),
    "gemini-prompt-blocked": ("prompt", "refused", None),
    "gemini-response-blocked": ("prompt", "refused", None),
    "gemini-safety": ("prompt", "refused", None),
    "gemini-tool-output": ("tool", "complete", {"name": "Example Collection", "pages": PAGES}),
    "gemini-tool-reask": ("tool", "complete", {"country": "La France"}),
    "gemini-tool-stream": ("native", "complete", {}),
    "groq-400-tool-use-failed": ("tool", "complete", {"foo": "bar"}),
    "groq-stream-error": ("tool", "complete", {"invalid_param": "value"}),
    "openai-chat-json-mode": ("json", "complete", MEXICO),
    "openai-chat-length": ("prompt", "cut", "Hello"),
    "openai-chat-native-schema": ("native", "complete", MEXICO),
    "openai-chat-tool-output": ("tool", "complete", MEXICO),
    "openai-chat-tool-stream": ("tool", "complete", {"country": "UK"}),
    "openai-responses-400-invalid-schema": ("tool", "unsupported", None),
    "openai-responses-400-json-word": ("json", "unsupported", None),
    "openai-responses-400-orphan-reasoning": ("tool", "bad_request", None),
    "openai-responses-400-temperature": ("native", "bad_request", None),
    "openai-responses-429-quota": ("native", "quota", None),
    "openai-responses-commentary-stream": ("tool", "complete", {"country": "PotatoLand"}),
    "openai-responses-incomplete": ("prompt", "cut", None),
    "openai-responses-native-schema": ("native", "complete", MEXICO),
    "openai-responses-tool-reasoning-stream": ("tool", "complete", {"result": 6666}),
    "openrouter-429-rate-limit": ("native", "rate_limit", None),
    "openrouter-stream-length-error": ("prompt", "cut", None),
    "snowflake-stream-no-finish-reason": ("prompt", "unknown", "4"),
    "together-length-inside-think": ("prompt", "cut", "<think>"),
}


def replay_recording(shared, name, mode, asynchronous=False, **settings):
    """Return the adapter's chunks, of which the last is a `Reply` or a `ProviderError`."""
    record = json.loads((shared / "recorded" / f"{name}.json").read_text("utf-8"))
    body = {"text": record["body"]} if record["stream"] else {"json": record["body"]}
    api = APIS.get(record["api"], Gemini)(httpx2.Response(record["status"], **body))
    call_style = (("sync", "async"), ("stream", "astream"))[bool(record["stream"])][asynchronous]
    return call_model(api.create_model(asynchronous, **settings), call_style, build_request(mode))


def test_every_recording_has_expected_outcome(shared):
    assert {file.stem for file in shared.glob("recorded/*.json")} == EXPECTED.keys()


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_recording_gives_expected_outcome(shared, name, asynchronous):
    mode, expected, answer = EXPECTED[name]
    *chunks, outcome = replay_recording(shared, name, mode, asynchronous)
    assert (outcome.stop if isinstance(outcome, Reply) else outcome.kind) == expected
    if isinstance(answer, str):
        assert outcome.text.startswith(answer)
    elif answer is not None:
        assert json.loads(outcome.text) == answer
    elif isinstance(outcome, Reply):
        assert outcome.text == ""
    if answer is not None:
        assert "".join(chunks) == (outcome.text if "stream" in name else "")
        assert outcome.usage.output_tokens > 0 or "groq" in name


def test_missing_finish_reason_is_accepted_after_opt_in(shared):
    profile = {"needs_finish_reason": False}
    reply = replay_recording(shared, "snowflake-stream-no-finish-reason", "prompt", profile=profile)[-1]
    assert (reply.text, reply.stop) == ("4", "complete")
