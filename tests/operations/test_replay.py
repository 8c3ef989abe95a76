import json
import subprocess
import sys
import uuid
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, field_validator

from tests.support.drivers import make_truncated_reply
from tests.support.invoices import Invoice, Line, Order, make_invoice, replace_line, truncate_after_lines
from tests.support.journals import CARD, run_batch
from truecast import Budget, Extractor, Guards, ProviderError
from truecast.core.messages import Profile, Reply
from truecast.operations.replay import replay
from truecast.storage.errors import BatchError
from truecast.testing import ScriptedModel, export_fixtures, load_fixtures

TOOL_PROFILE = Profile(
    modes=("tool", "prompt"), dialect="anthropic", parses_arguments=True, shows_schema=True
)


class BulkOrder(Order):
    qty: int = Field(ge=4, le=1000)


def get_changes(*arguments, **options):
    rows = replay(*arguments, **options)
    return {row.id: (row.change, *row.paths) for row in rows if row.change not in ("same", "no_reply")}


def add_end_marker(value):
    """Return a reply function that wraps `value` in the envelope, with the request's end marker."""

    def build_reply(request):
        [(key, marker)] = [field for field in request.schema["properties"].items() if field[0] != "value"]
        return {"value": value, key: marker.get("const") or marker["enum"][0]}

    return build_reply


def test_unchanged_schema_reports_no_change(output_path):
    assert [row.change for row in replay(output_path, Order)] == [*["same"] * 4, "no_reply", *["same"] * 3]


def test_new_schema_fixes_and_breaks_rows(output_path):
    fixed, broken = ("fixed", ("qty",)), ("broken", ("qty",))
    assert get_changes(output_path, BulkOrder) == {"clean": broken, "many": fixed, "again": fixed}
    assert [row.id for row in replay(output_path, BulkOrder) if row.needs_call] == ["clean"]


def test_changed_values_and_errors_report_their_paths(output_path):
    class UppercaseOrder(Order):
        @field_validator("city")
        @classmethod
        def uppercase_city(cls, city):
            if city == "Ulsan":
                raise ValueError("not served")
            return city.upper()

    changes = get_changes(output_path, UppercaseOrder)
    assert changes["clean"] == changes["retried"] == ("value_changed", ("city",))
    assert changes["many"] == ("error_changed", ("city",))
    assert "repaired" not in changes


def test_stored_retry_is_not_reused_for_different_issues(tmp_path):
    class LongCityOrder(Order):
        city: str = Field(min_length=6)

    script = ("a", "5 to Gwangju or Busan", {"city": "Busan"}, {"city": "Gwangju", "qty": 5})
    run_batch(tmp_path / "out.jsonl", Order, [script])
    [row] = replay(tmp_path / "out.jsonl", LongCityOrder)
    assert (row.change, row.needs_call, len(row.after.attempts)) == ("broken", True, 2)
    assert row.after.attempts[-1].reply is None


def test_replies_are_decoded_with_stored_dialect_and_end_marker(tmp_path):
    class Stock(BaseModel):
        sizes: dict[str, int]

    class Sizes(BaseModel):
        s: int

    class FixedSizesStock(BaseModel):
        sizes: Sizes

    output_path = tmp_path / "out.jsonl"
    run_batch(
        output_path,
        Stock,
        [("a", "s: 2", add_end_marker({"sizes": [{"key": "s", "value": 2}]}))],
        profile=TOOL_PROFILE,
    )
    [row] = replay(output_path, FixedSizesStock)
    assert (row.change, row.after.value) == ("same", FixedSizesStock(sizes=Sizes(s=2)))


