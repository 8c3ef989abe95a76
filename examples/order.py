"""A Korean order with a nested address, a postcode pattern, a price and a ship date.

Like every example here, it scripts the model so that it runs anywhere. For a real one, pass a string such as
"anthropic:claude-haiku-4-5" instead of the `ScriptedModel`.
"""

from datetime import date

from pydantic import BaseModel, Field

import truecast
from truecast.fields import Money, RelativeDate
from truecast.testing import ScriptedModel

MESSAGE = "원목 의자 두 개, 합계 3만 5천원. 서울 마포구 백범로 35 (04107)로 다음주 월요일에 보내 주세요."
RECEIVED = date(2026, 3, 4)


class Address(BaseModel):
    city: str
    street: str
    postcode: str = Field(pattern=r"^\d{5}$")


# Without truecast the model must compute the date. It picks the wrong Monday, which still validates.
class PlainOrder(BaseModel):
    total: int
    ship_on: date


plain = PlainOrder.model_validate_json('{"total": 35000, "ship_on": "2026-03-16"}')
print("without truecast: ships on", plain.ship_on)


# With truecast the model copies each phrase, and code converts it.
class Order(BaseModel):
    item: str
    qty: int = Field(ge=1)
    total: Money
    address: Address
    ship_on: RelativeDate


REPLY = """주문 내용입니다.
{"item": "원목 의자", "qty": "두 개", "total": "3만 5천원",
 "address": {"city": "서울", "street": "마포구 백범로 35", "postcode": 04107},
 "ship_on": "다음주 월요일"}"""

order = truecast.extract(MESSAGE, Order, ScriptedModel(REPLY), today=RECEIVED)
print("with truecast: ships on", order.ship_on)
print(order.qty, "for", order.total, "to", order.address.postcode)
