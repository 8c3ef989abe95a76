"""`Reply.token_logprobs`."""

import pytest

from tests.models.calls import build_chat_response, build_request, get_outcome
from tests.support.apis import Chat, Gemini, Responses, make_reply

TEXT = '["김a"]'
TOKENS = [(b'["', -0.5), (b"\xea\xb9", -1.0), (b"\x80a", -0.25), (b'"]', 0.0)]
EXPECTED = (('["', -0.5), ("김a", -1.25), ('"]', 0.0))
ENTRIES = [
    {"token": token.decode(errors="backslashreplace"), "bytes": list(token), "logprob": logprob}
    for token, logprob in TOKENS
]


def test_chat_merges_tokens_that_split_a_character():
    body = build_chat_response({"content": TEXT}, logprobs={"content": ENTRIES})
    events = [
        {"choices": [{"delta": {"content": text}, "logprobs": {"content": [entry]}, "finish_reason": reason}]}
        for text, entry, reason in zip(['["', "", "김a", '"]'], ENTRIES, [None] * 3 + ["stop"], strict=True)
    ]
    assert get_outcome(Chat, body).token_logprobs == get_outcome(Chat, events).token_logprobs == EXPECTED


def test_responses_reads_output_parts_or_deltas():
    body = Responses().build_response(TEXT, [], "completed", 5)
    body["output"][-1]["content"][0]["logprobs"] = ENTRIES
    reply = get_outcome(Responses, body)
    assert (reply.token_logprobs, reply.turn[-1]["content"][0]["logprobs"]) == (EXPECTED, [])
    events, final_events = Responses().build_events(TEXT, [], "completed", 5)
    events[-1]["logprobs"] = [{"token": entry["token"], "logprob": entry["logprob"]} for entry in ENTRIES]
    assert get_outcome(Responses, events + final_events).token_logprobs == EXPECTED


def test_gemini_reads_chosen_candidates():
    def build_body(pairs, reason):
        body = Gemini().build_chunk([{"text": "".join(token for token, _ in pairs)}], reason)
        chosen = [{"token": token} | ({"logProbability": value} if value else {}) for token, value in pairs]
        body["candidates"][0]["logprobsResult"] = {"chosenCandidates": chosen}
        return body

    for step in (
        build_body(EXPECTED, "STOP"),
        [build_body(EXPECTED[:1], None), build_body(EXPECTED[1:], "STOP")],
    ):
        assert get_outcome(Gemini, step).token_logprobs == EXPECTED


@pytest.mark.parametrize(
    "entries", [ENTRIES[1:], ENTRIES[:2] + ENTRIES[3:], [{"token": TEXT, "logprob": None}], ["x"], None]
)
def test_misaligned_or_malformed_logprobs_are_dropped(entries):
    reply = get_outcome(Chat, build_chat_response({"content": TEXT}, logprobs={"content": entries}))
    assert (reply.text, reply.token_logprobs) == (TEXT, ())


@pytest.mark.parametrize(
    ("api", "mode", "settings", "is_requested"),
    [
        (Chat, "native", {"name": "gpt-4o-mini", "server": "openai"}, True),
        (Responses, "json", {"name": "gpt-4.1-2025-04-14", "server": "openai"}, True),
        (Chat, "tool", {"name": "gpt-4o", "server": "openai"}, False),
        (Chat, "native", {"name": "gpt-4o-search-preview", "server": "openai"}, False),
        (Responses, "native", {"name": "gpt-5.5", "server": "openai"}, False),
        (Chat, "native", {"name": "gpt-4o", "server": "groq"}, False),
        (Chat, "native", {"logprobs": True}, True),
        (Gemini, "native", {"server": "google"}, False),
        (Gemini, "native", {"profile": {"requests_logprobs": True}}, True),
    ],
)
def test_logprobs_are_requested_only_where_accepted(api, mode, settings, is_requested):
    server = api(make_reply({}))
    server.create_model(**settings).complete(build_request(mode))
    assert ("logprobs" in str(server.bodies[0]).lower()) is is_requested
