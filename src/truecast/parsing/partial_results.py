"""The usable part of a truncated reply: the data that closed, and the list to continue."""

from typing import TYPE_CHECKING, Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonValue, Path, get_at_path
from truecast.core.results import Repair
from truecast.parsing.draft import Draft, find_last_list
from truecast.syntax.candidates import Candidate

if TYPE_CHECKING:
    from truecast.schema.codec import SchemaCodec


def create_partial_draft(
    candidate: Candidate,
    error: ReplyError,
    repairs: list[Repair],
    compiled_schema: CompiledSchema[Any],
    codec: SchemaCodec | None,
) -> Draft:
    """If `error` has an issue, its path is the list whose count guard failed."""
    miscounted_path = error.issues[0].path if error.issues else None
    open_list: Path | None
    if miscounted_path is not None:
        tree, open_list = candidate.tree, miscounted_path
    else:
        tree, reply_path = _truncate_tree(
            candidate.tree,
            (candidate.truncation_path or ()) if candidate.error else _get_last_item_path(candidate.tree),
        )
        open_list = codec.get_user_path(reply_path, tree) if codec and reply_path is not None else reply_path
    counts = codec.get_declared_counts(tree) if codec else {}
    data = compiled_schema.coerce(codec.decode(tree, is_complete=False) if codec else tree).data
    if open_list is not None and not isinstance(get_at_path(data, open_list), list):
        open_list = find_last_list(data)  # Coercion renamed a key or removed a wrapper.
    if miscounted_path is not None and len(get_at_path(data, miscounted_path) or ()) >= counts.get(
        miscounted_path, 0
    ):
        open_list = None  # More items cannot correct the count.
    reported_list = find_last_list(data) if open_list is None else open_list
    items = () if reported_list is None else get_at_path(data, reported_list)
    error = ReplyError("truncated", error.message, error.issues, items=items, place=error.place)
    return Draft(data, repairs, error, open_list, counts)


def _get_last_item_path(tree: JsonValue) -> Path:
    """Return the last item of the last list: the truncation point of a reply that looks complete."""
    path = find_last_list(tree)
    return () if path is None else (*path, max(len(get_at_path(tree, path)) - 1, 0))


def _truncate_tree(tree: JsonValue, truncation_path: Path) -> tuple[JsonValue, Path | None]:
    """Return `tree` up to `truncation_path`, and the path of the outermost list that is open there."""
    if not truncation_path or not isinstance(tree, (dict, list)):
        return tree, None
    step = truncation_path[0]
    if isinstance(tree, list):
        return tree[: int(step)], ()
    kept: dict[str, JsonValue] = {}
    for key, value in tree.items():
        if key == step:
            kept[key], path = _truncate_tree(value, truncation_path[1:])
            return kept, None if path is None else (key, *path)
        kept[key] = value
    return kept, None
