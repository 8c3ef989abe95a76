"""Coerces a value along the schema graph, and records each repair and each issue.

Invariants: the input is never mutated; a value that cannot be coerced stays as written, with an issue at its
path; coercion is idempotent. The cost is linear in the size of the value, times the number of branches of
each union that has no discriminator.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

from truecast.coercion import keys, scalars, unions, unknown_keys, wrappers
from truecast.coercion.map_keys import get_canonical_map_key
from truecast.coercion.passthrough import pass_through
from truecast.coercion.result import CoercionResult
from truecast.core.errors import MAX_ISSUES, MISSING_MESSAGE, IssueCode, ReplyError
from truecast.core.json_value import DecimalLiteral, JsonValue, NumberLiteral, Path, dump_json
from truecast.core.results import RepairKind, to_json_data
from truecast.core.validation_context import ValidationContext
from truecast.localization import ConversionError
from truecast.schema import extensions
from truecast.schema.discriminators import is_recursive_untagged_union
from truecast.schema.graph import SchemaNode
from truecast.schema.unions import find_nearest, measure_issues
from truecast.syntax import parse_json_value
from truecast.syntax.builder import is_json_equal


@dataclass(slots=True)
class Coercer:
    """Coerces one value."""

    validation_context: ValidationContext
    upgrades: Mapping[str, Callable[..., Any]]
    # Whether to pin the branch of every union of classes, and not only where Pydantic needs it.
    pins_all_classes: bool = False
    # Memoized, so that nested unions try each value once. An entry holds its value, so its id is not reused.
    _trials: dict[tuple[int, int, int], tuple[CoercionResult, JsonValue]] = field(default_factory=dict)

    def coerce(self, node: SchemaNode, value: JsonValue) -> CoercionResult:
        result = self.try_coerce(node, value, ())
        if any(kind == "number" and detail for _, kind, detail in result.repair_records):
            from truecast.coercion.currency_check import check_currencies

            check_currencies(node, result, self.validation_context.locale)
        return result

    def try_coerce(self, node: SchemaNode, value: JsonValue, path: Path) -> CoercionResult:
        """Coerce `value` into a separate result, which takes effect only through `merge_trial`."""
        key = id(node), id(value), len(path)
        if key not in self._trials:
            result = CoercionResult()
            result.data = self._coerce_value(node, value, path, result)
            self._trials[key] = result, value
        return self._trials[key][0]

    def _coerce_value(
        self, node: SchemaNode, value: JsonValue, path: Path, result: CoercionResult
    ) -> JsonValue:
        if type(value) in node.passthrough_types or len(result.issue_records) >= MAX_ISSUES:
            return value
        if node.kind == "union":
            if unions.is_null_placeholder(node, value):
                result.add_repair(path, "null_word")
                return None
            if node.class_options and (named := self._try_named_branch(node, value, path)):
                return result.merge_trial(named, path)
            if len(options := unions.list_candidate_branches(node, value)) != 1:
                return self._coerce_union(node, options, value, path, result)
            node = options[0]
        if node.has_user_validator or node.kind == "any":
            return pass_through(node, value, path, result, is_validator_input=node.has_user_validator)
        if node.kind == "object" and isinstance(value, dict):
            if (alternative := self._try_upgrade_or_unwrap(node, value, path)) is not None:
                return result.merge_trial(alternative, path)
            return self._coerce_members(node, value, path, result)
        if node.kind == "array" and isinstance(value, list):
            items = []
            for index, item in enumerate(value):
                child = node.prefix_items[index] if index < len(node.prefix_items) else node.item
                is_exact = type(item) in child.passthrough_types
                items.append(item if is_exact else self._coerce_value(child, item, (*path, index), result))
            return items
        # Without `type`, object and array keywords do not constrain values of other types.
        if node.kind in ("object", "array") and "type" not in node.json_schema and path:
            return pass_through(node, value, path, result, is_validator_input=False)
        involves_container = node.kind in ("object", "array") or isinstance(value, (dict, list))
        if involves_container and (renested := self._try_renest(node, value, path)):
            return result.merge_trial(renested, path)
        return self._coerce_scalar(node, value, path, result)

    def _coerce_scalar(
        self, node: SchemaNode, value: JsonValue, path: Path, result: CoercionResult
    ) -> JsonValue:
        try:
            value, repair, detail = scalars.coerce_scalar(node, value, self.validation_context)
        except ConversionError as error:
            code: IssueCode = "choice" if node.kind == "choice" else "type"
            result.add_issue(path, str(error), "ambiguous" if error.ambiguous else code)
        else:
            if repair:
                result.add_repair(path, cast(RepairKind, repair), detail)
        return value

    def _coerce_members(
        self, node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult
    ) -> JsonValue:
        fields, coerced = node.fields, {}
        if extensions.KEYS in node.json_schema:
            members = self._coerce_map_keys(node, members, path, result)
        elif fields and not members.keys() <= node.properties.keys():
            members = keys.normalize_member_keys(node, members, path, result)
        for key, value in members.items():
            if (child := fields.get(key)) is not None and type(value) in child.passthrough_types:
                coerced[key] = value
            elif child is not None and value is None and keys.is_null_equivalent_to_absent(node, key):
                result.add_repair((*path, key), "null_as_absent")
            elif child is not None or node.keeps_unknown_key(key):
                coerced[key] = self._coerce_value(child or node.get_child(key), value, (*path, key), result)
            elif not unknown_keys.resolve_unknown_key(
                node, members, (*path, key), result, self.validation_context.locale
            ):
                coerced[key] = value
        for key in node.find_absent_keys(node.required, coerced):
            if key != extensions.TAG_KEY:
                result.add_issue((*path, key), MISSING_MESSAGE, "missing")
        return coerced

    def _coerce_map_keys(
        self, node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult
    ) -> JsonValue:
        """Coerce map keys. In a `dict[int, str]`, `1` and `01` collide, and Pydantic would keep the last."""
        spellings: dict[object, tuple[str, str]] = {}
        for key in members:
            trial = self.try_coerce(node.key, key, (*path, key))
            name = trial.data if isinstance(trial.data, str) else dump_json(trial.data).strip('"')
            if trial.issue_records:
                result.merge_trial(trial, (*path, key))
            elif name != key:
                result.add_repair((*path, name), "key", key)
            _, first = spellings.setdefault(
                name if trial.issue_records else get_canonical_map_key(node.key, name), (name, key)
            )
            if not is_json_equal(members[first], members[key]):
                result.add_conflict((*path, name), first, key)
        return {name: members[key] for name, key in spellings.values()}

    def _try_upgrade_or_unwrap(
        self, node: SchemaNode, members: dict[str, JsonValue], path: Path
    ) -> CoercionResult | None:
        """Coerce an object that has an older schema version or that wraps the expected object."""
        if extensions.UPGRADES in node.json_schema:
            direct = CoercionResult()
            direct.data = self._coerce_members(node, members, path, direct)
            if direct.issue_records or direct.dropped_key_count:
                return (
                    self._try_upgrade(node, members, path) or self._try_unwrap(node, members, path) or direct
                )
            return direct
        if not node.fields or (len(members) != 1 and members.keys() <= node.fields.keys()):
            return None
        is_valid = not node.find_absent_keys(node.required, members) and all(
            map(node.keeps_unknown_key, members)
        )
        if is_valid and (path or wrappers.find_envelope_key(node, members) is None):
            return None
        return self._try_unwrap(node, members, path)

    def _try_upgrade(
        self, node: SchemaNode, members: dict[str, JsonValue], path: Path
    ) -> CoercionResult | None:
        """Apply the fewest upgrade functions that leave no issue and no unknown key."""
        names = [name for name in node.json_schema[extensions.UPGRADES] if name in self.upgrades]
        for first in reversed(range(len(names))):
            try:
                data = json.loads(dump_json(members), parse_float=scalars.parse_lossless_float)
                for name in names[first:]:
                    data = self.upgrades[name](data)
            except LookupError, ValueError, TypeError, AttributeError:
                continue  # `members` is not of the version that this function upgrades.
            trial = CoercionResult(repair_records=[(path, "upgrade", name) for name in names[first:]])
            if isinstance(data := to_json_data(data), dict):
                trial.data = self._coerce_members(node, data, path, trial)
                if not trial.issue_records and not trial.dropped_key_count:
                    return trial
        return None

    def _try_unwrap(
        self, node: SchemaNode, members: dict[str, JsonValue], path: Path
    ) -> CoercionResult | None:
        key = wrappers.find_wrapper_key(node, members, path)
        if key is None or members[key] == {}:
            return None
        if node.kind == "array" and unions.find_named_branch(node.item, members):
            return None  # The wrapper names the class of a single item.
        return _accept_if_related(node, self.try_coerce(node, members[key], path), path, "wrapper", key)

    def _try_renest(self, node: SchemaNode, value: JsonValue, path: Path) -> CoercionResult | None:
        """Coerce a value that has one level of nesting too many or too few."""
        if isinstance(value, str) and wrappers.is_container_like(value):
            try:
                return _prepend_repair(
                    self.try_coerce(node, parse_json_value(value), path), path, "double_encoded"
                )
            except ReplyError as error:
                if error.kind != "no_value":
                    return (
                        None
                        if error.kind == "invalid"
                        else CoercionResult(value, error=error.with_traceback(None))
                    )
        if isinstance(value, list):
            if key := wrappers.find_only_list_field(node, value):
                return _prepend_repair(self.try_coerce(node, {key: value}, path), path, "bare_list")
            is_single_item = len(value) == 1 and keys.has_data(value[0])
            return (
                _accept_if_related(node, self.try_coerce(node, value[0], path), path, "list_of_one")
                if is_single_item
                else None
            )
        if isinstance(value, dict) and (unwrapped := self._try_unwrap(node, value, path)):
            return unwrapped
        if wrappers.can_wrap_in_list(node, value, path):
            return _accept_if_related(node, self.try_coerce(node, [value], path), path, "one_item")
        return None

    def _try_named_branch(self, union: SchemaNode, value: JsonValue, path: Path) -> CoercionResult | None:
        """Coerce a value that names its class. The name stays in the data, so that coercion is idempotent."""
        if isinstance(value, str) and wrappers.is_container_like(value) and "string" not in union.json_kinds:
            with suppress(ReplyError):  # The trials of the branches report it.
                trial = self._try_named_branch(union, parse_json_value(value), path)
                return trial and _prepend_repair(trial, path, "double_encoded")
        if isinstance(value, list) and len(value) == 1 and "array" not in union.json_kinds:
            trial = self._try_named_branch(union, value[0], path)
            return trial and _prepend_repair(trial, path, "list_of_one")
        if not isinstance(value, dict):
            return None
        if (named := unions.find_named_branch(union, value)) is None:
            key = wrappers.find_wrapper_key(union, value, path)
            trial = self._try_named_branch(union, value[key], path) if key else None
            return trial and _prepend_repair(trial, path, "wrapper", key or "")
        result = CoercionResult(branch_records=[(path, named.branch)], pin_records=[(path, named.branch)])
        if named.removed_key:
            result.add_repair(path, "wrapper", named.removed_key)
        result.data = result.merge_trial(self.try_coerce(named.branch, named.value, path), path)
        if union.graph.is_typed and isinstance(result.data, dict):
            result.data = {extensions.TAG_KEY: named.branch.title} | result.data
        return result

    def _coerce_union(
        self,
        union: SchemaNode,
        options: list[SchemaNode],
        value: JsonValue,
        path: Path,
        result: CoercionResult,
    ) -> JsonValue:
        """Try each of `options` and adopt the nearest trial."""
        pins_class = (
            bool(union.class_options)
            and isinstance(value, dict)
            and not union.has_user_validator
            and len({option.title for option in union.class_options}) == len(union.class_options)
            and (self.pins_all_classes or is_recursive_untagged_union(union))
        )
        measured = []
        for option in unions.sort_classes(options, value) if pins_class else options:
            trial = self.try_coerce(option, value, path)
            if not (trial.repair_records or trial.issue_records or trial.error):
                return _adopt_branch(union, option, trial, path, result, pins_class)
            distance = measure_issues(
                trial.issue_records, path, trial.dropped_key_count, len(trial.repair_records)
            )
            if not distance.is_wrong_type:
                measured.append(((option, trial), distance))
        if not measured:
            if isinstance(value, str) and (string_option := union.get_only_option("words")):
                # Digits that are not a date, such as `2019`. Pydantic would convert them to a timestamp.
                return _adopt_branch(union, string_option, CoercionResult(value), path, result, True)
            result.add_issue(path, str(scalars.create_type_error(union, value)))
            return value
        (branch, trial), *tied = find_nearest(measured)
        if tied and not trial.issue_records and any(other.data != trial.data for _, other in tied):
            result.add_issue(path, "matches more than one branch of the union", "ambiguous")
            return value
        result.branch_records.append((path, branch))
        return _adopt_branch(union, branch, trial, path, result, pins_class)


def _adopt_branch(
    union: SchemaNode,
    branch: SchemaNode,
    trial: CoercionResult,
    path: Path,
    result: CoercionResult,
    should_pin: bool,
) -> JsonValue:
    """Merge `trial`, the coercion to `branch`, and pin `branch` if the validator could select another."""
    data = result.merge_trial(trial, path)
    if extensions.TAG_KEY in branch.properties and extensions.RAW not in union.json_schema:
        names = [dump_json(o.title) for o in union.class_options if extensions.TAG_KEY in o.properties]
        result.add_issue(
            path, f'must name its type: set "{extensions.TAG_KEY}" to {" or ".join(names)}', "ambiguous"
        )
    if type(data) is DecimalLiteral and not union.has_user_validator and union.get_only_option("string"):
        data, should_pin = NumberLiteral(data.text), True  # Quoted, it would be valid for the string branch.
    if should_pin and (branch.kind != "object" or branch in union.class_options) and branch.kind != "any":
        result.branch_records.append((path, branch))
        result.pin_records.append((path, branch))
    return data


def _prepend_repair(
    trial: CoercionResult, path: Path, repair: RepairKind, detail: str = ""
) -> CoercionResult:
    return replace(trial, repair_records=[(path, repair, detail), *trial.repair_records])


def _accept_if_related(
    node: SchemaNode, trial: CoercionResult, path: Path, repair: RepairKind, detail: str = ""
) -> CoercionResult | None:
    return (
        _prepend_repair(trial, path, repair, detail)
        if trial.error or wrappers.resembles_schema(node, trial.data)
        else None
    )
