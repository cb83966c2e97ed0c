"""What a scalar means to kubectl, which reads YAML with go-yaml v2 and then turns it into JSON.

That is neither YAML 1.1 nor 1.2: `on` is a boolean and `0644` is octal, but `1:30` and dates are text.
"""

import base64
import math
import re
from typing import Any

MAX_INTEGER = 2**53
"""Pulumi carries numbers as doubles, which hold every integer only up to here."""

CORE_TAG = "tag:yaml.org,2002:"

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_BASES = (
    (re.compile(r"[-+]?0[oO]?[0-7]+"), 8),
    (re.compile(r"[-+]?0[xX][0-9a-fA-F]+"), 16),
    (re.compile(r"[-+]?0[bB][01]+"), 2),
)
_DECIMAL = re.compile(r"[-+]?[1-9][0-9]*")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_TAGGED_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (int, float)}


def plain(text: str) -> Any:
    """The value of a scalar that has neither quotes nor a tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    for pattern, base in _BASES:
        if pattern.fullmatch(digits) and -(2**63) <= (integer := int(digits, base)) < 2**64:
            return integer
    if not _FLOAT.fullmatch(digits) or math.isinf(number := float(digits)):
        return text
    if _DECIMAL.fullmatch(digits):
        return int(digits)
    # Go writes a whole float without its point, so `1.0` and `1e3` reach the server as integers.
    return int(number) if number.is_integer() and abs(number) <= MAX_INTEGER else number


def tagged(tag: str, text: str) -> Any:
    """The value of a scalar with a tag. Raises `KeyError` for an unknown tag and `ValueError` for a wrong value."""
    name = tag.removeprefix(CORE_TAG)
    if name in ("str", "timestamp", "!"):
        return text
    if name == "binary":
        return base64.b64decode(text.replace("\n", ""), validate=True).decode()
    if type(value := plain(text)) not in _TAGGED_TYPES[name]:
        raise ValueError(name)
    return value


def key_text(key: bool | int | float) -> str:
    """JSON has only text keys, so kubectl spells out the others."""
    if isinstance(key, bool):
        return "true" if key else "false"
    return str(key).replace("inf", ".inf").replace("nan", ".nan")


def describe(value: object) -> str:
    """What sort of value this is, for a message that must not show it."""
    if value is None:
        return "empty"
    sorts = {bool: "a boolean", int: "a number", float: "a number", str: "text", list: "a list", dict: "a mapping"}
    return sorts.get(type(value), f"of type {type(value).__name__}")
