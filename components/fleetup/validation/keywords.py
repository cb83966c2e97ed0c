"""Types, bounds, patterns and the other OpenAPI keywords, checked as JSON Schema and told in plain words."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jsonschema_rs

from fleetup.core import lookup
from fleetup.core.problems import nearest
from fleetup.manifests.scalars import describe
from fleetup.manifests.values import FieldPath
from fleetup.validation import formats
from fleetup.validation.decoding import Decoded, is_whole
from fleetup.validation.results import Remark
from fleetup.validation.schema import Schema, UnusableSchema

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_LIMITS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "minLength": "is too short; the fewest characters allowed is {}",
    "maxLength": "is too long; the most characters allowed is {}",
    "minItems": "has too few items; the fewest allowed is {}",
    "maxItems": "has too many items; the most allowed is {}",
    "minProperties": "has too few fields; the fewest allowed is {}",
    "maxProperties": "has too many fields; the most allowed is {}",
}
_OF_THE_WHOLE_VALUE = ("enum", "anyOf", "oneOf", "not")


class Keywords:
    def __init__(self, schema: Schema) -> None:
        self._schema = _translated(schema)
        try:
            # Draft 7 for `if`, and because it takes 1.0 for an integer, as the API server does.
            self._validator = jsonschema_rs.Draft7Validator(self._schema, keywords={"server": _AsTheServer})
        except ValueError as error:
            raise UnusableSchema(str(error).partition("\n")[0]) from None

    def errors(self, decoded: Decoded, at: FieldPath = ()) -> Iterator[Remark]:
        mistyped: set[FieldPath] = set()
        found: list[tuple[str, Remark]] = []
        for error in self._validator.iter_errors(decoded.value):
            path, _ = _follow(decoded.value, error.instance_path, at)
            *parents, keyword = error.schema_path
            if path in decoded.unknown or (keyword in _OF_THE_WHOLE_VALUE and path in decoded.uncertain):
                continue
            schema = _follow(self._schema, parents, ())[1]
            if keyword == "type":
                if isinstance(error.instance, list) and formats.named(lookup.text(schema, "server", "format")):
                    continue  # the server lets a list pass for text that has a format
                mistyped.add(path)
            if keyword == "required":
                remark = Remark((*path, error.kind.as_dict()["property"]), "is required; add it")
            elif keyword == "server":
                remark = Remark(path, error.message)
            else:
                remark = Remark(path, _explain(str(keyword), schema, error.instance))
            found.append((str(keyword), remark))
        return (remark for keyword, remark in found if keyword == "type" or remark.path not in mistyped)


class _AsTheServer:
    """The keywords to which the API server gives a meaning of its own."""

    def __init__(self, parent: object, schema: Mapping[str, Any], path: object) -> None:
        self._pattern, self._format, self._factor = schema["pattern"], schema["format"], schema["multipleOf"]

    def validate(self, value: object) -> None:
        if isinstance(value, str):
            if self._pattern and not formats.has_match(self._pattern, value):
                raise ValueError(f"must match the pattern {self._pattern}")
            if (wanted := formats.named(self._format)) and not wanted.accepts(value):
                raise ValueError(f"must be {wanted.description}")
        elif self._factor and isinstance(value, float) and not is_whole(value / self._factor):
            raise ValueError(f"must be a multiple of {self._factor}")
        elif self._factor and type(value) is int:
            # For a whole number, the server drops the factor's fraction.
            if (factor := int(self._factor)) <= 0:
                raise ValueError(
                    f"cannot be a whole number, as the server misreads the CRD's multipleOf {self._factor}"
                )
            if value % factor:
                raise ValueError(f"must be a multiple of {factor}")


def _translated(schema: Schema) -> dict[str, Any]:
    if schema.pattern and (reason := formats.regex_error(schema.pattern)):
        raise UnusableSchema(f"the pattern {schema.pattern} is not RE2: {reason}")
    types = ["integer", "string"] if schema.int_or_string else [schema.type] if schema.type else []
    own = {"pattern": schema.pattern, "format": schema.format, "multipleOf": schema.multiple_of}
    others = schema.additional_properties
    keywords = {
        "type": types or None,
        "enum": schema.enum or None,
        "properties": {name: _translated(inner) for name, inner in schema.properties.items()} or None,
        "additionalProperties": _translated(others) if isinstance(others, Schema) else None,
        "required": sorted(set(schema.required)) or None,
        "items": schema.items and _translated(schema.items),
        "exclusiveMinimum" if schema.exclusive_minimum else "minimum": schema.minimum,
        "exclusiveMaximum" if schema.exclusive_maximum else "maximum": schema.maximum,
        "minLength": schema.min_length,
        "maxLength": schema.max_length,
        "minItems": schema.min_items,
        "maxItems": schema.max_items,
        "minProperties": schema.min_properties,
        "maxProperties": schema.max_properties,
        "allOf": [_translated(each) for each in schema.all_of] or None,
        "anyOf": [_translated(each) for each in schema.any_of] or None,
        "oneOf": [_translated(each) for each in schema.one_of] or None,
        "not": schema.not_ and _translated(schema.not_),
        "server": own if any(own.values()) else None,
    }
    keywords = {name: value for name, value in keywords.items() if value is not None}
    if (schema.nullable or not types) and not schema.enum:
        # The server holds a null against the type and the enum only.
        return {"if": {"type": "null"}, "else": keywords}
    return keywords


def _follow(value: Any, steps: list[str | int], at: FieldPath) -> tuple[FieldPath, Any]:
    """The library's paths leave out an empty key, and have an index for a key such as "80" or "007"."""
    for step in steps:
        while isinstance(value, dict) and "" in value and _key(value, step) is None:
            value, at = value[""], (*at, "")
        key = _key(value, step)
        if key is None:
            break
        value, at = value[key], (*at, key)
    return at, value