def test_continuation_and_patch_are_merged_on_replay(tmp_path):
    class ShortInvoice(Invoice):
        lines: list[Line] = Field(max_length=20)

    output_path, data = tmp_path / "out.jsonl", make_invoice(30)
    first = make_truncated_reply(truncate_after_lines(replace_line(data, 2, date="soon"), "part 20"))
    continuation = {"lines": data["lines"][19:], "total": data["total"]}
    run_batch(
        output_path, Invoice, [("a", json.dumps(data), first, continuation, {"lines.2.date": "2026-03-03"})]
    )
    [row] = replay(output_path, Invoice)
    assert [attempt.purpose for attempt in row.after.attempts] == ["ask", "continue", "mend"]
    assert (row.change, row.after.data) == ("same", data)
    assert get_changes(output_path, ShortInvoice)["a"][0] == "broken"


def test_split_schema_is_replayed_in_parts(tmp_path):
    output_path = tmp_path / "out.jsonl"
    run_batch(
        output_path, Order, [("a", "hi, 2 to Jeju", {"city": "Jeju"}, {"qty": 2}, {"note": "hi"})], split=1
    )
    [row] = replay(output_path, Order)
    assert (row.change, row.after.value) == ("same", Order(city="Jeju", qty=2, note="hi"))


REPLIES = [
    {"city": "Jeju", "qty": 2},
    {"city": "Jeju", "qty": 200},
    {"value": {"city": "Jeju", "qty": "x"}},
    {"city": "Jeju"},
    {"qty": 7},
    {"city": "Jeju", "qty": 2, "note": CARD},
    "null",
    "No idea.",
    make_truncated_reply('{"city": "Je'),
    Reply("", "refused"),
    add_end_marker({"city": "Jeju", "qty": 4}),
    ProviderError("busy", retry_after=0),
    ProviderError("no such mode", "unsupported"),
    ProviderError("too much", "too_long"),
]


@settings(max_examples=60)
@given(
    scripts=st.lists(st.lists(st.sampled_from(REPLIES), min_size=1, max_size=5), min_size=4, max_size=4),
    profile=st.sampled_from(
        [Profile(), Profile(invents=True), Profile(modes=("native", "json")), TOOL_PROFILE]
    ),
    options=st.fixed_dictionaries(
        {},
        optional={
            "retries": st.integers(0, 3),
            "budget": st.sampled_from([Budget(calls=1), Budget(calls=2), Budget(tokens=100)]),
            "max_tokens": st.just(50),
            "strict": st.just(True),
            "guards": st.just(Guards(end=False, counts=True)),
            "fixer": st.sampled_from(REPLIES[:5]).map(lambda reply: ScriptedModel(reply, repeat=True)),
            "fallbacks": st.sampled_from(
                [[lambda *_: {"city": "-", "qty": 1}]]
                + [[ScriptedModel(reply, repeat=True, name="spare")] for reply in REPLIES[:2]]
            ),
        },
    ),
)
def test_replay_with_original_schema_never_reports_change(tmp_path_factory, scripts, profile, options):
    def guard_marker_reply(reply):
        has_marker = lambda request: len((request.schema or {}).get("properties", ())) == 2  # noqa: E731
        return (lambda request: reply(request) if has_marker(request) else "{}") if callable(reply) else reply

    output_path = tmp_path_factory.mktemp("any") / "out.jsonl"
    rows = [(n, f"text {n}", *map(guard_marker_reply, script)) for n, script in enumerate(scripts)]
    run_batch(output_path, Order, rows, profile=profile, **options)
    assert get_changes(output_path, Order) == {}


def test_replay_uses_stored_reference_date(tmp_path):
    from truecast.fields import RelativeDate

    class Due(BaseModel):
        day: RelativeDate

    run_batch(tmp_path / "o.jsonl", Due, [("a", "by tomorrow", {"day": "tomorrow"})], today=date(2020, 2, 28))
    [row] = replay(tmp_path / "o.jsonl", Due)
    assert (row.change, row.after.value.day) == ("same", date(2020, 2, 29))


def test_nondeterministic_default_is_not_a_change(tmp_path):
    class OrderWithUuid(Order):
        ref: uuid.UUID = Field(default_factory=uuid.uuid4)

    run_batch(tmp_path / "out.jsonl", OrderWithUuid, [("a", "x", {"city": "Jeju", "qty": 1})])
    assert get_changes(tmp_path / "out.jsonl", OrderWithUuid) == {}


