import pytest

from truecast.schema.keywords import get_branches, normalize_key, resolve_schema


@pytest.mark.parametrize("reference", ["#/$defs/a~1b%20c", "#name", "urn:root#/$defs/a~1b%20c"])
def test_local_reference_is_resolved_and_siblings_take_precedence(reference):
    root = {"$id": "urn:root", "$defs": {"a/b c": {"$anchor": "name", "type": "string", "title": "inner"}}}
    node = resolve_schema({"$ref": reference, "title": "outer"}, root)
    assert (node["type"], node["title"], "$ref" in node) == ("string", "outer", False)


def test_remote_reference_is_kept_and_reference_cycle_terminates():
    assert resolve_schema({"$ref": "other.json"}, {}) == {"$ref": "other.json"}
    assert resolve_schema(loop := {"$ref": "#"}, loop) == {}
    assert get_branches(loop := {"anyOf": [{"$ref": "#"}, {"type": "null"}]}, loop) == [{"type": "null"}]


def test_all_of_intersects_constraints():
    first = {"type": ["number", "null"], "minimum": 1, "enum": [1, 2, 3], "required": ["a"]}
    second = {"type": "integer", "minimum": 2, "enum": [2, 3, 4], "required": ["b"]}
    merged = {"type": "integer", "minimum": 2, "enum": [2, 3], "required": ["a", "b"]}
    assert resolve_schema({"allOf": [first, second]}, {}) == merged


def test_branches_are_flattened_and_include_sibling_keywords():
    node = {"title": "t", "anyOf": [{"type": ["string", "null"]}, False, {"oneOf": [{"type": "integer"}]}]}
    assert get_branches(node, node) == [
        {"title": "t", "type": kind} for kind in ("string", "null", "integer")
    ]


def test_normalize_key_ignores_case_separators_and_unicode_form():
    assert normalize_key("Order_ID") == normalize_key("order-id") == normalize_key("ｏrder Id") == "orderid"
    assert normalize_key("\u1112\u1161\u11ab 글") == "한글"
