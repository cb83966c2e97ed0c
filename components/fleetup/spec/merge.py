"""Laying one mapping over another: maps merge, lists replace, null removes."""

from collections.abc import Mapping
from typing import Any


def merge(base: Mapping[str, Any], over: Mapping[str, Any], *, keep_nulls: bool = False) -> dict[str, Any]:
    """A null with nothing to remove is kept, as every null is with `keep_nulls`: Helm removes a default by it."""
    merged = dict(base)
    for key, value in over.items():
        if value is None and key in base and not keep_nulls:
            del merged[key]
        elif isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = merge(base[key], value, keep_nulls=keep_nulls)
        else:
            merged[key] = value
    return merged
