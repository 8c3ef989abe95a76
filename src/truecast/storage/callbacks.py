"""The digest that distinguishes callbacks with one name: lambdas, closures, partials and callable objects."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# Captured state can refer to a whole application, so it is described to this many attribute accesses.
_MAX_OBJECT_DEPTH = 3
_MAX_DEPTH = 24


def compute_callback_digest(callbacks: Sequence[Callable[..., Any]]) -> str | None:
    """A digest of the code and captured values of `callbacks`, or None if their names identify them all."""
    if all(map(_is_identified_by_name, callbacks)):
        return None
    return sha256(ascii(_describe_value(list(callbacks), (), 0)).encode()).hexdigest()[:16]


def _is_identified_by_name(callback: Any) -> bool:
    if isinstance(callback, FunctionType):
        has_bound_defaults = "<locals>" in callback.__qualname__ and (
            callback.__defaults__ or callback.__kwdefaults__
        )
        return not (callback.__name__ == "<lambda>" or callback.__closure__ or has_bound_defaults)
    if isinstance(callback, BuiltinFunctionType):
        return isinstance(callback.__self__, ModuleType | None)
    return isinstance(callback, type)


def _describe_value(value: Any, ancestor_ids: tuple[int, ...], object_depth: int) -> Any:
    """`value` as nested lists of scalars, without anything that differs between processes."""
    if isinstance(value, str | bytes | float | int | None):
        return value
    if isinstance(value, ModuleType):
        return value.__name__
    if callable(value) and _is_identified_by_name(value):
        return value.__qualname__
    type_name = type(value).__qualname__
    if id(value) in ancestor_ids or len(ancestor_ids) > _MAX_DEPTH or object_depth > _MAX_OBJECT_DEPTH:
        return type_name
    if (components := _get_components(value)) is None:
        if not (components := list(getattr(value, "__dict__", {}).items())):
            return re.sub(r"0x[0-9a-fA-F]+", "", repr(value))
        object_depth += 1
    described = [_describe_value(part, (*ancestor_ids, id(value)), object_depth) for part in components]
    return [type_name, *(sorted(described, key=repr) if isinstance(value, set | frozenset) else described)]


def _get_components(value: Any) -> list[Any] | None:
    """The parts of a container or a callable. None for any other object."""
    match value:
        case list() | tuple() | set() | frozenset():
            return list(value)
        case dict():
            return list(value.items())
        case partial():
            return [value.func, value.args, sorted(value.keywords.items())]
        case MethodType() | BuiltinFunctionType():
            return [value.__name__, value.__self__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case FunctionType():
            components = [value.__code__, value.__defaults__, value.__kwdefaults__]
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # The variable is not assigned yet.
                    components.append(cell.cell_contents)
            return components
    return None