def test_difference_in_masked_reply_is_reported_as_masked(tmp_path):
    class Payment(BaseModel):
        card: str = Field(pattern=r"^[\d ]+$")

    run_batch(tmp_path / "out.jsonl", Payment, [("a", "x", {"card": CARD})])
    [row] = replay(tmp_path / "out.jsonl", Payment)
    assert (row.change, row.needs_call) == ("masked", False)


def test_replay_requires_class_and_checks_absent_from_journal(tmp_path, output_path):
    with pytest.raises(BatchError, match="Python type"):
        get_changes(output_path)
    checked_path = tmp_path / "checked.jsonl"
    rows = [("a", "1 to Jeju", {"city": "Jeju", "qty": 1})]
    extractor = run_batch(checked_path, Order, rows, checks=[lambda order: order.city != "Jeju"])
    with pytest.raises(BatchError, match="checks"):
        get_changes(checked_path, Order)
    assert get_changes(checked_path, extractor) == {}
    assert get_changes(checked_path, Extractor(Order, ScriptedModel())) == {"a": ("fixed", ())}


def test_replay_command_accepts_output_or_journal_path(output_path, run_cli):
    before = output_path.read_bytes()
    same, strict = run_cli("replay out.jsonl"), run_cli("replay out.jsonl.journal --strict")
    assert (same.exit_code, json.loads(same.stdout)["changes"]) == (0, [])
    [change] = [change for change in json.loads(strict.stdout)["changes"] if change["change"] == "broken"]
    assert (strict.exit_code, change["id"], change["needs_call"]) == (1, "repaired", True)
    assert "never made" in strict.stderr
    assert output_path.read_bytes() == before


def test_replay_command_prints_old_and_new_values(tmp_path, run_cli):
    def make_schema(kind):
        return {"type": "object", "properties": {"zip": {"type": kind}}}

    run_batch(tmp_path / "out.jsonl", make_schema("integer"), [(CARD, "zip 4107", {"zip": "4107"})])
    (tmp_path / "new.json").write_text(json.dumps(make_schema("string")))
    assert run_cli("replay out.jsonl").exit_code == 0
    invocation = run_cli("replay out.jsonl --schema new.json")
    [change] = json.loads(invocation.stdout)["changes"]
    assert (change["before"]["values"], change["after"]["values"]) == ({"zip": 4107}, {"zip": "4107"})
    assert "4111" not in invocation.output


def test_fixtures_pass_until_outcome_changes(output_path, run_cli, tmp_path):
    assert run_cli("replay out.jsonl --export tests/replies.jsonl").exit_code == 0
    path = tmp_path / "tests/replies.jsonl"
    assert "4111" not in path.read_text("utf-8") and str(tmp_path) not in path.read_text("utf-8")
    fixtures = {str(fixture): fixture for fixture in load_fixtures(path)}
    assert [fixture.check(Order).ok for fixture in fixtures.values()] == [True] * 3 + [False] * 3
    with pytest.raises(AssertionError, match=r"(?s)row-clean: broken.*qty"):
        fixtures["row-clean"].check(BulkOrder)


def test_fixtures_record_outcome_under_export_schema(output_path, tmp_path):
    assert export_fixtures(output_path, tmp_path / "f.jsonl", BulkOrder, sample=1) == 5
    fixtures = {str(fixture): fixture for fixture in load_fixtures(tmp_path / "f.jsonl")}
    assert fixtures["row-many"].check(BulkOrder).value.qty == 500
    with pytest.raises(AssertionError, match="broken"):
        fixtures["row-many"].check(Order)


def test_batch_output_is_rejected_as_fixture_file(output_path):
    with pytest.raises(BatchError, match="own output"):
        export_fixtures(output_path, output_path, Order)
    with pytest.raises(BatchError, match="not a file of truecast fixtures"):
        load_fixtures(output_path)


def test_testing_package_does_not_import_pytest():
    code = "import sys; from truecast.testing import load_fixtures; assert 'pytest' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
