import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field, Secret, SecretBytes, SecretStr

from truecast import Extractor, ReplyError
from truecast.models import Reply
from truecast.operations.review import ReviewQueue
from truecast.storage.masking import has_secret_fields, mask_accepted, restore_accepted
from truecast.testing import ScriptedModel

PASSWORD = "Tr0ub4dor"
CARD = "5555555555554444"


class Login(BaseModel):
    user: str
    password: SecretStr
    attempts: int = Field(1, ge=1)


class Payment(BaseModel):
    card: Annotated[str, AfterValidator(lambda card: card[-4:])]
    amount: Decimal


@dataclass
class Credentials:
    keys: list[SecretBytes]


class Account(TypedDict):
    pin: Secret[int] | None


class Tree(BaseModel):
    children: list[Tree]


type Token = SecretStr


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.iterdir())


@pytest.mark.parametrize("schema", [Login, list[Login] | None, Credentials, Account, dict[str, Token]])
def test_secret_fields_are_found_at_any_depth(schema):
    assert has_secret_fields(schema)


@pytest.mark.parametrize("schema", [Payment, Tree, str, {"type": "string"}])
def test_other_schemas_have_no_secret_fields(schema):
    assert not has_secret_fields(schema)


@pytest.mark.parametrize("store", ["cache", "out"])
@pytest.mark.parametrize(
    ("schema", "reply", "source", "hidden"),
    [
        (Login, {"user": "kim", "password": PASSWORD}, f"kim / {PASSWORD}", PASSWORD),
        (Login, {"user": "김", "password": 'a"비밀\\번호'}, '김 a"비밀\\번호', "비밀"),
        (Credentials, {"keys": [PASSWORD]}, f"key {PASSWORD}", PASSWORD),
        (Account, {"pin": 90817263}, "PIN 90817263", "90817263"),
        (Payment, {"card": CARD, "amount": 1.50}, "1.50 on 5555 5555 5555 4444", "55555555"),
        (Payment, {"card": "900101-1234568", "amount": 2}, "900101-1234568 paid 2", "1234568"),
    ],
)
def test_hidden_text_is_not_stored_and_is_restored_from_the_source(
    tmp_path, store, schema, reply, source, hidden
):
    def extract_value():
        if store == "cache":
            return Extractor(schema, model, cache=tmp_path / "cache").extract(source)
        return Extractor(schema, model).batch([source], out=tmp_path / "out.jsonl")[0].unwrap()

    model = ScriptedModel(reply)
    assert extract_value() == extract_value() == extract_value()
    assert hidden.encode() not in read_all_files(tmp_path)


def test_secret_that_is_not_in_the_source_is_requested_again(tmp_path):
    model = ScriptedModel({"user": "kim", "password": PASSWORD}, repeat=True)
    for _ in range(2):
        [result] = Extractor(Login, model, cache=tmp_path / "c", verify="off").batch(
            ["kim"], journal=tmp_path / "j"
        )
        assert result.value.password.get_secret_value() == PASSWORD
    assert len(model.requests) == 2
    assert PASSWORD.encode() not in read_all_files(tmp_path)


def test_secret_of_a_fallback_instance_is_not_restored_as_its_mask(tmp_path):
    def build_default(source, error):
        return Login(user="guest", password=PASSWORD)

    extractor = Extractor(Login, ScriptedModel("null", repeat=True), retries=0, fallbacks=[build_default])
    for _ in range(2):
        [result] = extractor.batch(["**********"], journal=tmp_path / "j")
        assert result.value.password.get_secret_value() == PASSWORD


@pytest.mark.parametrize(
    "reply",
    [
        {"user": "kim", "password": PASSWORD, "attempts": 0},
        {"user": "kim", "password": "x", "attempts": PASSWORD},
        f'{{"user": "kim", "password": "{PASSWORD}", "password": "other"}}',
        Reply(f'{{"user": "kim", "password": "{PASSWORD}", "att', "cut"),
        f"I will not repeat {PASSWORD}.",
    ],
)
def test_failed_row_stores_no_secret(tmp_path, reply):
    extractor = Extractor(Login, ScriptedModel(reply, repeat=True), retries=1)
    results = extractor.batch([f"kim / {PASSWORD}"], out=tmp_path / "out.jsonl")
    assert results.counts == {"failed": 1}
    assert PASSWORD.encode() not in read_all_files(tmp_path)


def test_correction_with_a_secret_is_rejected(tmp_path):
    Extractor(Login, ScriptedModel("null"), retries=0).batch(["kim"], journal=tmp_path / "j")
    with ReviewQueue(tmp_path / "j", Login) as queue, pytest.raises(ReplyError) as caught:
        queue.correct(next(iter(queue)), {"user": "kim", "password": PASSWORD})
    assert caught.value.kind == "sensitive"
    assert PASSWORD.encode() not in read_all_files(tmp_path)


def test_resume_removes_secrets_from_an_unmasked_journal(tmp_path):
    source, reply = f"kim / {PASSWORD}", json.dumps({"user": "kim", "password": PASSWORD})
    extractor = Extractor(Login, ScriptedModel(reply))
    extractor.batch([source], journal=tmp_path / "j")
    with closing(sqlite3.connect(tmp_path / "j")) as connection, connection:
        connection.execute("UPDATE rows SET source = ?", [source])
        connection.execute(
            "UPDATE results SET record = json_set(record, '$.accepted', ?1, '$.attempts[0].reply', ?1)",
            [reply],
        )
    [result] = extractor.batch([source], journal=tmp_path / "j")
    assert result.value.password.get_secret_value() == PASSWORD
    assert PASSWORD.encode() not in read_all_files(tmp_path)


@given(st.text(min_size=1), st.text(), st.booleans())
def test_masking_round_trips_any_secret_in_the_source(secret, public, ensure_ascii):
    accepted = json.dumps({"public": public, "secret": secret}, ensure_ascii=ensure_ascii)
    source = f"{public} {secret}"
    masked = mask_accepted(accepted, {"public": public, "secret": "**********"}, source, has_secrets=True)
    assert '"secret": "\x1a' in masked
    assert json.loads(restore_accepted(masked, source)) == json.loads(accepted)
