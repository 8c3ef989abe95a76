"""`verify=`: the follow-up for unsupported values, the second reading, confidence and examples."""

from typing import Annotated

import pytest
from pydantic import BaseModel, Field, SecretStr

from truecast import Budget, Extractor, Media, Parser, ProviderError, ReplyError, SchemaError
from truecast.fields import Grounded, Inferred
from truecast.models import Profile
from truecast.testing import ScriptedModel

SOURCE = "Ada Kim of Texas ordered 3 lamps and 2 desks. Reach her at ada@kim.example."
ANSWER = {"name": "Ada Kim", "email": "ada@kim.example", "items": ["lamp", "desk"]}
INVENTED = ANSWER | {"email": "ada@example.com"}


class Contact(BaseModel):
    name: str
    email: str | None
    items: list[str]
    state: str = ""


def get_purposes(result):
    return [attempt.purpose for attempt in result.attempts]


def get_issues(result):
    return [(issue.path, issue.code) for issue in result.error.issues]


def test_supported_answer_costs_one_call(run_extraction):
    result = run_extraction(Contact, ScriptedModel(ANSWER), SOURCE)
    assert (get_purposes(result), result.candidate) == (["ask"], None)
    assert result.evidence["email",].text == "ada@kim.example"


def test_repeated_unsupported_value_is_unverified():
    result = Extractor(Contact, ScriptedModel(INVENTED, repeat=True)).run(SOURCE)
    assert (result.error.kind, get_issues(result)) == ("unverified", [(("email",), "ungrounded")])
    assert (result.value, result.candidate) == (None, Contact(**INVENTED))
    assert get_purposes(result) == ["ask", "verify"]
    assert result.evidence["email",].status == "unsupported"


@pytest.mark.parametrize("mode", ["native", "tool", "json", "prompt"])
@pytest.mark.parametrize("email", ["ada@kim.example", None])
def test_follow_up_corrects_or_removes_value(mode, email):
    replies = [INVENTED, {"email_quote": email, "email": email}]
    model = ScriptedModel(*replies, profile=Profile(modes=(mode,), dialect="openai"))
    result = Extractor(Contact, model).run(SOURCE)
    assert result.value == Contact(**ANSWER | {"email": email})
    assert [(repair.kind, repair.path) for repair in result.repairs] == [("changed", ("email",))]


@pytest.mark.parametrize("correction", [ANSWER, {"email": "ada@kim.example"}])
def test_follow_up_may_be_an_ordinary_correction(correction):
    assert Extractor(Contact, ScriptedModel(INVENTED, correction)).extract(SOURCE) == Contact(**ANSWER)


def test_follow_up_changes_only_unsupported_values():
    model = ScriptedModel(INVENTED, ANSWER | {"name": "Kim"})
    assert Extractor(Contact, model).extract(SOURCE) == Contact(**ANSWER)


def test_null_removes_invented_item_and_optional_field():
    first = ANSWER | {"items": ["chair", "lamp", "sofa", "desk"], "state": "Ohio"}
    keys = ["items.0", "items.2", "state"]
    model = ScriptedModel(first, dict.fromkeys(keys + [f"{key}_quote" for key in keys]))
    assert Extractor(Contact, model).extract(SOURCE) == Contact(**ANSWER)


@pytest.mark.parametrize(
    "follow_up",
    [{"name_quote": None, "name": None}, {"name_quote": "ordered", "name": "Bo Lee"}, "null", "I am sure."],
)
def test_required_value_without_support_keeps_first_candidate(follow_up):
    result = Extractor(Contact, ScriptedModel(ANSWER | {"name": "Bo Lee"}, follow_up)).run(SOURCE)
    assert (result.error.kind, result.candidate.name) == ("unverified", "Bo Lee")


@pytest.mark.parametrize(("passage", "is_accepted"), [("of Texas", True), ("in Dallas", False)])
def test_quotation_from_source_supports_derived_value(passage, is_accepted):
    model = ScriptedModel(ANSWER | {"state": "Tex"}, {"state_quote": passage, "state": "Tex"})
    result = Extractor(Contact, model).run(SOURCE)
    evidence = result.evidence["state",]
    assert result.ok == is_accepted
    assert (evidence.status, evidence.text) == (
        ("inferred", passage) if is_accepted else ("unsupported", None)
    )


def test_markers_decide_either_way():
    class Note(BaseModel):
        mascot: Annotated[str, Inferred()]
        category: Annotated[str, Grounded()]

    def extract(category):
        return Extractor(Note, ScriptedModel({"mascot": "owl", "category": category}, repeat=True)).run(
            SOURCE
        )

    assert get_purposes(extract("lamps")) == ["ask"]
    assert (extract("lighting").error.kind, extract("lighting").candidate.mascot) == ("unverified", "owl")


def test_verify_off_reports_evidence_only():
    result = Extractor(Contact, ScriptedModel(INVENTED), verify="off").run(SOURCE)
    assert (result.value.email, result.evidence["email",].status) == ("ada@example.com", "unsupported")


def test_value_from_system_prompt_or_image_is_not_rejected():
    model = ScriptedModel(INVENTED, repeat=True)
    assert Extractor(Contact, model, system="If in doubt, use ada@example.com.").run(SOURCE).ok
    assert Extractor(Contact, model).run([SOURCE, Media(b"PNG", "image/png")]).ok
    assert len(model.requests) == 2


def test_follow_up_respects_budget_and_reports_outage():
    result = Extractor(Contact, ScriptedModel(INVENTED), budget=Budget(calls=1)).run(SOURCE)
    assert (result.error.kind, get_purposes(result)) == ("unverified", ["ask"])
    model = ScriptedModel(INVENTED, ProviderError("overloaded"), repeat=True)
    assert Extractor(Contact, model).run(SOURCE).error.kind == "outage"


