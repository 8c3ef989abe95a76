"""Entities from a document, each with its source span."""

from typing import Annotated

from pydantic import BaseModel

import truecast
from truecast.fields import Grounded, Money
from truecast.testing import ScriptedModel

DOCUMENT = "HARBOR ROBOTICS has raised $12.5 million from Alder Capital to open a plant in Busan."


class Entities(BaseModel):
    companies: Annotated[list[str], Grounded()]
    places: Annotated[list[str], Grounded()]
    amounts: Annotated[list[Money], Grounded()]


FIRST_REPLY = {
    "companies": ["Harbor Robotics", "Alder Capital"],
    "places": ["Seoul"],
    "amounts": ["$12,500,000"],
}
RETRY_REPLY = FIRST_REPLY | {"places": ["Busan"]}

# A schema cannot distinguish a hallucinated location from a real one.
print("without truecast:", Entities.model_validate(FIRST_REPLY).places)

# truecast verifies each value against the document, and retries the ungrounded one.
result = truecast.Extractor(Entities, ScriptedModel(FIRST_REPLY, RETRY_REPLY)).run(DOCUMENT)
print("with truecast:", result.unwrap().places)
print([DOCUMENT[start:end] for start, end in result.spans.values()])
