"""Lists that one reply does not hold, and sources that one request does not hold."""

import asyncio
import random
import re
import threading
from dataclasses import replace

import pytest
from pydantic import BaseModel, Field, model_validator

from tests.support.table_reader import (
    HEADER,
    ROW_FORMATS,
    Invoice,
    Line,
    TableReader,
    create_lines,
    format_invoice,
)
from truecast import Budget, Extractor, ProviderError
from truecast.testing import ScriptedModel


def extract_lines(lines, model, schema=Invoice, page_length=None, **options):
    return Extractor(schema, model, **options).run(format_invoice(lines, page_length=page_length))


def get_purposes(result):
    return [attempt.purpose for attempt in result.attempts]


def select_top_three(lines):
    return sorted(lines, key=lambda line: -line["price"])[:3]


@pytest.mark.parametrize("context", [None, 1500])
def test_every_call_style_returns_the_whole_list(run_extraction, context):
    lines = create_lines(130, duplicate_rate=0.1)
    result = run_extraction(Invoice, TableReader(context=context), format_invoice(lines, page_length=50))
    assert result.data["lines"] == lines
    assert result.data["vendor"] == "Acme Supply"
    assert result.data["total"] == pytest.approx(sum(line["price"] for line in lines))
    assert result.evidence["lines", 129, "price"].page == 3


@pytest.mark.parametrize("row_format", ROW_FORMATS)
def test_90_lines_need_one_scope_request_and_two_chunks(row_format):
    lines, model = create_lines(90), TableReader(row_format)
    result = Extractor(Invoice, model).run(format_invoice(lines, row_format))
    assert result.data["lines"] == lines
    assert get_purposes(result) == ["ask", "scope", "chunk", "chunk"]
    assert all(HEADER in text for text in model.texts)


@pytest.mark.parametrize("row_format", ROW_FORMATS)
@pytest.mark.parametrize("count", [0, 1, 2, 40])
def test_a_list_that_one_reply_holds_costs_one_call(row_format, count):
    lines = create_lines(count)
    result = Extractor(Invoice, TableReader(row_format)).run(format_invoice(lines, row_format, 15))
    assert (result.data["lines"], get_purposes(result)) == (lines, ["ask"])


def test_tokens_grow_linearly_under_the_default_budget():
    short, long = (extract_lines(create_lines(count), TableReader()) for count in (300, 1500))
    assert long.data["lines"] == create_lines(1500)
    assert len(long.attempts) == 2 + 37
    assert long.usage.total_tokens < 5.3 * short.usage.total_tokens


@pytest.mark.parametrize("seed", [*range(30), 38, 204, 408])
def test_random_documents_give_the_true_list_or_incomplete(seed):
    generator = random.Random(seed)
    row_format, skip_rate = generator.choice(list(ROW_FORMATS)), generator.choice([0, 0, 0.03, 0.2])
    lines = create_lines(generator.randint(5, 120), seed, generator.choice([0, 0.1, 0.5]))

    def skip_lines(own):
        skipper = random.Random(f"{seed}{own}")
        return [line for line in own if skipper.random() >= skip_rate]

    context = generator.choice([None, generator.randint(700, 2500)])
    model = TableReader(row_format, generator.randint(4, 50), context, skip_lines)
    text = format_invoice(lines, row_format, generator.choice([None, generator.randint(3, 40)]))
    result = Extractor(Invoice, model).run(text)
    if result.ok or not skip_rate:
        assert result.unwrap().model_dump()["lines"] == lines
    else:
        assert result.error.kind == "incomplete"


def test_a_skipped_line_is_incomplete_with_its_page_and_the_candidate():
    lines = create_lines(90)
    model = TableReader(select=lambda own: [line for line in own if line != lines[61]])
    result = extract_lines(lines, model, page_length=30)
    assert (result.error.kind, result.error.message) == (
        "incomplete",
        "the list lines lacks 1 record on page 3",
    )
    assert result.value is None
    assert result.candidate.model_dump()["lines"] == lines[:61] + lines[62:]


@pytest.mark.parametrize("context", [None, 1500])
@pytest.mark.parametrize("scope", ["all", "filter", "selection", "unknown"])
def test_a_model_that_repeats_its_answer_is_incomplete(scope, context):
    lines = create_lines(90)
    result = extract_lines(lines, TableReader(select=lambda _: lines[:40], scope=scope, context=context))
    assert result.error.kind == "incomplete"


def test_a_model_that_calls_its_early_stop_a_selection_is_asked_for_the_rest():
    assert extract_lines(create_lines(90), TableReader(scope="selection")).data["lines"] == create_lines(90)


