"""The `examples=` option: values, or (source, value) pairs, that the instructions show."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from truecast.core.errors import Issue, SchemaError
from truecast.core.json_value import dump_json
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema.graph import TEMPORAL_KINDS

if TYPE_CHECKING:
    from truecast.schema.codec import SchemaCodec


class Example(NamedTuple):
    source: str | None
    data: Any


def parse_examples(pipeline: ParsePipeline[Any]) -> tuple[Example, ...]:
    """The pipeline's examples as plain data. Raises SchemaError for one that violates the schema."""
    examples = []
    for index, entry in enumerate(pipeline.options.get("examples", ())):
        source, issue = None, _find_issue(pipeline, entry)
        if issue and isinstance(entry, (tuple, list)) and len(entry) == 2 and isinstance(entry[0], str):
            (source, entry), issue = entry, _find_issue(pipeline, entry[1])
        if issue:
            raise SchemaError(f"examples[{index}] is not a valid {pipeline.compiled_schema.name}: {issue}")
        examples.append(Example(source, pipeline.compiled_schema.dump_value(entry)))
    return tuple(examples)


def format_examples(examples: Iterable[Example], codec: SchemaCodec | None) -> str:
    """The lines to append to the instructions, in the shape that the model is to write."""
    lines = [""]
    for source, data in examples:
        answer = dump_json(codec.encode(data) if codec else data)
        lines += [f"Example source: {dump_json(source)}"] if source is not None else []
        lines.append(f"Example: {answer}" if source is None else f"Example answer: {answer}")
    return "\n".join(lines)


def _find_issue(pipeline: ParsePipeline[Any], value: Any) -> Issue | None:
    """User validators do not run, because they may need the context or the source of an extraction."""
    if type(value) is pipeline.schema and hasattr(value, "__dict__"):
        return None
    coercion = pipeline.compiled_schema.coerce(pipeline.compiled_schema.dump_value(value))
    if not coercion.is_valid or not coercion.is_related:
        return next(iter(coercion.issues), Issue((), "does not have the shape of the schema", "type"))
    unchecked: tuple[str | int, ...] | None = None
    for path, node, item in coercion.iter_nodes():
        if unchecked is not None and path[: len(unchecked)] == unchecked:
            continue
        if node.has_user_validator:
            unchecked = path
        elif (
            not isinstance(item, (dict, list)) and node.kind not in TEMPORAL_KINDS and not node.is_valid(item)
        ):
            return Issue(path, "violates a constraint of its field")
    return None
