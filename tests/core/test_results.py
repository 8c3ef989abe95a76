import hashlib
import pickle

import pytest
from pydantic import BaseModel

import truecast
from truecast import Issue, Parser, ProviderError, ReplyError, SchemaError
from truecast.models import Reply
from truecast.testing import ScriptedModel


class Tagged(BaseModel):
    tags: set[str]
    name: str


def test_sha256_hashes_canonical_json():
    result = Parser(Tagged).read('{"tags": ["c", "a", "d", "b"], "name": "김"}')
    assert result.sha256 == hashlib.sha256('{"name":"김","tags":["a","b","c","d"]}'.encode()).hexdigest()


@pytest.mark.parametrize(
    "error",
    [
        SchemaError("bad"),
        ProviderError("busy", "rate_limit", status=429, retry_after=2),
        ReplyError(
            "invalid", "x" * 10**6, [Issue(("k" * 10**4, n), "y" * 10**4) for n in range(500)], items=[1]
        ),
    ],
)
def test_errors_are_picklable_and_bounded_in_length(error):
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), str(restored), vars(restored)) == (type(error), str(error), vars(error))
    assert len(str(error)) <= 2000


def test_every_public_name_is_importable():
    assert all(getattr(truecast, name).__name__ == name for name in truecast.__all__)


@pytest.mark.parametrize(
    ("text", "stop", "expected_kind"),
    [
        ("[1]", "end_turn", None),
        ("[1]", "length", "truncated"),
        ("[1]", None, "truncated"),
        (None, "stop", "no_value"),
    ],
)
def test_provider_stop_reason_is_normalized(text, stop, expected_kind):
    model = ScriptedModel(Reply(text, stop), repeat=True)
    error = truecast.Extractor(list[int], model).run("one").error
    assert (error and error.kind) == expected_kind
