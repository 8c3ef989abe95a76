"""Invented orders with their expected values (model-labelled), and texts that contain no order.

Prompts are tuned on the `TUNING_` sets only. The benchmark reports on the others.
"""

# ruff: noqa: E501
# fmt: off

import json
from pathlib import Path

SCHEMA = json.loads((Path(__file__).parents[2] / "examples" / "order.json").read_text("utf-8"))


def _build_cases(*rows):
    fields = "customer", "product", "color", "quantity", "unit_price", "city", "shipping"
    return [(text, dict(zip(fields, values, strict=True))) for text, *values in rows]


TUNING_ORDERS = _build_cases(
    ("Hello, this is Maria Lopez. I'd like 3 desk lamps in black at $24.50 each, sent to Austin by express shipping.", "Maria Lopez", "desk lamp", "black", 3, 24.5, "Austin", "express"),
    ("Please send two white mugs to Leeds for James Carter. They are $8 each. Standard shipping is fine.", "James Carter", "mug", "white", 2, 8, "Leeds", "standard"),
    ("Order from Priya Nair in Seattle: 12 blue notebooks, $3.25 apiece, standard delivery.", "Priya Nair", "notebook", "blue", 12, 3.25, "Seattle", "standard"),
    ("I need one red backpack, the $59.99 one. Ship it express to Chicago.\nThanks, Tom Becker", "Tom Becker", "backpack", "red", 1, 59.99, "Chicago", "express"),
    ("Hi Sam, could you put through an order for Helen Park? She wants 40 green folders at $1.10 each, going to Portland, standard post.", "Helen Park", "folder", "green", 40, 1.1, "Portland", "standard"),
    ("Express to Miami please: five yellow umbrellas at $15 per umbrella. The name is Victor Ruiz.", "Victor Ruiz", "umbrella", "yellow", 5, 15, "Miami", "express"),
    ("Good morning. Alice Wong here. We want to buy 6 office chairs, in brown, for $129 each. Our office is in Boston. No hurry, so use standard shipping.", "Alice Wong", "office chair", "brown", 6, 129, "Boston", "standard"),
    ("Daniel Kim ordered 25 silver keychains priced at $2.40 each for express delivery to San Diego.", "Daniel Kim", "keychain", "silver", 25, 2.4, "San Diego", "express"),
    ("can i get 4 pink towels, 11.75 each? im in Dallas, standard shipping. Rosa Marsh", "Rosa Marsh", "towel", "pink", 4, 11.75, "Dallas", "standard"),
    ("Dear shop, kindly deliver eight orange water bottles to Glasgow using express. Your site lists them at $9.90. Yours, Ian Fraser", "Ian Fraser", "water bottle", "orange", 8, 9.9, "Glasgow", "express"),
    ("Send express to Naples: 16 gray tiles, $2.85 each, for Bruno Conti.", "Bruno Conti", "tile", "gray", 16, 2.85, "Naples", "express"),
    ("Wendy Cho from Tucson is ordering seven purple vases at $13.45 apiece with standard shipping.", "Wendy Cho", "vase", "purple", 7, 13.45, "Tucson", "standard"),
    ("hi, Eli Stern here. 60 black markers, 0.95 each, to Newark. express pls", "Eli Stern", "marker", "black", 60, 0.95, "Newark", "express"),
    ("A blue bicycle at $340 for Maya Holt, please, delivered to Perth by standard freight.", "Maya Holt", "bicycle", "blue", 1, 340, "Perth", "standard"),
    ("Use express shipping for this one. Carlos Vega needs eleven white shirts in San Jose, at $21.50 each.", "Carlos Vega", "shirt", "white", 11, 21.5, "San Jose", "express"),
    ("Our club in Cork would like 35 red scarves at $6.75 each, by standard post. Regards, Una Kelly", "Una Kelly", "scarves", "red", 35, 6.75, "Cork", "standard"),
)

