"""An event plan whose end may not precede its start."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ValidationError, model_validator

import truecast
from truecast.testing import ScriptedModel

REQUEST = "Plan the launch party for 120 guests on December 31, 2026, from 9 pm to 1 am."


class Event(BaseModel):
    title: str
    guests: int
    start: datetime
    end: datetime

    @model_validator(mode="after")
    def validate_time_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("the end may not precede the start")
        return self


# The model forgets that 1 am falls on the next day.
FIRST_REPLY = (
    '{"title": "Launch party", "guests": 120, "start": "2026-12-31T21:00", "end": "2026-12-31T01:00"}'
)
RETRY_REPLY = FIRST_REPLY.replace("2026-12-31T01:00", "2027-01-01T01:00")

# Pydantic reports the error but cannot retry.
try:
    Event.model_validate_json(FIRST_REPLY)
except ValidationError as error:
    print("without truecast:", error.errors()[0]["msg"])

# truecast retries with the validator's message, and records what the retry changed.
result = truecast.Extractor(Event, ScriptedModel(FIRST_REPLY, RETRY_REPLY)).run(REQUEST)
print("with truecast: ends at", result.unwrap().end)
print("changed:", [repair.path for repair in result.repairs if repair.kind == "changed"])
