"""Reasoning tokens in usage, and prompts that a server truncated."""

import pytest

from tests.models.calls import (
    EVERY_CALL_STYLE,
    build_chat_event,
    build_chat_response,
    build_request,
    classify_outcome,
    get_outcome,
)
from tests.support.apis import Chat, Messages, Responses, make_reply

ENGLISH = "The supplier delivered twelve crates to the northern warehouse. " * 600  # 5,400 words
KOREAN = "공급업체가 북부 창고로 상자 열두 개를 배송했습니다. " * 600


@pytest.mark.parametrize(
    ("counts", "output_tokens"),
    [
        ({"total_tokens": 500}, 490),
        ({"completion_tokens_details": {"reasoning_tokens": 470}}, 490),
        ({"total_tokens": 30, "completion_tokens_details": {"reasoning_tokens": 15}}, 20),
        ({"total_tokens": 0}, 20),
    ],
)
def test_chat_reasoning_tokens_are_counted_once_and_do_not_imply_truncation(counts, output_tokens):
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 20, **counts}}
    for step in (build_chat_response() | usage, [build_chat_event("stop", content="{}"), usage]):
        reply = get_outcome(Chat, step, max_tokens=100)
        assert (reply.usage.output_tokens, reply.stop) == (output_tokens, "complete")


def test_responses_reasoning_tokens_are_counted():
    body = Responses().build_response("{}", [], "completed", 20)
    body["usage"]["total_tokens"] = 500
    assert get_outcome(Responses, body).usage.output_tokens == 400


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
@EVERY_CALL_STYLE
def test_prompt_truncated_by_ollama_is_too_long(api, call_style):
    options = {"call_style": call_style, "server": "ollama"}
    assert classify_outcome(api, make_reply({}), request=build_request(text=ENGLISH), **options) == "too_long"
    assert classify_outcome(api, make_reply({}), **options) == "complete"


@pytest.mark.parametrize(
    ("text", "server", "prompt_tokens", "expected"),
    [
        (ENGLISH, "vllm", 6000, "complete"),
        (ENGLISH, "vllm", 3000, "too_long"),
        (KOREAN, "vllm", 7000, "complete"),
        (KOREAN, None, 4096, "too_long"),
        ("- " * 9000 + " " * 9000, None, 600, "complete"),
        (ENGLISH, None, 0, "complete"),
        (ENGLISH, "openai", 3000, "complete"),
        (ENGLISH, "ollama", 8192, "too_long"),
        (ENGLISH, "ollama", 8100, "complete"),
        (ENGLISH, "vllm", 8192, "complete"),
    ],
    ids=lambda value: str(value)[:8],
)
def test_input_token_count_reveals_truncation(text, server, prompt_tokens, expected):
    body = build_chat_response() | {"usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 5}}
    assert classify_outcome(Chat, body, request=build_request(text=text), server=server) == expected