def test_fallback_model_is_verified_too():
    model = ScriptedModel(INVENTED, repeat=True)
    assert Extractor(Contact, model, fallbacks=[model]).run(SOURCE).error.kind == "unverified"
    assert Extractor(Contact, model, fallbacks=[ScriptedModel(ANSWER)]).run(SOURCE).produced_by == "fallback"


@pytest.mark.parametrize(
    ("second", "disputed"),
    [
        (ANSWER | {"name": "ADA KIM", "items": ["desk", "lamp"]}, []),
        (ANSWER | {"name": "Ada"}, [("name",)]),
        (ANSWER | {"email": None}, [("email",)]),
        (ANSWER | {"state": "Texas"}, [("state",)]),
        (ANSWER | {"items": ["lamp"]}, [("items", 1)]),
        (ANSWER | {"items": ["lamp", "desk", "Texas"]}, [("items",)]),
        ("no idea", [()]),
    ],
)
def test_strict_rejects_disagreement(second, disputed):
    model = ScriptedModel(ANSWER, second)
    result = Extractor(Contact, model, verify="strict").run(SOURCE)
    assert (get_issues(result) if disputed else result.error) == ([(p, "disputed") for p in disputed] or None)
    assert (result.evidence["name",].confidence > 0.9) == (disputed not in ([("name",)], [()]))
    assert [message.role for message in model.requests[1].messages] == ["user"]


def test_evidence_hides_secret():
    class Login(BaseModel):
        password: SecretStr

    result = Extractor(Login, ScriptedModel({"password": "hunter2"})).run("My password is hunter2")
    assert result.evidence["password",].status == "quoted"
    assert "hunter2" not in str(result.to_dict())


def test_stream_raises_for_unverified_value():
    with pytest.raises(ReplyError, match="unverified"):
        list(Extractor(Contact, ScriptedModel(INVENTED, repeat=True)).stream(SOURCE))


class Ticket(BaseModel):
    summary: str
    quantity: int = Field(ge=1)


EXAMPLE = ("2 pens arrived broken", Ticket(summary="Pens were damaged in transit", quantity=2))


def test_value_copied_from_example_is_unverified():
    model = ScriptedModel({"summary": EXAMPLE[1].summary, "quantity": 3}, repeat=True)
    result = Extractor(Ticket, model, examples=[EXAMPLE]).run(SOURCE)
    assert get_issues(result) == [(("summary",), "ungrounded")]
    assert 'Example source: "2 pens arrived broken"\nExample answer: {"summary"' in model.requests[0].system


@pytest.mark.parametrize(
    "example", [{"quantity": 2}, {"summary": "a", "quantity": 0}, ("text", {"a": 1}), "text"]
)
@pytest.mark.parametrize("create", [Parser, Extractor])
def test_invalid_example_is_rejected(create, example):
    with pytest.raises(SchemaError, match=r"examples\[1\]"):
        create(Ticket, examples=[EXAMPLE, example])


@pytest.mark.parametrize("options", [{"verify": True}, {"min_confidence": 80}])
def test_invalid_option_is_rejected(options):
    with pytest.raises(SchemaError, match=next(iter(options))):
        Extractor(Contact, **options)


@pytest.mark.parametrize("storage", ["cache", "journal"])
def test_stored_value_is_verified_again_without_a_call(storage, tmp_path):
    def extract(*replies, **options):
        model, path = ScriptedModel(*replies), tmp_path / storage
        if storage == "cache":
            return Extractor(Contact, model, cache=path, **options).run(SOURCE)
        return Extractor(Contact, model, **options).batch([SOURCE], journal=path)[0]

    assert extract(INVENTED, verify="off").ok
    quoted = extract(ANSWER | {"state": "Tex"}, {"state_quote": "Texas", "state": "Tex"})
    stored = extract()
    assert (stored.value, stored.evidence) == (quoted.value, quoted.evidence)
    assert extract(ANSWER, {}, verify="strict").error.kind == "unverified"


def test_stored_candidate_succeeds_when_verification_is_turned_off(tmp_path):
    def run_batch(*replies, **options):
        return Extractor(Contact, ScriptedModel(*replies), **options).batch([SOURCE], journal=tmp_path / "j")[
            0
        ]

    assert run_batch(INVENTED, INVENTED).candidate == run_batch().candidate == Contact(**INVENTED)
    assert run_batch(verify="off").value == Contact(**INVENTED)


@pytest.mark.parametrize(("answer", "verify"), [(INVENTED, "auto"), (ANSWER, "strict")])
def test_rejected_verification_request_keeps_candidate(answer, verify):
    model = ScriptedModel(answer, ProviderError("the prompt is too long", "too_long"))
    result = Extractor(Contact, model, verify=verify).run(SOURCE)
    assert (result.error.kind, result.candidate) == ("unverified", Contact(**answer))


def test_inferred_marker_is_in_instructions():
    assert "may be inferred" in Parser(list[Annotated[str, Inferred()]]).instructions()


@pytest.mark.parametrize(
    ("source", "numbers", "is_supported"),
    [
        ("Bolt,2,61.03", [2, 61.03], True),
        ("Bolt,2,610\nNut,-3,0.5,12", [2, 610, -3, 0.5, 12], True),
        ("7,2,61.03,Bolt", [7, 2, 61.03], True),
        ('Bolt,"2,610",4', [2610, 4], True),
        ('Bolt,"2,610",4', [610], False),
        ("Bolts cost 2,610, delivered", [610], False),
        ("Bolt,2,61.03", [61], False),
    ],
)
def test_numbers_in_comma_separated_rows(source, numbers, is_supported):
    assert Extractor(list[float], ScriptedModel(numbers, repeat=True)).run(source).ok == is_supported