def test_an_item_that_was_located_in_a_similar_skipped_line_is_not_duplicated():
    lines = create_lines(12)
    lines[5:7] = [{"name": name, "quantity": 2, "price": 3.5} for name in ("Tin can large", "Tin can")]
    model = TableReader(select=lambda own: own[:5] + own[6:] if len(own) == 12 else own)
    assert extract_lines(lines, model).data["lines"] == lines


@pytest.mark.parametrize("context", [None, 1500])
def test_a_filter_is_applied_to_every_chunk(context):
    def select_large(own):
        return [line for line in own if line["quantity"] > 6]

    lines, model = create_lines(300), TableReader(select=select_large, scope="filter", context=context)
    assert extract_lines(lines, model, system="Only quantities over 6.").data["lines"] == select_large(lines)


@pytest.mark.parametrize("context", [None, 1500])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_selection_is_made_among_all_records(context, is_sorted):
    lines = sorted(create_lines(150), key=lambda line: -line["price"] * is_sorted)
    model = TableReader(select=select_top_three, scope="selection", context=context)
    result = extract_lines(lines, model, system="The top three lines by price.")
    assert result.data["lines"] == select_top_three(lines)


def test_a_list_at_its_max_items_costs_one_call():
    class Top(BaseModel):
        lines: list[Line] = Field(max_length=3)

    result = extract_lines(create_lines(90), TableReader(select=select_top_three), Top)
    assert (result.data["lines"], get_purposes(result)) == (select_top_three(create_lines(90)), ["ask"])


def test_verify_off_disables_coverage():
    result = extract_lines(create_lines(90), TableReader(), verify="off")
    assert (len(result.value.lines), get_purposes(result)) == (40, ["ask"])


@pytest.mark.parametrize("context", [None, 1500])
def test_a_strict_second_reading_covers_the_source_too(context):
    result = extract_lines(create_lines(90), TableReader(context=context), verify="strict")
    assert result.data["lines"] == create_lines(90)
    assert "reread" in get_purposes(result)


def test_a_validator_sees_the_first_answer_and_the_merged_value_only():
    lengths = []

    class Balanced(Invoice):
        @model_validator(mode="after")
        def check_total(self):
            lengths.append(len(self.lines))
            assert round(sum(line.price for line in self.lines), 2) == self.total
            return self

    assert extract_lines(create_lines(130), TableReader(), Balanced).ok
    assert lengths == [40, 130]


@pytest.mark.parametrize("context", [None, 1500])
@pytest.mark.parametrize("budget", [Budget(calls=1), Budget(calls=5), Budget(calls=99, tokens=5000)])
def test_an_explicit_budget_is_not_exceeded(budget, context):
    result = extract_lines(create_lines(400), TableReader(context=context), budget=budget)
    assert result.error.kind == "incomplete"
    assert len(result.attempts) <= budget.calls
    assert sum(a.usage.total_tokens for a in result.attempts[:-1]) <= (budget.tokens or 10**6)


@pytest.mark.parametrize("failure", ["Sorry, no.", ProviderError("rejected", "bad_request")])
def test_a_failed_chunk_fails_the_document_and_names_its_pages(failure):
    lines = create_lines(130)

    class Failing(TableReader):
        def create_answer(self, request, text):
            answer = super().create_answer(request, text)
            if lines[100] not in answer.get("lines", ()):
                return answer
            if isinstance(failure, Exception):
                raise failure
            return failure

    error = extract_lines(lines, Failing(), page_length=20).error
    assert error.kind == getattr(failure, "kind", "no_value")
    assert "the request for pages 5-6 failed" in str(error)


def test_chunks_run_concurrently_in_both_drivers():
    class Blocking(TableReader):
        barrier, async_barrier = threading.Barrier(4, timeout=10), asyncio.Barrier(4)

        def complete(self, request):
            if "one part" in request.messages[0].text:
                self.barrier.wait()
            return super().complete(request)

        async def acomplete(self, request):
            if "one part" in request.messages[0].text:
                await asyncio.wait_for(self.async_barrier.wait(), 10)
            return super().complete(request)

    extractor, text = Extractor(Invoice, Blocking()), format_invoice(create_lines(200))
    for result in extractor.run(text), asyncio.run(extractor.arun(text)):
        assert result.data["lines"] == create_lines(200)


def test_a_long_truncated_list_is_read_in_chunks_instead_of_continuations():
    lines = create_lines(500)
    result = extract_lines(lines, TableReader(max_items=None, max_reply=2500))
    assert (result.data["lines"], bool(result.data["total"])) == (lines, True)
    assert "continue" not in get_purposes(result)


