"""Field types and markers for business data. They are ordinary `Annotated` metadata."""

from truecast.fields.dates import DatePhrase, RelativeDate
from truecast.fields.markers import CountOf, EndMarker, Grounded, Inferred, NoSensitive
from truecast.fields.money import Money, MoneyIn
from truecast.fields.versions import Formerly, Upgrade

__all__ = [
    "CountOf",
    "DatePhrase",
    "EndMarker",
    "Formerly",
    "Grounded",
    "Inferred",
    "Money",
    "MoneyIn",
    "NoSensitive",
    "RelativeDate",
    "Upgrade",
]
