"""A Korean invoice whose total must equal its lines, and does not."""

from typing import Annotated, Self

from pydantic import BaseModel, ValidationError, model_validator

import truecast
from truecast.fields import Money, MoneyIn
from truecast.testing import ScriptedModel

INVOICE = "거래명세서: 복사용지 45,000원, 토너 12만원, 배송비 3,000원. 합계 165,000원"

Won = Annotated[Money, MoneyIn("KRW")]


class Line(BaseModel):
    item: str
    amount: Won


class Invoice(BaseModel):
    lines: list[Line]
    total: Won

    @model_validator(mode="after")
    def validate_total(self) -> Self:
        if sum(line.amount.amount for line in self.lines) != self.total.amount:
            raise ValueError("the total must equal the sum of the lines")
        return self


LINES = [
    {"item": "복사용지", "amount": "45,000원"},
    {"item": "토너", "amount": "12만원"},
    {"item": "배송비", "amount": "3,000원"},
]
# The first reply matches the invoice. On retry, the model satisfies the validator by dropping a line.
REPLIES = [{"lines": LINES, "total": "165,000원"}, {"lines": LINES[:2], "total": "165,000원"}]

# The usual retry loop accepts the first reply that validates.
for reply in REPLIES:
    try:
        print("without truecast: valid, with", len(Invoice.model_validate(reply).lines), "of 3 lines")
    except ValidationError:
        continue

# truecast compares the two replies, and fails with `drift` so that the invoice can be reviewed.
try:
    truecast.extract(INVOICE, Invoice, ScriptedModel(*REPLIES))
except truecast.ReplyError as error:
    print("with truecast:", error.kind)
