"""A snapshot test: prompts.txt contains the exact text that is sent to a model.

After a change that the benchmarks support, regenerate it with `python -m tests.extraction.test_prompts`.
"""

from pathlib import Path

from pydantic import BaseModel, Field

from tests.support.drivers import make_truncated_reply
from truecast import Extractor
from truecast.core.messages import Profile
from truecast.testing import ScriptedModel

SNAPSHOT = Path(__file__).with_name("prompts.txt")
HOSTED = Profile(("native", "tool", "json", "prompt"), "openai", shows_schema=True)
SELF_HOSTED = Profile(("native", "prompt"))


class Order(BaseModel):
    city: str = Field(description="where to")
    amounts: list[int] = Field(max_length=3)


VALID = {"city": "Daegu", "amounts": [40, 25]}
LONG = {"city": "Daegu " * 120, "amounts": [40, "many"]}
SCENARIOS = {
    "self-hosted": (SELF_HOSTED, {}, [VALID]),
    "self-hosted, prompt mode": (SELF_HOSTED, {"mode": "prompt"}, [VALID]),
    "unsupported value": (HOSTED, {}, [VALID | {"city": "Rome"}, {"city_quote": "Daegu", "city": "Daegu"}]),
    "hosted": (HOSTED, {"system": "Be exact.", "examples": [VALID]}, [VALID]),
    "hosted, tool mode": (HOSTED, {"mode": "tool"}, [VALID]),
    "hosted, json mode": (HOSTED, {"mode": "json"}, [VALID]),
    "hosted, prompt mode": (HOSTED, {"mode": "prompt"}, [VALID]),
    "no value": (HOSTED, {"mode": "prompt"}, ["Gladly!", VALID]),
    "correction of a short reply": (HOSTED, {"mode": "prompt"}, [{"city": "Daegu"}, VALID]),
    "correction of a short reply, native mode": (HOSTED, {}, [{"city": "Daegu"}, VALID]),
    "correction of a long reply": (HOSTED, {}, [LONG, {"amounts.1": 25}]),
    "truncated list": (
        HOSTED,
        {},
        [make_truncated_reply('{"value":{"city":"Daegu","amounts":[40,2'), {"amounts": [40, 25]}],
    ),
    "split schema": (HOSTED, {"split": 1}, [{"city": "Daegu"}, {"amounts": [40, 25]}]),
}


def render_last_requests():
    lines = []
    for title, (profile, options, replies) in SCENARIOS.items():
        model = ScriptedModel(*replies, profile=profile)
        verify = "off" if LONG in replies else "auto"
        Extractor(Order, model, verify=verify, **options).run("Daegu: 40 and 25")
        assert len(model.requests) == len(replies), title
        request = model.requests[-1]
        lines += [f"=== {title}", f"[system] {request.system}"]
        lines += [f"[{message.role}] {message.text}" for message in request.messages]
    rows = [{"city": city, "amounts": [1, 2]} for city in ("Daegu", "Busan", "Seoul")]
    model = ScriptedModel(rows[:2], {"scope": "all"}, rows[2:], profile=SELF_HOSTED)
    Extractor(list[Order], model).run("City A B\nDaegu 1 2\nBusan 1 2\nSeoul 1 2").unwrap()
    for title, request in zip(("scope of a list", "chunk"), model.requests[1:], strict=True):
        lines += [f"=== {title}", f"[system] {request.system}", f"[user] {request.messages[0].text}"]
    return "\n".join([*lines, ""])


def test_prompts_match_snapshot():
    assert render_last_requests() == SNAPSHOT.read_text("utf-8")


if __name__ == "__main__":
    SNAPSHOT.write_text(render_last_requests(), "utf-8")
