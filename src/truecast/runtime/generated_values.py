"""Keeping generated values, such as a default UUID or timestamp, as they were first stored.

Validation generates them again. A value counts as generated if a `default_factory` produced it, or if two
validations of the same JSON disagree on it. Any other difference is the effect of a changed validator.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any, NamedTuple

from pydantic import BaseModel, PydanticUserError, RootModel, TypeAdapter, ValidationError

from truecast.core.json_value import Path, get_at_path
from truecast.core.results import Result


def find_differences(old: Any, new: Any, path: Path = ()) -> Iterator[Path]:
    """The paths at which two JSON values differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from find_differences(old.get(key, ...), new.get(key, ...), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from find_differences(*pair, (*path, index))
    elif type(old) is not type(new) or repr(old) != repr(new):
        yield path


def is_same_data(old: Any, new: Any) -> bool:
    """Equality of JSON values that distinguishes `1`, `1.0` and `true`."""
    return repr(old) == repr(new) or next(find_differences(old, new), None) is None


def restore_generated_values[T](
    result: Result[T], stored_data: Any, validate_again: Callable[[], Result[T]]
) -> Result[T]:
    """`result` with its generated values replaced, in place, by those of `stored_data`."""
    first_data, accepted = result.data, json.loads(result.accepted or "null", parse_int=str)
    for path in find_differences(stored_data, first_data):
        if _is_factory_default(result.value, accepted, path):
            result = replace(
                result, value=_set_value(result.value, path, get_at_path(stored_data, path, ...))
            )
    # Validators may have side effects, so they run again only if a difference is still unexplained.
    if (paths := set(find_differences(stored_data, result.data))) and (second := validate_again()).ok:
        for path in paths.intersection(find_differences(first_data, second.data)):
            result = replace(
                result, value=_set_value(result.value, path, get_at_path(stored_data, path, ...))
            )
    return result


class _Member(NamedTuple):
    # The attribute name, key or index in the typed value.
    name: Any
    value: Any
    has_factory: bool = False


def _get_member(value: Any, step: str | int) -> _Member | None:
    """The member of a typed `value` that is serialized under the key or index `step`."""
    if isinstance(value, BaseModel) or is_dataclass(value):
        if (model_fields := getattr(type(value), "__pydantic_fields__", None)) is not None:
            members = {
                field.serialization_alias or name: (name, field.default_factory is not None)
                for name, field in model_fields.items()
            }
        else:
            members = {
                field.name: (field.name, field.default_factory is not MISSING) for field in fields(value)
            }
        name, has_factory = members.get(step, (None, False))
        return _Member(name, getattr(value, name), has_factory) if name else None
    if isinstance(value, dict):
        key = step if step in value else next((key for key in value if str(key) == step), None)
        return None if key is None else _Member(key, value[key])
    if isinstance(value, (list, tuple)) and isinstance(step, int) and step < len(value):
        return _Member(step, value[step])
    return None


def _is_factory_default(value: Any, accepted: Any, path: Path) -> bool:
    """Whether `path` is at or below a field that the JSON `accepted` omits and a factory filled."""
    for step in path:
        while isinstance(value, RootModel):
            value = value.root
        if (member := _get_member(value, step)) is None:
            return False
        accepted = get_at_path(accepted, (step,), ...)
        is_set = (
            member.name in value.model_fields_set if isinstance(value, BaseModel) else accepted is not ...
        )
        if member.has_factory and not is_set:
            return True
        value = member.value
    return False


def _set_value(value: Any, path: Path, data: Any) -> Any:
    """`value` with the JSON `data` at `path`, converted to the type of what it replaces."""
    if isinstance(value, RootModel):
        object.__setattr__(value, "root", _set_value(value.root, path, data))
    elif not path:
        with suppress(ValidationError, PydanticUserError):
            return value if data is ... else TypeAdapter(type(value)).validate_json(json.dumps(data))
    elif member := _get_member(value, path[0]):
        child = _set_value(member.value, path[1:], data)
        if isinstance(value, tuple):
            items = (*value[: member.name], child, *value[member.name + 1 :])
            return getattr(value, "_make", tuple)(items)
        if isinstance(value, (dict, list)):
            value[member.name] = child
        else:
            object.__setattr__(value, member.name, child)  # Bypasses `frozen` and assignment validators.
    return value