@pytest.mark.parametrize("context", [None, 1500])
def test_a_root_list_is_completed(context):
    class ListReader(TableReader):
        def create_answer(self, request, text):
            answer = super().create_answer(replace(request, system=request.system + "lines"), text)
            return answer.get("lines", answer)

    assert extract_lines(create_lines(90), ListReader(context=context), list[Line]).data == create_lines(90)


def test_a_chunk_reply_may_have_the_other_fields_too():
    class Verbose(TableReader):
        def create_answer(self, request, text):
            return {"vendor": "Acme Supply", "total": None} | super().create_answer(request, text)

    assert extract_lines(create_lines(90), Verbose()).data["lines"] == create_lines(90)


def test_a_short_list_inside_another_is_incomplete():
    class Section(BaseModel):
        heading: str
        lines: list[Line]

    lines = create_lines(60)
    model = ScriptedModel([{"heading": "Acme Supply", "lines": lines[:40]}], {"scope": "all"})
    assert extract_lines(lines, model, list[Section]).error.kind == "incomplete"


def test_the_records_of_an_example_in_a_chat_are_not_requested():
    example, lines = create_lines(20, seed=5), create_lines(5)
    chat = [
        {"role": "user", "content": format_invoice(example)},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": format_invoice(lines)},
    ]
    assert Extractor(Invoice, ScriptedModel({"vendor": "Acme Supply", "lines": lines})).run(chat).ok


def test_different_supported_scalars_are_ambiguous():
    text = format_invoice(create_lines(60)) + "\f" + format_invoice(create_lines(60, seed=1))
    error = Extractor(Invoice, TableReader(context=1500)).run(text).error
    assert (error.kind, error.message) == ("ambiguous", "total has 2 different values, on pages 1-2")


def test_a_supported_scalar_wins_over_an_invented_one():
    class Inventing(TableReader):
        def create_answer(self, request, text):
            answer = super().create_answer(request, text)
            return answer | {"total": answer["total"] or 123456.0} if "total" in answer else answer

    lines = create_lines(90)
    total = extract_lines(lines, Inventing(context=1500)).data["total"]
    assert total == pytest.approx(sum(line["price"] for line in lines))


def test_an_unsupported_value_of_an_oversized_source_is_corrected_from_its_passage():
    lines = create_lines(120)

    class Misreading(TableReader):
        def create_answer(self, request, text):
            if "_quote" in request.system:
                assert lines[70]["name"] in text
                return {"lines.70.price_quote": None, "lines.70.price": lines[70]["price"]}
            return super().create_answer(request, text)

    model = Misreading(
        context=1500, select=lambda own: [o | {"price": 777.77} if o == lines[70] else o for o in own]
    )
    assert extract_lines(lines, model).data["lines"] == lines


class Contract(BaseModel):
    borrower: str
    governing_law: str = Field(description="the state whose laws govern")
    guarantor: str | None


def extract_contract(law_sentence):
    pages = [
        f"Section {number}. " + "Each party shall deliver its notices in writing. " * 20
        for number in range(200)
    ]
    pages[0], pages[137] = "The borrower is Harbor Mills.", pages[137] + law_sentence

    def answer(request):
        if len(text := request.messages[0].parts[0]) > 20_000:
            return ProviderError("the input exceeds the context window", "too_long")
        assert "Harbor Mills" in text
        value = {
            "borrower": "Harbor Mills",
            "governing_law": (re.findall("Delaware", text) or [None])[0],
            "guarantor": None,
        }
        return {key: own for key, own in value.items() if key in request.system}

    return Extractor(Contract, ScriptedModel(answer, repeat=True)).run("\f".join(pages))


def test_scalars_of_an_oversized_source_come_from_the_best_passages():
    result = extract_contract("This agreement is governed by Delaware law.")
    assert result.data == {"borrower": "Harbor Mills", "governing_law": "Delaware", "guarantor": None}
    assert result.evidence["governing_law",].page == 138
    assert sum(attempt.reply is not None for attempt in result.attempts) == 3


def test_the_search_widens_until_a_required_field_is_found():
    assert extract_contract("Delaware applies.").data["governing_law"] == "Delaware"


def test_a_required_field_that_no_passage_has_is_invalid():
    error = extract_contract("").error
    assert (error.kind, error.issues[0].path) == ("invalid", ("governing_law",))


def test_an_oversized_source_is_split_without_verification_too():
    result = extract_lines(create_lines(90), TableReader(context=1000), verify="off")
    assert result.data["lines"] == create_lines(90)
