"""A differential diagnosis with ICD-10 codes, from a truncated reply. The case is invented."""

from typing import Literal

from pydantic import BaseModel, Field
from pydantic_core import from_json

import truecast
from truecast.models import Reply
from truecast.testing import ScriptedModel

NOTE = "58, a day of sharp chest pain and breathlessness after a long flight. Pulse 112, 37.8 C, dry cough."


class Condition(BaseModel):
    name: str
    icd10: str = Field(pattern=r"^[A-Z]\d\d(\.\w{1,4})?$")
    urgency: Literal["routine", "urgent", "emergency"]


class Differential(BaseModel):
    conditions: list[Condition]


TRUNCATED_REPLY = """{"conditions": [
  {"name": "Pneumonia", "icd10": "J18.9", "urgency": "urgent"},
  {"name": "Pleurisy", "icd10": "R09.1", "urgency": "routine"},"""
# The continuation starts at the last complete item.
CONTINUATION_REPLY = """{"conditions": [
  {"name": "Pleurisy", "icd10": "R09.1", "urgency": "routine"},
  {"name": "Pulmonary embolism", "icd10": "I26.99", "urgency": "Emergency"}]}"""

# A lenient parser closes the brackets. The list is valid, and the one emergency is not on it.
lenient = Differential.model_validate(from_json(TRUNCATED_REPLY, allow_partial=True))
print("without truecast:", [condition.icd10 for condition in lenient.conditions])

# truecast detects the truncation and requests a continuation.
differential = truecast.extract(
    NOTE, Differential, ScriptedModel(Reply(TRUNCATED_REPLY, stop="cut"), CONTINUATION_REPLY)
)
print("with truecast:", [condition.icd10 for condition in differential.conditions])
print("the last is an", differential.conditions[-1].urgency)