def _key(holder: object, step: str | int) -> str | int | None:
    if isinstance(holder, list):
        return step if isinstance(step, int) and step < len(holder) else None
    if not isinstance(holder, dict):
        return None
    if str(step) in holder:
        return str(step)
    return next((key for key in holder if isinstance(step, int) and re.fullmatch(rf"\+?0*{step}", key)), None)


def _explain(keyword: str, schema: Mapping[str, Any], value: object) -> str:
    wanted = schema[keyword]
    if keyword == "type":
        return wrong_type(wanted, value)
    if keyword == "enum":
        return not_among(wanted, value)
    if keyword in _LIMITS:
        return _LIMITS[keyword].format(wanted)
    if keyword == "not":
        return f"must not be of this form: {_outline(wanted)}"
    count = "exactly one" if keyword == "oneOf" else "at least one"
    return f"must fit {count} of these forms: {' | '.join(map(_outline, wanted))}"


def not_among(wanted: Iterable[object], value: object) -> str:
    choices = [each if isinstance(each, str) and each else json.dumps(each) for each in wanted]
    close = nearest(value[:80], choices) if isinstance(value, str) else None
    return f"must be one of: {', '.join(choices)}" + (f'; did you mean "{close}"?' if close else "")


def wrong_type(wanted: list[str], value: object) -> str:
    message = f"must be {' or '.join(_TYPES[name] for name in wanted)}, but is "
    if "string" in wanted and isinstance(value, bool):
        return message + "a boolean, as bare y, n, yes, no, on and off are in YAML; put it in quotes"
    if "string" in wanted and isinstance(value, int | float):
        return message + "a number; put it in quotes"
    if isinstance(value, str) and wanted[0] in ("integer", "number", "boolean"):
        is_quoted = re.fullmatch(r"[-+]?[0-9.]+|true|false", value, re.IGNORECASE)
        return message + ("text; write it without quotes" if is_quoted else "text")
    if wanted == ["array"] and value is not None:
        return message + f'{describe(value)}; start each item with "- "'
    return message + ("a fraction" if isinstance(value, float) else describe(value))


def _outline(schema: Mapping[str, Any], limit: int = 160) -> str:
    """One alternative of a schema, short enough for a message."""

    def plain(part: Any) -> Any:
        if isinstance(part, list):
            return [plain(each) for each in part]
        if not isinstance(part, dict):
            return part
        part = dict(part.get("else", part))
        own = {name: value for name, value in part.pop("server", {}).items() if value}
        return {name: plain(value) for name, value in part.items()} | own

    text = json.dumps(plain(schema), ensure_ascii=False).replace('"', "")
    return text if len(text) <= limit else f"{text[:limit]}..."
