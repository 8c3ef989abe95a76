"""Each provider's published rules, checked on a finished schema. It shares no code with the dialects."""

STRUCTURAL_KEYWORDS = {
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "anyOf",
    "$ref",
    "$defs",
}
KEYWORDS = {
    "openai": STRUCTURAL_KEYWORDS,
    "anthropic": STRUCTURAL_KEYWORDS,
    "gemini": STRUCTURAL_KEYWORDS | {"prefixItems", "minItems", "maxItems", "propertyOrdering"},
    "grammar": STRUCTURAL_KEYWORDS,
}


def iter_children(node):
    yield from node.get("properties", {}).values()
    yield from node.get("anyOf", [])
    yield from node.get("prefixItems", [])
    yield from (node[key] for key in ("items", "additionalProperties") if isinstance(node.get(key), dict))


def iter_schemas(node):
    yield node
    for child in (*iter_children(node), *node.get("$defs", {}).values()):
        yield from iter_schemas(child)


def measure_nesting(node, root, ancestors=()):
    """Return the object nesting depth, and whether a definition is recursive."""
    if "$ref" in node:
        name = node["$ref"].removeprefix("#/$defs/")
        return (
            (0, True) if name in ancestors else measure_nesting(root["$defs"][name], root, (*ancestors, name))
        )
    child_results = [measure_nesting(child, root, ancestors) for child in iter_children(node)]
    depth = (node.get("type") == "object") + max((depth for depth, _ in child_results), default=0)
    return depth, any(is_cyclic for _, is_cyclic in child_results)


def assert_conforms(schema, dialect):
    nodes = list(iter_schemas(schema))
    objects = [node for node in nodes if node.get("type") == "object"]
    fields = [field for node in objects for field in node.get("properties", {}).values()]
    optional_count = len(fields) - sum(len(node.get("required", ())) for node in objects)
    depth, is_cyclic = measure_nesting(schema, schema)

    assert schema["type"] == "object" and "anyOf" not in schema
    for node in nodes:
        assert node.keys() - {"description"} <= KEYWORDS[dialect]
        assert "$ref" not in node or len(node) == 1
        assert "anyOf" not in node or node.keys() <= {"anyOf", "description"}
        assert "$defs" not in node or node is schema
        assert all(type(value) in (str, int, float) for value in node.get("enum", ()))
        assert "maxItems" not in node or node["minItems"] == node["maxItems"] == len(node["prefixItems"])
    for node in objects:
        assert node.get("required", []) == [
            key for key in node.get("properties", ()) if key in node["required"]
        ]
    if dialect in ("openai", "anthropic"):
        assert all(node["additionalProperties"] is False for node in objects)
        assert all(node.keys() & {"type", "anyOf", "$ref"} for node in nodes)
        assert all("items" in node for node in nodes if node.get("type") == "array")
    if dialect in ("openai", "grammar"):
        assert optional_count == 0
    if dialect in ("anthropic", "gemini"):
        assert not is_cyclic
    if dialect == "openai":
        assert depth <= 10 and len(fields) <= 5000
        assert sum(len(node.get("enum", ())) for node in nodes) <= 1000
    if dialect == "anthropic":
        assert optional_count <= 24 and sum("anyOf" in field for field in fields) <= 16
    if dialect == "gemini":
        assert all(
            node["propertyOrdering"] == list(node["properties"]) for node in objects if node.get("properties")
        )
