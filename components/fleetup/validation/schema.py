"""A CRD's structural schema, typed so that the checks need not doubt its shape."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct, field


class UnusableSchema(Exception):
    """The API server would refuse this CRD."""


class Rule(Struct, rename="camel", frozen=True):
    rule: str
    message: str = ""
    message_expression: str = ""
    field_path: str = ""
    optional_old_self: bool = False


class Schema(Struct, rename="camel", eq=False):
    type: Literal["", "object", "array", "string", "integer", "number", "boolean"] = ""
    format: str = ""
    nullable: bool = False
    default: Any = None
    enum: list[Any] = []
    properties: "dict[str, Schema]" = {}
    additional_properties: "Schema | bool | None" = None
    required: list[str] = []
    items: "Schema | None" = None
    pattern: str = ""
    minimum: int | float | None = None
    maximum: int | float | None = None
    exclusive_minimum: bool = False
    exclusive_maximum: bool = False
    multiple_of: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    min_properties: int | None = None
    max_properties: int | None = None
    all_of: "list[Schema]" = []
    any_of: "list[Schema]" = []
    one_of: "list[Schema]" = []
    not_: "Schema | None" = field(default=None, name="not")
    int_or_string: bool = field(default=False, name="x-kubernetes-int-or-string")
    preserves: bool = field(default=False, name="x-kubernetes-preserve-unknown-fields")
    embedded: bool = field(default=False, name="x-kubernetes-embedded-resource")
    list_type: str = field(default="", name="x-kubernetes-list-type")
    list_keys: list[str] = field(default_factory=list, name="x-kubernetes-list-map-keys")
    rules: list[Rule] = field(default_factory=list, name="x-kubernetes-validations")

    def child(self, key: str) -> "Schema | None":
        """The schema of an object's field or a map's value."""
        others = self.additional_properties
        return self.properties.get(key) or (others if isinstance(others, Schema) else None)

    def walk(self) -> "Iterator[Schema]":
        """This schema and those of all values within it."""
        yield self
        for inner in (*self.properties.values(), self.additional_properties, self.items):
            if isinstance(inner, Schema):
                yield from inner.walk()


def parse_schema(raw: object) -> Schema:
    try:
        return msgspec.convert(_without_nulls(raw), Schema)
    except msgspec.ValidationError as error:
        raise UnusableSchema(str(error)) from None


def _without_nulls(raw: object, are_names: bool = False) -> object:
    # Go reads a null keyword as an absent one, and a null property as an empty schema.
    if isinstance(raw, list | tuple):
        return [_without_nulls(item) for item in raw]
    if not isinstance(raw, Mapping):
        return raw
    if are_names:
        return {name: _without_nulls(value or {}) for name, value in raw.items()}
    return {
        key: value if key in ("default", "enum") else _without_nulls(value, key == "properties")
        for key, value in raw.items()
        if value is not None
    }
