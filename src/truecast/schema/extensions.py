"""Keywords for what a Python type declares and JSON Schema cannot express. None is sent to a model."""

# On a string: it is a Decimal.
DECIMAL = "x-truecast-decimal"
# A user validator reads this value before Pydantic validates it.
RAW = "x-truecast-raw"
# On a field: the other keys that the validator accepts for it; its Python name; its former keys.
ALIASES = "x-truecast-aliases"
NAME = "x-truecast-name"
FORMERLY = "x-truecast-formerly"
# On a field with a default factory: whether the factory's result is `empty` or `other`.
DEFAULT_FACTORY = "x-truecast-default-factory"
# On a class that discards unknown keys: `ignore` if the user configured that, else `default`.
DISCARDS = "x-truecast-discards"
# On an object: the names of its upgrade functions, oldest first.
UPGRADES = "x-truecast-upgrades"
# On a map: the schema of its keys.
KEYS = "x-truecast-keys"
# The value and its descendants must appear in the source.
GROUNDED = "x-truecast-grounded"
# The value and its descendants must not contain a card or registration number.
NO_SENSITIVE = "x-truecast-no-sensitive"
# On a string: it is `Money`, with these settings.
MONEY = "x-truecast-money"
# On a string: it is a relative date, with these settings.
RELATIVE_DATE = "x-truecast-relative-date"
# The format that the model is asked to write, in addition to the user's description.
REQUEST = "x-truecast-request"
# On an integer: the name of the list that it counts.
COUNT_OF = "x-truecast-count-of"
# On a boolean: it is the end marker.
END = "x-truecast-end"
# It, and all below it, is derived or composed by the model, and needs no support in the source.
INFERRED = "x-truecast-inferred"

# Not a keyword: the key of an object that names its class in a union. The validator never receives it.
TAG_KEY = "__type"
