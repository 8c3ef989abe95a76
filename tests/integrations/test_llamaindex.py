import asyncio
import base64

import pytest
from llama_index.core import PromptTemplate
from llama_index.core.llms import (
    ChatMessage,
    ChatResponse,
    CompletionResponse,
    CustomLLM,
    ImageBlock,
    LLMMetadata,
    MockLLM,
    TextBlock,
)
from llama_index.core.program import LLMTextCompletionProgram
from llama_index.core.prompts import ChatPromptTemplate
from openai.types.chat import ChatCompletion
from pydantic import BaseModel

from tests.support.drivers import CALL_STYLES, run_extraction_with
from truecast import Budget, Media, ReplyError
from truecast.core.messages import Usage
from truecast.integrations.llamaindex import LlamaIndexModel, TruecastOutputParser, TruecastProgram
from truecast.testing import ScriptedModel


class Basket(BaseModel):
    owner: str
    items: list[int]


SOURCE = "Kim has items 1 and 2."
VALID = '{"owner": "Kim", "items": [1, 2]}'
INVALID = '{"owner": "Kim", "items": [1, "a couple"]}'
BASKET = Basket(owner="Kim", items=[1, 2])


class ScriptedLLM(CustomLLM):
    replies: list[str]
    raw: object = None
    calls: list = []  # noqa: RUF012 - a Pydantic field

    @property
    def metadata(self):
        return LLMMetadata()

    def complete(self, prompt, formatted=False, **kwargs):
        self.calls.append((prompt, kwargs))
        return CompletionResponse(text=self.replies.pop(0), raw=self.raw)

    def stream_complete(self, prompt, formatted=False, **kwargs):
        text = self.complete(prompt, **kwargs).text
        for end, character in enumerate(text, 1):
            yield CompletionResponse(
                text=text[:end], delta=character, raw=self.raw if end == len(text) else None
            )


def test_parser_works_in_llamaindex_program():
    llm = ScriptedLLM(replies=["Sure: {'owner': 'Kim', 'items': [1, 2,]}", VALID[:-2]])
    parser = TruecastOutputParser(output_cls=Basket)
    program = LLMTextCompletionProgram.from_defaults(parser, prompt_template_str="Read {text}", llm=llm)
    assert program(text="this") == BASKET
    assert llm.calls[0][0] == f"Read this\n\n{parser.get_format_string(escape_json=False)}"
    with pytest.raises(ReplyError, match="truncated"):
        program(text="this")


def test_program_retries_and_keeps_variable_text_verbatim():
    llm = ScriptedLLM(replies=[INVALID, VALID, VALID])
    program = TruecastProgram.from_defaults(output_cls=Basket, prompt_template_str="Read {text}", llm=llm)
    assert program(text="{owner} " + SOURCE) == BASKET
    assert asyncio.run(program.acall(llm_kwargs={"seed": 1}, text=SOURCE)) == BASKET
    assert "Read {owner}" in llm.calls[0][0]
    assert llm.calls[2][1] == {"seed": 1}
    assert program.output_cls is Basket


def test_program_streams_previews_then_value():
    program = TruecastProgram(Basket, PromptTemplate("Read {text}"), ScriptedLLM(replies=[VALID, VALID]))

    async def collect_chunks():
        return [chunk async for chunk in await program.astream_call(text=SOURCE)]

    for *previews, last in [list(program.stream_call(text=SOURCE)), asyncio.run(collect_chunks())]:
        assert last == BASKET
        assert previews[-1].owner == "Kim"
        assert not any(isinstance(preview, Basket) for preview in previews)


def test_program_accepts_any_model_and_images():
    png = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABAQMAAAAl21bK")
    prompt = ChatPromptTemplate([ChatMessage(blocks=[TextBlock(text="Read {what}"), ImageBlock(image=png)])])
    model = ScriptedModel(VALID)
    assert TruecastProgram(Basket, prompt, model)(what="this") == BASKET
    assert Media(png, "image/png") in model.requests[0].messages[0].parts

    class VisionLLM(ScriptedLLM):
        def chat(self, messages, **_):
            self.calls.extend(messages[-1].blocks)
            return ChatResponse(message=ChatMessage(VALID))

    assert TruecastProgram(Basket, prompt, llm := VisionLLM(replies=[]))(what="this") == BASKET
    assert llm.calls[1].resolve_image().read() == png


def build_completion(reason):
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    return ChatCompletion.construct(choices=[{"finish_reason": reason, "message": {}}], usage=usage)


@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_llm_works_as_extractor_model_with_stop_reason(call_style):
    def run_extraction(raw):
        return run_extraction_with(
            call_style, Basket, LlamaIndexModel(ScriptedLLM(replies=[VALID], raw=raw)), budget=Budget(calls=1)
        )

    assert (
        run_extraction(build_completion("stop")).value,
        run_extraction(build_completion("stop")).usage,
    ) == (BASKET, Usage(7, 3))
    for raw in [build_completion("length"), build_completion(None), {"delta": {"stop_reason": "max_tokens"}}]:
        assert run_extraction(raw).error.kind == "truncated"
    assert run_extraction({"candidates": [{"finish_reason": "SAFETY"}]}).error.kind == "refused"


def test_identity_matches_released_version():
    assert LlamaIndexModel(MockLLM(max_tokens=5)).identity == "MockLLM ee36c2c976b0d4ce"
    assert LlamaIndexModel(MockLLM(system_prompt="Be exact."), seed=1).identity == "MockLLM 7e52be1fe383827c"
