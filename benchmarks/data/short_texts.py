"""Sixty invented texts for four schemas, each with its expected value (model-labelled).

One prompt rule, the space after the colon of a nullable string, derives from the contact texts. No other
prompt text was tuned on them.
"""

# ruff: noqa: E501
# fmt: off

import datetime
from typing import Literal

from pydantic import BaseModel, Field


class Contact(BaseModel):
    name: str = Field(description="full name")
    company: str
    email: str
    phone: str | None = Field(description="null if not given")


class Booking(BaseModel):
    guest: str
    city: str
    check_in: datetime.date
    nights: int = Field(ge=1)
    room: Literal["single", "double", "suite"]


class Line(BaseModel):
    item: str
    quantity: int = Field(ge=1)


class Receipt(BaseModel):
    store: str
    lines: list[Line]
    total: float


class Ticket(BaseModel):
    number: int = Field(description="ticket number")
    topic: Literal["billing", "shipping", "login", "bug"]
    wants_refund: bool


_CONTACTS = [
    ("Hi, I'm Nora Blake from Tidewell. Write to nora@tidewell.example or ring 555-0141.", "Nora Blake", "Tidewell", "nora@tidewell.example", "555-0141"),
    ("Regards,\nOmar Haddad\nQuill Labs\nomar@quill.example", "Omar Haddad", "Quill Labs", "omar@quill.example", None),
    ("Met Ines Duarte of Fernway at the fair: ines@fernway.example, phone 555-0187.", "Ines Duarte", "Fernway", "ines@fernway.example", "555-0187"),
    ("Our contact at Brightmoor is Paul Okafor (pokafor@brightmoor.example).", "Paul Okafor", "Brightmoor", "pokafor@brightmoor.example", None),
    ("Yuki Mori | Kestrel Foods | 555-0112 | yuki@kestrel.example", "Yuki Mori", "Kestrel Foods", "yuki@kestrel.example", "555-0112"),
    ("Please add Lena Voss to the list. She works for Arcline and her email is lv@arcline.example.", "Lena Voss", "Arcline", "lv@arcline.example", None),
    ("Call 555-0166 and ask for Tom Reyes at Maple Freight, or mail tom@maple.example.", "Tom Reyes", "Maple Freight", "tom@maple.example", "555-0166"),
    ("From: Asha Rao <asha@nimbus.example>\nI lead purchasing at Nimbus Tools.", "Asha Rao", "Nimbus Tools", "asha@nimbus.example", None),
    ("Greg Holt left Oakbar and is now with Pinecrest. New email: greg@pinecrest.example. Mobile 555-0103.", "Greg Holt", "Pinecrest", "greg@pinecrest.example", "555-0103"),
    ("This is Mina Cho at Hanul Steel. No calls please, just mina@hanul.example.", "Mina Cho", "Hanul Steel", "mina@hanul.example", None),
    ("Voicemail from Carl Jensen, Northgate Bank, number 555-0129. He gave cj@northgate.example.", "Carl Jensen", "Northgate Bank", "cj@northgate.example", "555-0129"),
    ("Send the draft to fay@lumen.example, that's Fay Turner at Lumen Press.", "Fay Turner", "Lumen Press", "fay@lumen.example", None),
    ("Name: Ivan Petrov. Employer: Redwing. Tel: 555-0175. Mail: ivan@redwing.example", "Ivan Petrov", "Redwing", "ivan@redwing.example", "555-0175"),
    ("Zoe Adams of Cobalt Films asked for a quote. Reply to zoe.adams@cobalt.example.", "Zoe Adams", "Cobalt Films", "zoe.adams@cobalt.example", None),
    ("Thanks!\n-- Sam Whitley, Harbor Legal\nT 555-0198\nE sam@harbor.example", "Sam Whitley", "Harbor Legal", "sam@harbor.example", "555-0198"),
]
_BOOKINGS = [
    ("Book a double room in Lisbon for Ana Costa, 3 nights from 12 March 2026.", "Ana Costa", "Lisbon", "2026-03-12", 3, "double"),
    ("Ben Ford arrives in Oslo on 2026-05-04 and needs a single for two nights.", "Ben Ford", "Oslo", "2026-05-04", 2, "single"),
    ("A suite for Clara Mendes please. Rome, checking in June 20, 2026, for 5 nights.", "Clara Mendes", "Rome", "2026-06-20", 5, "suite"),
    ("Guest: Dev Patel. Toronto. In: 2026-01-15. One night, single room.", "Dev Patel", "Toronto", "2026-01-15", 1, "single"),
    ("I'm Eva Lind and I'd like four nights in a double in Prague, starting 9 September 2026.", "Eva Lind", "Prague", "2026-09-09", 4, "double"),
    ("Can you get Finn Doyle a suite in Seoul? He lands on October 2, 2026 and stays 6 nights.", "Finn Doyle", "Seoul", "2026-10-02", 6, "suite"),
    ("Reservation for Gina Russo: single, Madrid, 7 nights, arrival 2026-04-28.", "Gina Russo", "Madrid", "2026-04-28", 7, "single"),
    ("On 1 December 2026 Hugo Marin checks in at our Vienna hotel. Double room, 2 nights.", "Hugo Marin", "Vienna", "2026-12-01", 2, "double"),
    ("Iris Wong wants a suite, not a double, for three nights in Sydney from 14 February 2026.", "Iris Wong", "Sydney", "2026-02-14", 3, "suite"),
    ("Ten nights in Denver for Jack Moss, single room, from August 17, 2026.", "Jack Moss", "Denver", "2026-08-17", 10, "single"),
    ("Kate Sims called. She needs a double in Dublin on 2026-07-23 for 1 night.", "Kate Sims", "Dublin", "2026-07-23", 1, "double"),
    ("Please hold a suite in Cairo under the name Luis Vega, 8 nights, check-in 5 November 2026.", "Luis Vega", "Cairo", "2026-11-05", 8, "suite"),
    ("Mara Klein, Berlin, single room, March 30, 2026, staying two nights.", "Mara Klein", "Berlin", "2026-03-30", 2, "single"),
    ("We confirm a double room in Lima for Noah Grant: 4 nights from 2026-06-08.", "Noah Grant", "Lima", "2026-06-08", 4, "double"),
    ("Olga Novak will be in Tokyo for five nights from 21 April 2026. Give her a single.", "Olga Novak", "Tokyo", "2026-04-21", 5, "single"),
]
_RECEIPTS = [
    ("Corner Mart: 2 x milk, 1 x bread. Total $7.40", "Corner Mart", {"milk": 2, "bread": 1}, 7.4),
    ("Bought 3 notebooks and 5 pens at Paper Barn for $18.25 in all.", "Paper Barn", {"notebooks": 3, "pens": 5}, 18.25),
    ("BEAN HOUSE\nlatte x2\nmuffin x3\nTOTAL 19.50", "Bean House", {"latte": 2, "muffin": 3}, 19.5),
    ("I paid $42 at Tool Depot for 1 hammer and 4 hinges.", "Tool Depot", {"hammer": 1, "hinges": 4}, 42),
    ("Green Grocer receipt. 6 apples, 2 lemons, 1 melon. Amount due: 11.80", "Green Grocer", {"apples": 6, "lemons": 2, "melon": 1}, 11.8),
    ("Picked up 12 candles at Glow Shop. It came to $30.", "Glow Shop", {"candles": 12}, 30),
    ("Pet Place sold us 2 collars and 1 leash, total $36.97.", "Pet Place", {"collars": 2, "leash": 1}, 36.97),
    ("Store: Sport Hub\n4 socks\n1 helmet\nSum: 64.00", "Sport Hub", {"socks": 4, "helmet": 1}, 64),
    ("At Luna Bakery I got two bagels and three croissants and paid 13.75.", "Luna Bakery", {"bagels": 2, "croissants": 3}, 13.75),
    ("Total $120.50 at Volt Store: 1 keyboard, 2 cables, 8 batteries.", "Volt Store", {"keyboard": 1, "cables": 2, "batteries": 8}, 120.5),
    ("Expense: 5 sandwiches from City Deli, $47.25 altogether.", "City Deli", {"sandwiches": 5}, 47.25),
    ("Bloom Yard - 10 tulips, 1 vase - total 28.90", "Bloom Yard", {"tulips": 10, "vase": 1}, 28.9),
    ("We spent $55 at Book Nook on 2 novels and 1 atlas.", "Book Nook", {"novels": 2, "atlas": 1}, 55),
    ("Home Base\n3 towels\n2 pillows\nSubtotal 60.00\nTax 4.80\nTotal 64.80", "Home Base", {"towels": 3, "pillows": 2}, 64.8),
    ("Four tacos and one soda at Casa Verde. The bill was $16.20.", "Casa Verde", {"tacos": 4, "soda": 1}, 16.2),
]
_TICKETS = [
    ("Ticket 4821: I was charged twice this month. Please refund the second charge.", 4821, "billing", True),
    ("#1093 My parcel has been stuck at the depot for a week. When will it arrive?", 1093, "shipping", False),
    ("Ticket 770: I forgot my password and cannot sign in.", 770, "login", False),
    ("Ticket 3310: The app crashes whenever I open the camera.", 3310, "bug", False),
    ("Re: ticket 5902. The package never arrived, so I want my money back.", 5902, "shipping", True),
    ("Ticket 218: Could you send me a copy of my March invoice?", 218, "billing", False),
    ("Case 6647: my account is locked after three wrong passwords.", 6647, "login", False),
    ("Ticket 9014: Export crashes with an error every time. The app is useless, refund me.", 9014, "bug", True),
    ("Ticket 1456: Please change the delivery address for my parcel.", 1456, "shipping", False),
    ("#8230 You billed me after I cancelled. I expect a refund.", 8230, "billing", True),
    ("Ticket 3175: The sign-in code never reaches my phone, so I can't log in.", 3175, "login", False),
    ("Ticket 642: The chart shows a blank screen since the last update.", 642, "bug", False),
    ("Ticket 7788: The courier lost my box. No replacement, just a refund please.", 7788, "shipping", True),
    ("Ticket 2509: I need to update the card that you charge each month.", 2509, "billing", False),
    ("Ticket 4063: The invoice is $20 too high. Please refund the difference.", 4063, "billing", True),
]


def _build_cases(schema, rows):
    return [(text, schema(**dict(zip(schema.model_fields, values, strict=True)))) for text, *values in rows]


def _build_lines(counts):
    return [Line(item=item, quantity=quantity) for item, quantity in counts.items()]


CASES = {
    Contact: _build_cases(Contact, _CONTACTS),
    Booking: _build_cases(Booking, _BOOKINGS),
    Receipt: _build_cases(Receipt, [(text, store, _build_lines(n), total) for text, store, n, total in _RECEIPTS]),
    Ticket: _build_cases(Ticket, _TICKETS),
}
