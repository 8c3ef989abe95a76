"""Invented lists of thirty items, each with its schema and its expected value (model-labelled).

Prompts are tuned on `TUNING_LISTS` only.
"""

# ruff: noqa: E501

from pydantic import BaseModel


class Line(BaseModel):
    item: str
    quantity: int


class Stock(BaseModel):
    lines: list[Line]


class Party(BaseModel):
    guests: list[str]


def _build_stock_case(heading, line, items):
    lines = [{"item": item, "quantity": 2 + n * 37 % 89} for n, item in enumerate(items.split())]
    return Stock, "\n".join([heading, *(line.format(**entry) for entry in lines)]), {"lines": lines}


def _build_party_case(heading, separator, names):
    return Party, heading + separator.join(names.split()), {"guests": names.split()}


TUNING_LISTS = [
    _build_stock_case(
        "Pantry count:",
        "{item}: {quantity}",
        """rice flour sugar salt pepper oats honey vinegar lentils pasta cocoa yeast raisins almonds tea coffee
        mustard ketchup tuna olives capers ginger cumin paprika barley quinoa syrup jam crackers walnuts""",
    ),
    _build_party_case(
        "Coming on Friday: ",
        ", ",
        """Maya Tom Ines Raj Olga Ben Yuki Carl Zoe Hugo Nina Sam Lena Omar Fay Ivan Tara Paul Gina Eli Rosa Ken
        Una Dev Cleo Max Asha Finn Wendy Leo""",
    ),
]

LISTS = [
    _build_stock_case(
        "Stock in the tool shed:",
        "- {quantity} {item}",
        """hammers wrenches pliers chisels clamps drills saws files rulers levels brushes rollers ladders buckets
        gloves goggles hinges bolts washers nails screws hooks chains ropes shovels rakes hoses funnels trowels
        mallets""",
    ),
    _build_stock_case(
        "Please deliver to the market stall:",
        "{item} x {quantity}",
        """apples pears plums cherries lemons limes oranges melons grapes figs dates mangoes peaches apricots
        carrots onions leeks turnips radishes beets cabbages peppers tomatoes cucumbers pumpkins potatoes yams
        avocados bananas kiwis""",
    ),
    _build_party_case(
        "Guests for the wedding:\n",
        "\n",
        """Nora Felix Priya Jonas Amara Victor Elena Mateo Hana Oscar Freya Kofi Lucia Anton Mei Rafael Ingrid Tariq
        Sofia Liam Noor Emil Bianca Henry Aiko Marcus Greta Diego Esther Colin""",
    ),
]
