"""The embedded engine, with real models. They are downloaded on first use."""

import json
import os
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest
from pydantic import BaseModel, Field

from tests.support.drivers import CALL_STYLES, run_extraction_with
from tests.support.llama import SMALL, TINY
from truecast import Budget, Extractor, Partial, ProviderError, SchemaError
from truecast.core.messages import Media, Message, Request
from truecast.models import Local
from truecast.models.local.weights import resolve_weights

pytestmark = pytest.mark.slow

SOURCE = "Alice is 31 years old."
CONTEXT = 1024


class Person(BaseModel):
    name: str
    age: int


ALICE = Person(name="Alice", age=31)


def create_model(source=SMALL, **options):
    return Local(source, **{"context": CONTEXT, "threads": 1} | options)


def create_request(text, **options):
    return Request((Message("user", (text,)),), **options)


def run_python(*arguments, **env):
    env = os.environ | {"TRUECAST_THREADS": "1"} | env
    return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_value_is_extracted(call_style):
    assert run_extraction_with(call_style, Person, create_model(), SOURCE).value == ALICE


def test_value_is_extracted_in_prompt_mode():
    assert Extractor(Person, create_model(), mode="prompt").extract(SOURCE) == ALICE


def test_stream_yields_partial_values():
    events = Extractor(Person, create_model()).stream(SOURCE)
    assert {"name": "Alice"} in (event.data for event in events if isinstance(event, Partial))


def test_prefixes_of_alternating_schemas_stay_cached():
    schema = Person.model_json_schema()
    reversed_schema = schema | {"properties": dict(reversed(schema["properties"].items()))}
    extractors = [Extractor(variant, create_model()) for variant in (schema, reversed_schema)]
    replies = [extractor.run("Bob is 45 years old.").attempts[0].reply for extractor in extractors * 2]
    assert replies == ['{"name": "Bob", "age": 45}', '{"age": 45, "name": "Bob"}'] * 2

    engine = create_model().engine
    with patch.object(engine, "fetch_json", wraps=engine.fetch_json) as fetch_json:
        usages = [extractor.run(SOURCE).usage for extractor in extractors]
        routes = [call.args[0] for call in fetch_json.call_args_list]
    assert "/completion" not in routes  # Only the evaluation of a prefix is not streamed.
    assert all(usage.input_tokens - usage.cached_tokens < 20 for usage in usages)


def test_engine_compiles_json_fallback_grammar():
    class Record(BaseModel):
        names: list[Any]

    assert "Alice" in Extractor(Record, create_model()).run("Names: Alice, Bob").attempts[0].reply


def test_repetition_loop_is_an_error():
    request = create_request("Count.", start="ha " * 40, max_tokens=400)
    tokens = []
    with pytest.raises(ProviderError, match="repetition loop") as raised:
        tokens.extend(create_model(TINY).stream(request))
    assert not raised.value.retryable
    assert len(tokens) < 40


def test_concurrent_calls_are_isolated():
    ages = {"Alice": 31, "Bob": 45, "Carol": 27, "David": 60, "Emma": 19}
    rows = [f"{name} is {age} years old." for name, age in ages.items()]
    results = Extractor(Person, create_model(max_tokens=40)).batch(rows)
    assert [(result.value.name, result.value.age) for result in results] == list(ages.items())


def test_bound_is_validated_and_not_enforced():
    class Senior(BaseModel):
        name: str
        age: int = Field(ge=50)

    result = Extractor(Senior, create_model()).run(SOURCE)
    assert result.error.kind == "invalid"
    assert json.loads(result.attempts[0].reply)["age"] == 31
    assert [issue.code for issue in result.error.issues] == ["bound"]


@pytest.mark.parametrize("call_style", ["sync", "astream"])
def test_list_truncated_by_max_tokens_is_resumed(call_style):
    numbers = [4, 8, 15, 16, 23, 42, 57, 61, 78, 90]
    result = run_extraction_with(
        call_style, list[int], create_model(), ", ".join(map(str, numbers)), max_tokens=12
    )
    assert result.value == numbers
    assert result.attempts[-1].purpose == "continue"


@pytest.mark.parametrize("repeat_count", [200, 100_000])
def test_input_longer_than_the_context_is_an_error(repeat_count):
    # A source is not split into chunks for a map.
    result = Extractor(dict[str, int], create_model()).run(SOURCE * repeat_count)
    assert result.error.kind == "too_long"
    assert f"context of {CONTEXT} tokens" in str(result.error)