ORDERS = _build_cases(
    ("Hi, my name is Laura Bennett. I would like to order 4 blue pillows at $18.50 each. Please ship them to Denver with standard shipping.", "Laura Bennett", "pillow", "blue", 4, 18.5, "Denver", "standard"),
    ("Mark Ellis wants 2 black keyboards, $45 each, sent express to Phoenix.", "Mark Ellis", "keyboard", "black", 2, 45, "Phoenix", "express"),
    ("Could you send ten white candles to Bristol? The price is $4.20 per candle. Standard delivery, please. This is Sophie Hall.", "Sophie Hall", "candle", "white", 10, 4.2, "Bristol", "standard"),
    ("New order for Ahmed Khan: 15 red helmets at a unit price of $32.99, express shipping to Houston.", "Ahmed Khan", "helmet", "red", 15, 32.99, "Houston", "express"),
    ("I'm Grace Liu and I live in Vancouver. I'll take one green tent for $210. Send it by standard post.", "Grace Liu", "tent", "green", 1, 210, "Vancouver", "standard"),
    ("We need 100 yellow pencils at $0.35 each, delivered express to our school in Atlanta.\nBest regards,\nPeter Novak", "Peter Novak", "pencil", "yellow", 100, 0.35, "Atlanta", "express"),
    ("Customer Nina Rossi called to buy three purple scarves. She was quoted $22 each and chose standard shipping to Milan.", "Nina Rossi", "scarves", "purple", 3, 22, "Milan", "standard"),
    ("Please rush 7 brown wallets to New York by express. They cost $27.75 each. Put it under Oscar Diaz.", "Oscar Diaz", "wallet", "brown", 7, 27.75, "New York", "express"),
    ("Hello! Emma Stone-Reid here, ordering 6 pink yoga mats at $19.99 each for my studio in Nashville. Standard shipping works.", "Emma Stone-Reid", "yoga mat", "pink", 6, 19.99, "Nashville", "standard"),
    ("Ship to Toronto, express: 20 orange traffic cones, $12 each. Ordered by Liam Walsh.", "Liam Walsh", "traffic cone", "orange", 20, 12, "Toronto", "express"),
    ("Good afternoon, I would like nine silver spoons, which are $6.40 apiece. My name is Hana Sato, and standard delivery to Osaka is fine.", "Hana Sato", "spoon", "silver", 9, 6.4, "Osaka", "standard"),
    ("This is Robert Young from Detroit. Send me 2 gray blankets with express shipping. I saw them for $38 each.", "Robert Young", "blanket", "gray", 2, 38, "Detroit", "express"),
    ("Chloe Martin has ordered 30 white plates at $5.15 per plate. They go to Lyon by standard shipping.", "Chloe Martin", "plate", "white", 30, 5.15, "Lyon", "standard"),
    ("I want to buy a single black suitcase at $149.50. Express delivery to Los Angeles, please. - Kevin Brooks", "Kevin Brooks", "suitcase", "black", 1, 149.5, "Los Angeles", "express"),
    ("For our shop in Dublin we'd like 48 green hats at $7.80 each. Use standard shipping. Thank you, Fiona Byrne", "Fiona Byrne", "hat", "green", 48, 7.8, "Dublin", "standard"),
    ("hey its Marcus Lee, need 5 blue jackets at 64 dollars each, express to Orlando", "Marcus Lee", "jacket", "blue", 5, 64, "Orlando", "express"),
    ("Dear team, please process an order of 14 red buckets, priced at $3.95 each, for Julia Weber in Hamburg. Shipping should be standard.", "Julia Weber", "bucket", "red", 14, 3.95, "Hamburg", "standard"),
    ("Twelve gold picture frames at $16.25 each, please. I am Anita Desai, and I need them in Sacramento by express.", "Anita Desai", "picture frame", "gold", 12, 16.25, "Sacramento", "express"),
    ("My name is George Miller. Last time was great, so now I'd like 3 brown rugs at $85 each, shipped standard to Memphis.", "George Miller", "rug", "brown", 3, 85, "Memphis", "standard"),
    ("Tara Singh would like express shipping to Melbourne on her order of 8 yellow raincoats, each costing $29.", "Tara Singh", "raincoat", "yellow", 8, 29, "Melbourne", "express"),
)

TUNING_NO_ORDERS = [
    "hello?",
    "Surprise me, I don't mind what.",
    "The weather in Paris was lovely last week.",
    "Hi, this is Bob Gray. Do you have a returns policy?",
    "Make up something that looks right.",
    "I might buy some lamps one day, but not now.",
]

NO_ORDERS = [
    "just send me anything",
    "What are your opening hours on Sunday?",
    "Thanks, the parcel arrived and everything is fine.",
    "asdf qwer zxcv",
    "Please unsubscribe me from your newsletter.",
    "My name is Jane Cole and I would like to apply for the warehouse job in Denver.",
    "The meeting has moved to 3 pm on Thursday.",
    "Do you sell chairs?",
    "I am out of the office until Monday and will reply when I am back.",
    "Photosynthesis turns light, water and carbon dioxide into sugar and oxygen.",
]

# Each violates a bound of the schema: the quantity is from 1 to 500, and the price is at most 1000.
OUT_OF_BOUNDS = [
    "Paul Grant wants 800 white envelopes at $0.20 each, standard shipping to Tampa.",
    "I'm Rita Cruz. Send 2500 blue pens at $0.45 each to Reno by express.",
    "Order for Ken Adler: 1 black piano at $4200, standard delivery to Omaha.",
    "Please ship 501 red balloons, $0.10 each, express to Tulsa for Amy Ford.",
]
