"""The conversation that the embedded model reads.

In `native` mode, fixed rules, two fixed examples and a field list replace the core's generic instructions.
Everything before the source is equal for all requests with one schema, and the engine caches it.
"""

import json
from typing import NamedTuple

from truecast.core.messages import Profile, Request
from truecast.extraction.prompts import format_instructions
from truecast.models.local.answer_schema import AnswerSchema
from truecast.models.local.field_list import format_field_list
from truecast.schema.rewriting import ENVELOPE_KEY


class Turn(NamedTuple):
    role: str
    text: str
    # Precedes `text` in the same message.
    header: str = ""


class Conversation(NamedTuple):
    turns: list[Turn]
    # The index of the first turn whose `text` differs between the requests of one extractor.
    source_index: int


_RULES = """\
Fill in the fields from the text, as one line of JSON.
Copy each value exactly as the text writes it, in the same language.
Give only the words that belong to the field. Do not repeat a value in another field.
If the text does not state a value, give null, or [] for a list.
If a field asks for a judgement, a summary or a translation, write it yourself."""
_ENGLISH_EXAMPLE = """\
Fields:
- item (string): What was lost
- material (string or null)
- brand (string or null)
- count (integer or null)
- station (string or null): Name of the station
- vehicle (string or null): Kind of vehicle
- lost_at (string or null)
- season (string or null): Most likely season

Text:
I left two leather gloves on a tram last Friday at dusk. No rush."""
_ENGLISH_ANSWER = (
    '{"item": "gloves", "material": "leather", "brand": null, "count": 2, "station": null, '
    '"vehicle": "tram", "lost_at": "last Friday at dusk", "season": "winter"}'
)
_KOREAN_EXAMPLE = """\
Fields:
- authors (list of string)
- publishers (list of string)
- titles (list of string)
- prices (list of string)
- english_title (string or null): The title, translated

Text:
한서윤 작가와 박도현 씨는 새 소설 겨울숲을 2만원에 판다."""
_KOREAN_ANSWER = (
    '{"authors": ["한서윤", "박도현"], "publishers": [], "titles": ["겨울숲"], "prices": ["2만원"], '
    '"english_title": "Winter Forest"}'
)
_FIXED_TURNS = (
    Turn("system", _RULES),
    Turn("user", _ENGLISH_EXAMPLE),
    Turn("assistant", _ENGLISH_ANSWER),
    Turn("user", _KOREAN_EXAMPLE),
    Turn("assistant", _KOREAN_ANSWER),
)
_TEXT_HEADER = "Text:\n"


def build_conversation(request: Request, answer: AnswerSchema | None, profile: Profile) -> Conversation:
    turns = [Turn(message.role, message.text) for message in request.messages]
    if request.schema is None or answer is None:
        system_turns = [Turn("system", request.system)] if request.system else []
        return Conversation(system_turns + turns, len(system_turns))

    # The core joins the user's system prompts, the generic instructions and the examples, in this order.
    instructions = format_instructions(request.schema, request.mode, profile)
    system, _, examples = request.system.partition(instructions)
    example_values, example_turns = _parse_examples(examples, answer)
    if turns[0].role != "user":
        turns.insert(0, Turn("user", ""))
    turns[0] = turns[0]._replace(header=_TEXT_HEADER)
    first, *remaining = example_turns + turns
    # The user's system prompt follows the fixed turns, so that it does not invalidate their cache.
    sections = [system.strip(), format_field_list(answer.root), *example_values, first.header]
    first = first._replace(header="\n\n".join(filter(None, sections)))
    return Conversation([*_FIXED_TURNS, first, *remaining], len(_FIXED_TURNS) + len(example_turns))


def _parse_examples(examples: str, answer: AnswerSchema) -> tuple[list[str], list[Turn]]:
    """Split the output of `format_examples` into lines without a source, and turns for the pairs."""
    lines, turns = [], []
    for line in filter(None, examples.split("\n")):
        label, _, text = line.partition(": ")
        if label == "Example source":
            turns.append(Turn("user", json.loads(text), _TEXT_HEADER))
            continue
        if answer.is_bare:
            text = text.removeprefix(f'{{"{ENVELOPE_KEY}":').removesuffix("}").strip()
        if label == "Example answer":
            turns.append(Turn("assistant", text))
        else:
            lines.append(f"{label}: {text}")
    return lines, turns
