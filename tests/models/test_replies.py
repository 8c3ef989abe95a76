"""Replies and errors that are specific to one API. All are synthetic."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.calls import (
    EVERY_API,
    EVERY_CALL_STYLE,
    build_chat_event,
    build_chat_response,
    build_request,
    call_model,
    classify_outcome,
    get_outcome,
)
from tests.support.apis import APIS, Chat, Gemini, Messages, Responses, ScriptedFailure, make_reply
from truecast import Extractor
from truecast.models.translation import decode_response


def build_responses_body(part=None, item_status="completed", **response):
    message = {
        "type": "message",
        "status": item_status,
        "content": [part or {"type": "output_text", "text": "{}"}],
    }
    return {"status": "completed", "output": [message], **response}


@pytest.mark.parametrize(
    ("api", "step", "expected"),
    [
        (Chat, build_chat_response(), "complete"),
        (Chat, build_chat_response({"refusal": "No."}), "refused"),
        (Chat, [build_chat_event(refusal="No"), build_chat_event("stop", refusal=".")], "refused"),
        (Chat, [build_chat_event("length", content="{}"), build_chat_event("stop")], "cut"),
        (Chat, build_chat_response(native_finish_reason="MAX_TOKENS"), "cut"),
        (Chat, build_chat_response(finish_reason="abort"), "unknown"),
        (Chat, build_chat_response(finish_reason="error"), "outage"),
        (Chat, {"choices": None}, "outage"),
        (Chat, {"choices": []}, "outage"),
        (Chat, {"error": {"code": 429, "message": "slow down"}}, "rate_limit"),
        (Chat, {"error": "model is loading"}, "outage"),
        (Chat, ScriptedFailure(400, "filtered", {"code": "content_filter"}), "refused"),
        (Responses, build_responses_body(), "complete"),
        (Responses, build_responses_body({"type": "refusal", "refusal": "No."}), "refused"),
        (Responses, build_responses_body(item_status="incomplete"), "cut"),
        (Responses, build_responses_body(item_status="in_progress"), "unknown"),
        (Responses, build_responses_body(status="incomplete", incomplete_details={"reason": None}), "cut"),
        (Responses, build_responses_body(status="queued"), "unknown"),
        (Responses, build_responses_body(status="cancelled"), "outage"),
        (Responses, build_responses_body(status="failed", error={"code": "server_error"}), "outage"),
        (
            Responses,
            build_responses_body(status="failed", error={"code": "rate_limit_exceeded"}),
            "rate_limit",
        ),
        (Responses, build_responses_body(status="failed", error={"code": "invalid_image"}), "bad_request"),
        (Responses, build_responses_body(status="failed", error={"code": "bio_policy"}), "refused"),
        (Responses, [{"type": "response.failed", "response": {"error": {"code": "bio_policy"}}}], "refused"),
        (Messages, make_reply({}, stop="schema_enforcement_failed"), "outage"),
        (Messages, make_reply({}, stop="model_context_window_exceeded"), "cut"),
        (Messages, make_reply({}, stop="pause_turn"), "unknown"),
        (Messages, [{"type": "error", "error": {"type": "rate_limit_error"}}], "rate_limit"),
        (Messages, ScriptedFailure(400, "Output blocked by content filtering policy"), "refused"),
        (Gemini, make_reply({}, stop="MALFORMED_FUNCTION_CALL"), "unknown"),
        (Gemini, [{"promptFeedback": {"blockReason": "OTHER"}}], "refused"),
        (Gemini, {}, "outage"),
    ],
)
def test_stop_reason_classification(api, step, expected):
    assert classify_outcome(api, step) == expected


@pytest.mark.parametrize(
    ("status", "message", "mode", "kind"),
    [
        (400, "This model's maximum context length is 8192 tokens", "native", "too_long"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "tool", "too_long"),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed", "json", "too_long"),
        (400, "the request exceeds the available context size", "prompt", "too_long"),
        (413, "", "native", "too_long"),
        (400, "This response_format type is unavailable now", "native", "unsupported"),
        (400, "Request contains an invalid argument.", "native", "unsupported"),
        (400, "The compiled grammar is too large", "tool", "unsupported"),
        (400, "Thinking may not be enabled when tool_choice forces tool use.", "tool", "unsupported"),
        (400, "Function calling is not enabled for this model", "tool", "unsupported"),
        (400, "JSON mode is not enabled for this model", "json", "unsupported"),
        (404, "No endpoints found that support tool use.", "tool", "unsupported"),
        (500, "tools param requires --jinja flag", "tool", "unsupported"),
        (400, "tool calls are not supported", "tool", "unsupported"),
        (400, "This model does not support functions", "tool", "unsupported"),
        (400, "Unknown parameter: 'text'.", "native", "unsupported"),
        (400, "This mode is not supported", "json", "unsupported"),
        (400, "'temperature' is not supported with this model", "tool", "bad_request"),
        (400, "tool_use ids were found without tool_result blocks", "tool", "bad_request"),
        (400, "Invalid schema", "prompt", "bad_request"),
        (400, "output_config.effort: not permitted", "native", "bad_request"),
        (400, "max_tokens is too large: 99999", "native", "bad_request"),
        (400, "Your credit balance is too low", "native", "quota"),
        (402, "Insufficient Balance", "native", "quota"),
        (403, "forbidden", "native", "auth"),
        (404, "The model does not exist", "native", "setup"),
        (408, "timed out", "native", "outage"),
        (529, "Overloaded", "native", "outage"),
    ],
)
def test_error_kind_classification(status, message, mode, kind):
    assert [classify_outcome(api, ScriptedFailure(status, message), mode) for api in APIS] == [kind] * 4


def test_gemini_error_is_classified_from_details():
    message = "You exceeded your current quota, please check your plan and billing details."
    minute = [{"violations": [{"quotaId": "RequestsPerMinute"}]}, {"retryDelay": "7.5s"}]
    error = get_outcome(Gemini, ScriptedFailure(429, message, {"details": minute}, {}))
    assert (error.kind, error.retry_after) == ("rate_limit", 7.5)
    assert (
        classify_outcome(Gemini, ScriptedFailure(429, message, {"details": [{"quotaId": "RequestsPerDay"}]}))
        == "quota"
    )
    assert (
        classify_outcome(
            Gemini, ScriptedFailure(400, "not valid", {"details": [{"reason": "API_KEY_INVALID"}]})
        )
        == "auth"
    )


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after": "3", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "nan"}, None),
    ],
)
def test_retry_after_header_is_parsed(headers, seconds):
    assert [get_outcome(api, ScriptedFailure(429, headers=headers)).retry_after for api in APIS] == [
        seconds
    ] * 4


def test_gemini_automatic_continuation_is_disabled():
    body = Gemini().build_response("[1, 2", [], "CONTINUATION", 20)
    body["candidates"][0]["continuationToken"] = "dG9rZW4="
    assert classify_outcome(Gemini, body) == classify_outcome(Gemini, [body]) == "cut"


def test_groq_failed_generation_is_retried():
    attempt = '{"name": "answer", "arguments": {"value": "many"}}'
    api = Chat(
        ScriptedFailure(400, "failed", {"code": "tool_use_failed", "failed_generation": attempt}),
        make_reply(3),
    )
    result = Extractor(int, api.create_model(), mode="tool").run("three")
    assert (result.value, result.attempts[0].error.kind, api.rejected) == (3, "invalid", [])


def test_optional_finish_reason_still_requires_final_usage():
    profile = {"needs_finish_reason": False}
    assert classify_outcome(Chat, [build_chat_event(content="12")], profile=profile) == "unknown"


def test_function_calls_with_shared_or_interleaved_indexes_stay_separate():
    def build_call_event(index, arguments, **fields):
        return build_chat_event(
            tool_calls=[
                {"index": index, "function": {"arguments": arguments, "name": fields and "f"}, **fields}
            ]
        )

    shared = [
        build_call_event(0, '{"a":', id="x"),
        build_call_event(0, "1}"),
        build_call_event(0, '{"a":2}', id="y"),
        build_chat_event("tool_calls"),
    ]
    interleaved = [
        build_call_event(0, '{"a":', id="x"),
        build_call_event(1, '{"a":', id="y"),
        build_call_event(0, "1}"),
        build_call_event(1, "2}"),
        build_chat_event("stop"),
    ]
    assert (
        get_outcome(Chat, shared, "tool").text
        == get_outcome(Chat, interleaved, "tool").text
        == '{"a":1}\n{"a":2}'
    )


def test_reasoning_parts_are_excluded_from_chat_text():
    content = [{"type": "thinking", "thinking": [{"text": "[1]"}]}, {"type": "text", "text": "[2]"}]
    assert get_outcome(Chat, build_chat_response({"content": content})).text == "[2]"


def test_claude_structured_output_uses_last_text_block():
    blocks = [{"type": "text", "text": "[1]"}, Messages.thinking[0], {"type": "text", "text": "[2]"}]
    body = {"content": blocks, "stop_reason": "end_turn"}
    assert get_outcome(Messages, body).text == "[2]"
    assert get_outcome(Messages, body, "prompt").text == "[1]\n[2]"


KEYS = st.sampled_from(["input", '"input', 'x"input": {', "\\", "a"])
OBJECTS = st.recursive(KEYS | st.integers(), lambda inner: st.dictionaries(KEYS, inner), max_leaves=6)


@settings(max_examples=60)
@given(st.dictionaries(KEYS, OBJECTS), KEYS, st.sampled_from([None, 1]))
def test_decode_response_keeps_raw_arguments_and_other_fields(arguments, text, indent):
    decoded = decode_response(json.dumps([{"text": text}, {"input": arguments}], indent=indent), "input")
    assert decoded[0] == {"text": text}
    assert json.loads(decoded[1]["input"]) == arguments


@EVERY_API
@EVERY_CALL_STYLE
def test_moderation_block_is_refusal(api, call_style):
    failure = ScriptedFailure(403, "This model requires moderation and your input was flagged")
    assert classify_outcome(api, failure, call_style=call_style) == "refused"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (ScriptedFailure(403, "Blocked by guardrail 'no-pii'"), "refused"),
        (ScriptedFailure(403, "Content violates usage guidelines."), "refused"),
        (ScriptedFailure(400, "inappropriate", {"code": "data_inspection_failed"}), "refused"),
        ({"error": {"code": 403, "message": "The input was flagged"}}, "refused"),
        (build_chat_response(error={"code": 403, "message": "moderation"}), "refused"),
        (build_chat_response(error={"code": 429, "message": "upstream limit"}), "rate_limit"),
        (ScriptedFailure(403, "Key limit exceeded"), "quota"),
        (ScriptedFailure(403, "Country, region, or territory not supported"), "auth"),
        (ScriptedFailure(401, "No key for the moderation tier"), "auth"),
        (ScriptedFailure(400, "Invalid schema: property 'moderation_status'"), "unsupported"),
    ],
)
def test_blocked_input_is_distinguished_from_other_errors(step, expected):
    assert classify_outcome(Chat, step) == expected


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
def test_unencodable_input_is_bad_request(api):
    request = build_request(text="half \ud83d")
    assert classify_outcome(api, make_reply({}), request=request) == "bad_request"


@EVERY_API
@EVERY_CALL_STYLE
def test_control_characters_in_error_are_escaped(api, call_style):
    error = get_outcome(api, ScriptedFailure(400, "안 됨 \x1b[2J\x9b1m\x07\u202e"), call_style=call_style)
    assert str(error).endswith(r"안 됨 \x1b[2J\x9b1m\x07\u202e")


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning"])
@pytest.mark.parametrize(
    ("reasoning", "content", "expected"),
    [
        ('\n{"a": 1}', None, '\n{"a": 1}'),
        ('{"a": 1}', '{"a": 2}', '{"a": 2}'),
        ('Maybe {"a": 1}', "", ""),
        ('{"a": 1} is wrong, so', "", ""),
        ("12", "", ""),
    ],
)
def test_reasoning_is_reply_only_if_it_is_all_json_and_content_is_empty(key, reasoning, content, expected):
    events = [*(build_chat_event(**{key: character}) for character in reasoning)]
    events.append(build_chat_event("stop", content=content))
    for step in (build_chat_response({key: reasoning, "content": content}), events):
        assert get_outcome(Chat, step).text == expected


@pytest.mark.parametrize(
    ("reasons", "expected"),
    [
        (("stop", "stop"), "complete"),
        ((None, "stop"), "complete"),
        (("stop", None), "unknown"),
        (("length", "stop"), "cut"),
        (("abort", "stop"), "unknown"),
        (("stop", "content_filter"), "refused"),
    ],
)
def test_turn_split_into_choices_is_merged(reasons, expected):
    choices = list(zip(("[]", "[1]"), reasons, strict=True))
    body = {"choices": [{"message": {"content": text}, "finish_reason": reason} for text, reason in choices]}
    events = [build_chat_event(reason, index, content=text) for index, (text, reason) in enumerate(choices)]
    for step in (body, events):
        reply = get_outcome(Chat, step)
        assert (reply.text, reply.stop) == ("[]\n[1]", expected)


@pytest.mark.parametrize("api", [Chat, Messages])
@pytest.mark.parametrize("mode", ["native", "tool"])
@pytest.mark.parametrize(
    "deltas",
    [
        ['{"a', '{"a": {"a": ', '{"a": {"a": 1}}'],
        ['{"a": ', '{"a": 1', "}}", '{"a": {"a": 1}}'],
        ['{"a": ', '{"a": 1', "}}"],
    ],
    ids=["cumulative", "repeated_at_end", "nested"],
)
def test_cumulative_deltas_are_merged_and_nested_objects_are_not(api, mode, deltas, monkeypatch):
    monkeypatch.setattr("tests.support.apis.split_text", lambda text: deltas if text == "X" else [])
    *previews, reply = call_model(api(make_reply("X")).create_model(), "stream", build_request(mode))
    assert reply.text == "".join(previews) == '{"a": {"a": 1}}'
