import asyncio
import pickle
from contextlib import nullcontext

import httpx2
import pytest
from langchain_core.exceptions import ContextOverflowError, ModelRefusalError, OutputParserException
from langchain_core.language_models import FakeListChatModel, FakeMessagesListChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.outputs import Generation
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from openai import RateLimitError
from pydantic import BaseModel, SecretStr

from tests.support.drivers import CALL_STYLES, run_extraction_with
from truecast import Extractor, Media, Partial, ReplyError
from truecast.core.messages import Usage
from truecast.integrations.langchain import LangChainModel, TruecastOutputParser


class Basket(BaseModel):
    owner: str
    items: list[int]


VALID = '{"owner": "Kim", "items": [1, 2]}'
INVALID = '{"owner": "Kim", "items": [1, "a couple"]}'
BASKET = Basket(owner="Kim", items=[1, 2])


def build_chat_model(*texts):
    return FakeListChatModel(responses=list(texts))


def get_error_kind(call):
    with pytest.raises(OutputParserException) as caught:
        call()
    assert isinstance(caught.value, ReplyError)
    return caught.value.kind


async def collect_chunks(stream):
    return [chunk async for chunk in stream]


def test_parser_works_in_chain():
    parser = TruecastOutputParser(pydantic_object=Basket)
    prompt = ChatPromptTemplate(["{text}\n{format}"]).partial(format=parser.get_format_instructions())
    chain = prompt | build_chat_model("Here:\n```json\n{'owner': 'Kim', 'items': [1, 2,]}\n```") | parser
    assert chain.invoke({"text": "{x}"}) == asyncio.run(chain.ainvoke({"text": "x"})) == BASKET
    assert chain.batch([{"text": "x"}] * 2) == [BASKET] * 2
    assert chain.OutputType is Basket
    assert "owner" in parser.get_format_instructions()


def test_truncated_reply_that_langchain_accepts_is_rejected():
    truncated = '{"owner": "Kim", "items": [1, 2'
    assert PydanticOutputParser(pydantic_object=Basket).parse(truncated) == BASKET
    assert get_error_kind(lambda: TruecastOutputParser(Basket).parse(truncated)) == "truncated"
    assert (
        get_error_kind(lambda: list((build_chat_model(truncated) | TruecastOutputParser(Basket)).stream("x")))
        == "truncated"
    )


@pytest.mark.parametrize(
    ("metadata", "kind"),
    [
        ({"finish_reason": "length"}, "truncated"),
        ({"finish_reason": None}, "truncated"),
        ({"finish_reason": "SAFETY"}, "refused"),
        ({"stop_reason": "max_tokens"}, "truncated"),
        ({"stopReason": "guardrail_intervened"}, "refused"),
        ({"done_reason": "length"}, "truncated"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refused"),
        ({"model_provider": "openai"}, "truncated"),
    ],
)
def test_stop_reason_is_read_from_metadata(metadata, kind):
    parser = TruecastOutputParser(Basket)
    assert get_error_kind(lambda: parser.invoke(AIMessage(VALID, response_metadata=metadata))) == kind
    chunks = [AIMessageChunk(VALID), AIMessageChunk("", response_metadata=metadata)]
    assert get_error_kind(lambda: list(parser.transform(iter(chunks)))) == kind


def test_stop_reason_is_read_from_other_fields():
    parser = TruecastOutputParser(Basket)
    assert parser.invoke(AIMessage(VALID, response_metadata={"finish_reason": "stopstop"})) == BASKET
    assert (
        get_error_kind(lambda: parser.invoke(AIMessage("", additional_kwargs={"refusal": "No."})))
        == "refused"
    )
    generation = Generation(text=VALID, generation_info={"finish_reason": "length"})
    assert get_error_kind(lambda: parser.parse_result([generation])) == "truncated"


def test_commentary_and_reasoning_are_excluded():
    parser = TruecastOutputParser(Basket)
    blocks = [
        {"type": "reasoning", "summary": []},
        {"type": "text", "text": "", "phase": "commentary"},
        {"type": "text", "text": '{"owner": "Nobody", "items": []}'},
        {"type": "text", "text": VALID, "phase": "final_answer"},
    ]
    assert parser.invoke(AIMessage(blocks)) == BASKET
    assert list(parser.transform(AIMessageChunk([block]) for block in blocks))[-1] == BASKET
    assert (
        get_error_kind(lambda: parser.invoke(AIMessage([{"type": "refusal", "refusal": "No."}]))) == "refused"
    )


def test_stream_yields_previews_then_value():
    chain = build_chat_model(VALID) | TruecastOutputParser(Basket)
    for *previews, last in [list(chain.stream("x")), asyncio.run(collect_chunks(chain.astream("x")))]:
        assert last == BASKET
        assert all(isinstance(preview, Partial) for preview in previews)
        assert len(previews) > 1


def test_next_step_of_streamed_chain_receives_only_value():
    chain = build_chat_model("[1, 2, 3]") | TruecastOutputParser(list[int]) | RunnableLambda(sum)
    assert list(chain.stream("x")) == [6]


def test_tool_calls_are_parsed_from_raw_arguments():
    parser = TruecastOutputParser(Basket)
    call = {"name": "Basket", "id": "c"}
    assert parser.invoke(AIMessage("Calling.", tool_calls=[call | {"args": BASKET.model_dump()}])) == BASKET
    truncated = AIMessageChunk("", tool_call_chunks=[call | {"args": VALID[:-2], "index": 0}])
    assert get_error_kind(lambda: parser.invoke(truncated)) == "truncated"
    rest = AIMessageChunk("", tool_call_chunks=[{"args": VALID[-2:], "index": 0}])
    assert list(parser.transform(iter([truncated, rest])))[-1] == BASKET


def test_fixer_corrects_invalid_but_not_truncated_reply():
    def build_fixing_parser(*replies):
        return TruecastOutputParser.from_llm(
            build_chat_model(*replies), PydanticOutputParser(pydantic_object=Basket)
        )

    assert (
        build_fixing_parser(VALID).parse(INVALID)
        == asyncio.run(build_fixing_parser(VALID).ainvoke(INVALID))
        == BASKET
    )
    assert build_fixing_parser(VALID).parse("Kim has items 1 and 2.") == BASKET
    assert get_error_kind(lambda: build_fixing_parser(INVALID).parse(INVALID)) == "invalid"
    assert get_error_kind(lambda: build_fixing_parser(VALID).parse(VALID[:-5])) == "truncated"


def test_error_is_redacted_and_pickles():
    with pytest.raises(OutputParserException) as caught:
        TruecastOutputParser(Basket).parse('{"owner": "4111 1111 1111 1111"}')
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.kind, copy.issues[0].path, str(copy)) == ("invalid", ("items",), str(caught.value))
    assert "4111 1111" not in copy.llm_output
    assert caught.value.__context__ is None


