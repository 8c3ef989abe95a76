"""Check each dropped unit, multiplier and currency against the context of its field.

Scalar coercion sees only the field's own name and description. A unit or currency can also be declared by an
enclosing object, a map key, a sibling such as `unit` or `currency`, or another amount in the same value.
"""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from truecast.coercion.result import CoercionResult
from truecast.coercion.scalars import is_null_word
from truecast.core.json_value import JsonValue, NumberLiteral, Path, get_at_path
from truecast.localization import ConversionError
from truecast.localization.currencies import get_currency_codes
from truecast.localization.field_hints import FieldHint, parse_field_hint, remove_examples, split_identifier
from truecast.localization.money import parse_money_field
from truecast.localization.numbers import parse_quantity
from truecast.localization.quantities import Quantity, check_quantity, check_unscaled
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode, get_json_kind

type CurrencyCodes = frozenset[str]

_DELETE_DIGITS = str.maketrans("", "", "0123456789.,")


class _Scope(NamedTuple):
    """What a container and its ancestors declare about the numbers inside it."""

    node: SchemaNode
    # Map keys, and the names and descriptions of the containers, innermost first.
    hints: tuple[str, ...]
    # The values of fields such as `unit` and `scale`.
    unit_values: tuple[str, ...]
    # The fields such as `currency` of the nearest object that has any.
    currency_fields: dict[str, str]


def check_currencies(root: SchemaNode, result: CoercionResult, locale: str | None) -> None:
    """Add an issue to `result` for each `number` repair that its context contradicts."""
    checker = _ContextChecker(root, result, locale)
    wrapped_paths = {(*path, 0) for path, kind, _ in result.repair_records if kind == "one_item"}
    for path, kind, text in result.repair_records:
        if kind != "number" or not text or not path:
            continue
        try:
            if path in wrapped_paths and re.search(r"\d\s+\d", text):
                raise ConversionError("the spaces may separate list items or digit groups; write a list")
            checker.check_number(path, text)
        except ConversionError as error:
            result.add_issue(path, str(error))


def has_money_context(schema: JsonValue) -> bool:
    """Return whether the JSON Schema `schema` may declare a currency or a scale for a `Money` field."""
    if not isinstance(schema, dict):
        return isinstance(schema, list) and any(map(has_money_context, schema))
    keys = list(schema["properties"]) if isinstance(schema.get("properties"), dict) else []
    texts = (*keys, schema.get("title"), schema.get("description"))
    hints = (parse_field_hint(text) for text in texts if isinstance(text, str))
    return (
        isinstance(schema.get("additionalProperties"), dict)
        or "currency" in map(_classify_key, keys)
        or any(hint.currencies or hint.get_unit_names("scale") for hint in hints)
        or any(map(has_money_context, schema.values()))
    )


def resolve_money_fields(root: SchemaNode, result: CoercionResult, locale: str | None) -> None:
    """Apply the currency that a description, an alias or a sibling declares to each `Money` value.

    The validator of `Money` cannot see these, so the text in `result.data` is replaced with the serialized
    format, which states the currency. `result` must have no issues: only then is `result.data` a copy.
    """
    checker = _ContextChecker(root, result, locale)
    for path, node, value in list(result.iter_nodes()):
        if path and extensions.MONEY in node.json_schema and get_json_kind(value) in ("string", "number"):
            try:
                get_at_path(result.data, path[:-1])[path[-1]] = checker.resolve_money(path, node, value)
            except ConversionError as error:
                result.add_issue(path, str(error), "ambiguous" if error.ambiguous else "type")


