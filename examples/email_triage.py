"""Triage of a support email that quotes a card number. The number is an issuer's published test one."""

from typing import Literal

from pydantic import BaseModel

import truecast
from truecast.testing import ScriptedModel

EMAIL = "카드4111-1111-1111-1111로 두 번 결제됐어요. 오늘 중으로 환불해 주세요!"


class Ticket(BaseModel):
    team: Literal["billing", "shipping", "other"]
    summary: str
    is_urgent: bool = False


FIRST_REPLY = '{"team": "billing", "summary": "카드4111-1111-1111-1111 중복 결제", "isUrgent": true}'
RETRY_REPLY = '{"summary": "카드 중복 결제"}'

# Pydantic drops the unknown key, and the card number reaches the ticket system.
ticket = Ticket.model_validate_json(FIRST_REPLY)
print("without truecast:", ticket)

# truecast renames the key, and retries only the summary.
ticket = truecast.extract(EMAIL, Ticket, ScriptedModel(FIRST_REPLY, RETRY_REPLY), forbid_sensitive=True)
print("with truecast:", ticket)