@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_chat_model_works_as_extractor_model(call_style):
    assert (
        run_extraction_with(call_style, Basket, LangChainModel(build_chat_model(INVALID, VALID))).value
        == BASKET
    )
    counts = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    refusal = AIMessage(VALID, response_metadata={"stop_reason": "refusal"}, usage_metadata=counts)
    result = run_extraction_with(
        call_style, Basket, LangChainModel(FakeMessagesListChatModel(responses=[refusal]))
    )
    assert (result.error.kind, result.usage) == ("refused", Usage(7, 3))


def test_media_reaches_chat_model():
    received_messages = []
    model = LangChainModel(RunnableLambda(lambda messages: received_messages.extend(messages) or VALID))
    assert Extractor(Basket, model).extract(Media(b"PNG", "image/png")) == BASKET
    assert {"type": "image", "mime_type": "image/png", "base64": "UE5H"} in received_messages[
        -1
    ].content_blocks


QUOTA = httpx2.Response(429, request=httpx2.Request("POST", "http://127.0.0.1"))


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (ContextOverflowError("no room"), "too_long"),
        (ModelRefusalError("No."), "refused"),
        (RateLimitError("no", response=QUOTA, body={"code": "insufficient_quota"}), "quota"),
    ],
)
def test_langchain_exceptions_map_to_error_kinds(error, kind):
    def raise_error(_):
        raise error

    assert Extractor(Basket, LangChainModel(RunnableLambda(raise_error))).run("x").error.kind == kind


def test_identity_includes_bound_settings():
    class NamedModel(FakeListChatModel):
        model: str

    one, two = (NamedModel(responses=[], model=name) for name in "12")
    variants = [
        one,
        two,
        one.bind(temperature=1),
        one.with_retry().bind(seed=1),
        two.with_retry().bind(seed=1),
    ]
    assert len({LangChainModel(llm).identity for llm in variants}) == 5
    assert LangChainModel(one).identity == LangChainModel(one.model_copy()).identity


def test_api_key_is_masked_in_errors():
    class LeakingModel(FakeListChatModel):
        vendor_api_key: SecretStr

        def _call(self, *_, **__):
            raise ValueError(f"bad key {self.vendor_api_key.get_secret_value()}")

    model = LangChainModel(LeakingModel(responses=[], vendor_api_key="sk-0123456789").bind(seed=1))
    assert str(Extractor(Basket, model).run("x").error).endswith("bad key [key]")


@pytest.mark.parametrize(("reason", "is_refused"), [("BLOCK_REASON_UNSPECIFIED", False), ("OTHER", True)])
def test_unspecified_block_reason_is_not_refusal(reason, is_refused):
    metadata = {"finish_reason": "STOP", "prompt_feedback": {"block_reason": reason}}
    with pytest.raises(ReplyError, match="refused") if is_refused else nullcontext():
        assert TruecastOutputParser(list[int]).invoke(AIMessage("[1]", response_metadata=metadata)) == [1]


def test_identity_matches_released_version():
    llm = build_chat_model()
    assert LangChainModel(llm).identity == "FakeListChatModel d2a7ca85843ef0f9"
    assert LangChainModel(llm.bind(temperature=0.5)).identity == "_ChatModelBinding bc2d0fbd572d97af"


def test_default_headers_are_masked_in_errors_and_route_the_identity():
    class GatewayModel(FakeListChatModel):
        default_headers: dict

        def _call(self, *_, **__):
            raise ValueError(f"rejected {self.default_headers['x-route']}")

    first, second = (
        LangChainModel(GatewayModel(responses=[], default_headers={"x-route": route}))
        for route in ("0123456789a", "0123456789b")
    )
    assert first.identity != second.identity
    assert str(Extractor(Basket, first).run("x").error).endswith("rejected [key]")


def test_usage_includes_reasoning_and_reveals_truncated_prompt():
    counts = {"input_tokens": 2048, "output_tokens": 10, "total_tokens": 2148}
    message = AIMessage("", additional_kwargs={"reasoning_content": VALID}, usage_metadata=counts)
    extractor = Extractor(Basket, LangChainModel(FakeMessagesListChatModel(responses=[message])))
    result = extractor.run("Kim has items 1 and 2.")
    assert (result.value, result.usage) == (BASKET, Usage(2048, 100))
    assert extractor.run("Kim has items 1 and 2. " * 600).error.kind == "too_long"