class _ContextChecker:
    def __init__(self, root: SchemaNode, result: CoercionResult, locale: str | None) -> None:
        result.root_node = self._root = root
        self._result = result
        self._locale = locale
        # The currencies that are consistent with every amount so far that has no declared currency.
        self._common_codes: CurrencyCodes | None = None
        self._scopes: dict[Path, _Scope] = {}
        # By hint and text without digits. Only the affixes of a quantity are used.
        self._quantities: dict[tuple[str, str], Quantity] = {}

    def check_number(self, path: Path, text: str) -> None:
        scope = self._get_scope(path[:-1])
        hint = self._get_child_node(scope, path).hint
        field = parse_field_hint(hint)
        if (key := (hint, text.translate(_DELETE_DIGITS))) not in self._quantities:
            self._quantities[key] = parse_quantity(text, field, self._locale)
        if not (quantity := self._quantities[key]).has_affix:
            return
        enclosing_hints = [parse_field_hint(text) for text in _get_enclosing_hints(scope, path[-1])]
        # A field that declares its own unit or currency overrides what encloses it, except for a scale.
        is_declared = bool(field.currencies if quantity.codes else quantity.unit and field.declared_units)
        for enclosing_hint in enclosing_hints:
            if not is_declared or enclosing_hint.get_unit_names("scale"):
                check_unscaled(enclosing_hint)
        for unit_value in scope.unit_values:
            self._check_unit_field(quantity, field, unit_value)
        if quantity.codes and not field.currencies:
            self._check_currency(quantity.codes, _find_currency(scope, path, enclosing_hints))

    def resolve_money(self, path: Path, node: SchemaNode, value: JsonValue) -> JsonValue:
        """Return the serialized amount, or `value` if the context declares no currency and no scale."""
        settings, scope = node.json_schema[extensions.MONEY], self._get_scope(path[:-1])
        texts = node.hint, *_get_enclosing_hints(scope, path[-1])
        field, *enclosing_hints = (parse_field_hint(remove_examples(text)) for text in texts)
        codes = (
            get_currency_codes(settings.get("currency") or "")
            or field.currencies
            or _find_currency(scope, path, [hint for hint in enclosing_hints if hint.currencies])
        )
        units = field.declared_units.union(*(hint.declared_units for hint in enclosing_hints))
        field = field._replace(currencies=codes, declared_units=units)
        if codes is None and not field.get_unit_names("scale"):
            return value
        amount, currency = parse_money_field(
            Decimal(value.text) if isinstance(value, NumberLiteral) else value,
            field,
            settings.get("locale") or self._locale,
        )
        return {"amount": f"{amount:f}", "currency": currency}

    def _check_currency(self, codes: CurrencyCodes, declared_codes: CurrencyCodes | None) -> None:
        if declared_codes is None:
            if not (common_codes := codes & (self._common_codes or codes)):
                raise ConversionError("its currency differs from that of an earlier amount in the reply")
            self._common_codes = common_codes
        elif not codes & declared_codes:
            expected = " or ".join(sorted(declared_codes)) or "the declared currency"
            raise ConversionError(f"expected an amount in {expected}, found another currency")

    def _check_unit_field(self, quantity: Quantity, field: FieldHint, unit_value: str) -> None:
        unit_hint = parse_field_hint(f"({unit_value})")
        if unit_hint.get_unit_names("scale") or re.fullmatch(r"\D?'?[\d,.]*0s?", unit_value):
            raise ConversionError("a sibling field declares a scale; write only the number, in that scale")
        if quantity.codes and unit_hint.currencies:
            self._check_currency(quantity.codes, unit_hint.currencies)
        # The unit field of an order line describes its quantity, not its price or its weight.
        elif quantity.unit and unit_hint.declared_units and not field.declared_units:
            check_quantity(quantity, unit_hint._replace(nouns=field.nouns | unit_hint.nouns))

    def _get_child_node(self, scope: _Scope, path: Path) -> SchemaNode:
        node = scope.node.get_child(path[-1])
        return (self._result.get_node(path) or node) if node.kind == "union" else node

    def _get_scope(self, path: Path) -> _Scope:
        if path not in self._scopes:
            self._scopes[path] = self._build_scope(path)
        return self._scopes[path]

    def _build_scope(self, path: Path) -> _Scope:
        if path:
            parent = self._get_scope(path[:-1])
            node, hints = self._get_child_node(parent, path), _get_enclosing_hints(parent, path[-1])
            unit_values, inherited_fields = parent.unit_values, parent.currency_fields
        else:
            node, hints, unit_values, inherited_fields = self._result.get_node(()) or self._root, (), (), {}
        members = get_at_path(self._result.data, path, None)
        currency_fields = {}
        for key, value in (_get_defaults(node) | members).items() if isinstance(members, dict) else ():
            if not (key_kind := _classify_key(key)) or is_null_word(value):
                continue
            if key_kind == "currency" and isinstance(value, str):
                currency_fields[key] = value.strip()
            # A number is a scale in `multiplier`, but a count in `units`.
            elif isinstance(value, str) or (key_kind == "scale" and get_json_kind(value) == "number"):
                unit_values += (value.text if isinstance(value, NumberLiteral) else str(value),)
        hints = (node.hint, *hints) if node.hint else hints
        return _Scope(node, hints, unit_values, currency_fields or inherited_fields)


def _get_enclosing_hints(scope: _Scope, step: str | int) -> tuple[str, ...]:
    is_map_key = isinstance(step, str) and step not in scope.node.fields
    return (str(step), *scope.hints) if is_map_key else scope.hints


def _find_currency(scope: _Scope, path: Path, enclosing_hints: list[FieldHint]) -> CurrencyCodes | None:
    """Return the declared currency: None if there is none, and empty if it is not understood."""
    if not (fields := scope.currency_fields):
        return next((hint.currencies for hint in enclosing_hints if hint.currencies is not None), None)
    if len(fields) > 1:  # `price_currency` takes precedence for `price`.
        words = {word for step in path if isinstance(step, str) for word in split_identifier(step)}
        fields = {key: text for key, text in fields.items() if words & set(split_identifier(key))} or fields
    return frozenset().union(
        *(
            get_currency_codes(text) or parse_field_hint(f"({text})").currencies or ()
            for text in fields.values()
        )
    )


@lru_cache(maxsize=1024)
def _get_defaults(node: SchemaNode) -> dict[str, JsonValue]:
    return {key: schema["default"] for key, schema in node.properties.items() if "default" in schema}


@lru_cache(maxsize=1024)
def _classify_key(key: str) -> Literal["currency", "unit", "scale"] | None:
    """Return what the field called `key` declares about its siblings."""
    words = " ".join(split_identifier(key)).lower()
    if re.search(r"currency|ccy|\bcurr?\b|통화|화폐", words):
        return "currency"
    if re.search(r"\b(?:scale|multiplier|denomination)$", words):
        return "scale"
    return "unit" if re.search(r"(?:\b(?:units?|uom|unit of measure)|단위)$", words) else None