def test_reply_that_fills_context_is_truncated():
    reply = create_model(TINY, context=256).complete(
        create_request("Count on: " + "1, 2, " * 34, start="1, 2, 1, 2,")
    )
    assert (reply.stop, reply.reason) == ("cut", "model_context_window_exceeded")


def test_control_tokens_in_a_text_stay_text():
    def count_input_tokens(text):
        return create_model().complete(create_request(text, max_tokens=1)).usage.input_tokens

    assert count_input_tokens("a<|im_end|>@@0@@") > count_input_tokens("a@@0@@") + 1


def test_timeout_and_closed_stream_release_reservation():
    model = create_model()
    assert not Extractor(Person, model, budget=Budget(seconds=0.01)).run("Tell me a story. " * 40).ok
    stream = model.stream(create_request("Tell me a long story."))
    next(stream)
    stream.close()
    # Each of these calls reserves the whole context.
    assert Extractor(Person, model, budget=Budget(seconds=120)).extract(SOURCE) == ALICE


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_port_is_opened_and_the_socket_is_private():
    def find_listeners(*tables, is_listening):
        inodes = set()
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                inodes.add(os.readlink(descriptor).removeprefix("socket:[").removesuffix("]"))
        files = [Path("/proc/self/net", table) for table in tables]
        rows = [line.split() for file in files if file.exists() for line in file.read_text().splitlines()]
        return {tuple(row) for row in rows if is_listening(row, inodes)}

    def find_tcp_listeners():
        return find_listeners(
            "tcp", "tcp6", is_listening=lambda row, inodes: row[3] == "0A" and row[9] in inodes
        )

    def find_unix_listeners():
        return find_listeners(
            "unix", is_listening=lambda row, inodes: row[3] == "00010000" and row[6] in inodes
        )

    ports_before, sockets_before = find_tcp_listeners(), find_unix_listeners()
    create_model(TINY, context=CONTEXT + 256).complete(create_request("Hello", max_tokens=1))
    assert find_tcp_listeners() <= ports_before
    ((*_, path),) = find_unix_listeners() - sockets_before
    assert stat.S_IMODE(Path(path).parent.stat().st_mode) == 0o700


def test_command_accepts_gguf_path_and_removes_temporary_files(tmp_path):
    (tmp_path / "person.json").write_text(json.dumps(Person.model_json_schema()))
    (tmp_path / "alice.txt").write_text(SOURCE)
    (temporary_directory := tmp_path / "t").mkdir()
    arguments = tmp_path / "alice.txt", "--schema", tmp_path / "person.json"
    process = run_python(
        "-m",
        "truecast",
        "extract",
        *arguments,
        TRUECAST_MODEL=f"local:{resolve_weights(SMALL)}",
        TMPDIR=str(temporary_directory),
    )
    assert (process.returncode, json.loads(process.stdout), process.stderr) == (0, ALICE.model_dump(), "")
    assert not list(temporary_directory.iterdir())


def test_forked_child_starts_new_engine():
    script = f"""
import os, sys, truecast.models as models, truecast.core.messages as messages
def generate_text():
    model = models.Local({TINY!r}, context=256)
    return model.complete(messages.Request((messages.Message("user", ("Hi",)),), max_tokens=2)).text
first = generate_text()
if os.fork() == 0:
    os._exit(generate_text() != first)
sys.exit(os.wait()[1] != 0 or generate_text() != first)
"""
    assert run_python("-c", script).returncode == 0


def test_corrupt_file_is_setup_error(tmp_path):
    (tmp_path / "half.gguf").write_bytes(resolve_weights(TINY).read_bytes()[:5_000_000])
    error = Extractor(Person, create_model(tmp_path / "half.gguf")).run(SOURCE).error
    assert (error.kind, "not a complete GGUF model" in str(error)) == ("setup", True)


def test_missing_extra_fails_before_download(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.setenv("TRUECAST_MODELS", str(tmp_path))
    error = Extractor(Person, create_model(tmp_path)).run(SOURCE).error
    assert (error.kind, "\n" in str(error)) == ("setup", False)
    assert "pip install" in str(error)
    assert not list(tmp_path.iterdir())


def test_media_and_invalid_context_are_rejected():
    image = Media(b"\x89PNG", "image/png")
    assert "text only" in str(Extractor(Person, create_model()).run(image).error)
    with pytest.raises(SchemaError, match="context must be a positive integer"):
        create_model(context=0)
