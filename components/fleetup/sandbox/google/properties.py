"""A resource's inputs or outputs as the engine sends them: camelCase keys, and a sentinel for what is not known yet."""

from collections.abc import Mapping
from typing import Any

Properties = dict[str, Any]

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def get(properties: Mapping[str, Any], path: str) -> Any:
    """The value at a dotted path: None where it is absent, unknown below a block that is unknown."""
    value: Any = properties
    for key in path.split("."):
        if value == UNKNOWN:
            return UNKNOWN
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def put(properties: Mapping[str, Any], values: Mapping[str, Any]) -> Properties:
    """A copy with each value at its dotted path."""
    result = dict(properties)
    for path, value in values.items():
        key, _, rest = path.partition(".")
        if not rest:
            result[key] = value
        elif result.get(key) != UNKNOWN:
            result[key] = put(result.get(key) or {}, {rest: value})
    return result


def known_text(value: object) -> bool:
    return isinstance(value, str) and value != UNKNOWN


def last_segment(reference: str) -> str:
    """The name in a self link, an id or a bare name."""
    return reference.rpartition("/")[2]
