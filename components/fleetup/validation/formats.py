"""String formats as the API server reads them, which is often more loosely than their standards."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import re2  # type: ignore[import-untyped]

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
_HOST_CHARACTER = r"[a-zA-Z0-9\p{S}\p{L}]"
_HOST_LABEL = rf"{_HOST_CHARACTER}([-a-zA-Z0-9\p{{S}}\p{{L}}]*{_HOST_CHARACTER})?"
_ATOMS = r'([^\x00-\x20\x7f()<>\[\]:;@\\,."]+)(\.[^\x00-\x20\x7f()<>\[\]:;@\\,."]+)*'
_ADDRESS = rf'({_ATOMS}|"([^"\\]|\\.)+")@({_ATOMS}|\[[0-9a-fA-F.:]+\])'
_OCTET = r"\s*(0|[1-9]\d?|1\d\d?|2[0-4]\d|25[0-5])\s*"
_CARD = r"4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}|(2131|1800|35\d{3})\d{11}"
_URL = re.compile(
    r"((?P<scheme>[A-Za-z][-+.A-Za-z0-9]*):"
    r"(//((?P<user>[^/?]*)@)?(?P<host>(?P<name>\[[^/?\]]*\]|[^/?]*?)(:(?P<port>[0-9]*))?)(?=[/?]|$))?)?"
    r"(?P<path>[^?]*)(\?(?P<query>.*))?"
)
_SECOND = 10**9
# Each unit's short names, the start of its long name, and its nanoseconds.
_UNITS = (
    (("ns",), "nano", 1),
    (("us", "µs", "μs"), "micro", 10**3),
    (("ms",), "milli", 10**6),
    (("s",), "sec", _SECOND),
    (("m",), "min", 60 * _SECOND),
    (("h", "hr"), "hour", 3600 * _SECOND),
    (("d",), "day", 86400 * _SECOND),
    (("w", "wk"), "week", 7 * 86400 * _SECOND),
)
_GO_SPAN = r"(\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h)"


@dataclass(frozen=True)
class Format:
    description: str
    accepts: Callable[[str], bool]


@lru_cache(maxsize=4096)
def regex(pattern: str) -> Any:
    """RE2, as in Go: `$` matches only at the very end, `\\d` only ASCII, and no input takes more than linear time."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


@lru_cache(maxsize=4096)
def has_match(pattern: str, text: str) -> bool:
    """Remembered, since objects repeat their kinds, groups and protocols, and each call into RE2 is slow."""
    return bool(regex(pattern).search(text))


def regex_error(pattern: str) -> str:
    try:
        regex(pattern)
    except re2.error as error:
        return str(error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error)
    return ""


def _matches(pattern: str, longest: int | None = None) -> Callable[[str], bool]:
    return lambda text: (longest is None or len(text) <= longest) and bool(regex(pattern).fullmatch(text))


def is_label(text: str) -> bool:
    return len(text) <= 63 and bool(re.fullmatch(_LABEL, text))


def is_subdomain(text: str) -> bool:
    return len(text) <= 253 and bool(re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", text))


def is_label_value(text: str) -> bool:
    return not text or (len(text) <= 63 and bool(re.fullmatch(_WORD, text)))


def is_qualified_name(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return bool(name) and is_label_value(name) and (not slash or is_subdomain(prefix))


def completed(prefix: str) -> str:
    """A name that is valid if `prefix` is valid as the start of one."""
    return f"{prefix[:-2]}a" if len(prefix) > 1 and prefix.endswith("-") else prefix


def url_parts(text: str) -> dict[str, str] | None:
    """The parts of an absolute URL or path, where Go's `ParseRequestURI` accepts it."""
    if re.search(r"[\x00-\x1f\x7f]", text) or not (match := _URL.fullmatch(text)):
        return None
    parts = match.groupdict(default="")
    if not parts["path"].startswith("/") and match["host"] is None:
        return parts | {"path": ""} if parts["scheme"] or text == "*" else None
    name = parts["name"]
    is_sound = (
        not re.search(r"%(?![0-9a-fA-F]{2})", parts["user"] + " " + name + " " + parts["path"])
        and not re.search(r"[ \\^`{|}#]|%(?!25)[0-7]", name)
        and not re.search(r"[^-A-Za-z0-9._:~!$&'()*+,;=%@]", parts["user"])
        and (_is_bracketed_ipv6(name) if name.startswith("[") else ":" not in name or match["port"] is not None)
    )
    return parts if is_sound else None


def _is_bracketed_ipv6(name: str) -> bool:
    return name.endswith("]") and ":" in name and _address(name[1:-1].partition("%25")[0], padded=False) is not None


def nanoseconds(text: str) -> int | None:
    """The length of a `duration`: Go's notation, or else any numbers with units, such as "3 days"."""
    if text in ("0", "+0", "-0"):
        return 0
    if len(text) < 1000 and regex(f"[-+]?({_GO_SPAN})+").fullmatch(text):
        spans = re.findall(_GO_SPAN, text)
        total = int(sum(Fraction(count) * size for count, unit in spans for names, _, size in _UNITS if unit in names))
        if total < 2**63:
            return -total if text[0] == "-" else total
    found = []
    for count, unit in regex(r"0*(\d+)\s*([A-Za-zµ]+)").findall(text):
        if len(count) > 19 or int(count) >= 2**63:
            return None
        unit = unit.lower()
        found += [int(count) * size for names, word, size in _UNITS if unit in names or unit.startswith(word)]
    return sum(found) if found else None


def _address(text: str, *, padded: bool) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """`padded` allows the leading zeros that Go once did."""
    try:
        return None if "%" in text else ipaddress.ip_address(re.sub(r"\b0+(?=\w)", "", text) if padded else text)
    except ValueError:
        return None


def _is_cidr(text: str) -> bool:
    address, _, bits = text.partition("/")
    parsed = _address(address, padded=True)
    return bool(parsed and re.fullmatch(r"0{0,9}[0-9]{1,3}", bits) and int(bits) <= parsed.max_prefixlen)


def _is_date(text: str) -> bool:
    try:
        # Go has a year 0, which is a leap year as 2000 is.
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(re.sub("^0000", "2000", text)))
    except ValueError:
        return False


def _is_date_time(text: str) -> bool:
    day, time, *_ = [*text.lower().split("t"), ""]
    return _is_date(day) and _matches(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[-+]\d\d:\d\d)")(time)


def _is_hostname(text: str) -> bool:
    pattern = rf"{_HOST_CHARACTER}-?{_HOST_CHARACTER}*|({_HOST_LABEL}\.)+[a-zA-Z\p{{L}}]{{2,}}"
    encoded = text.encode()
    return len(encoded) <= 255 and max(map(len, encoded.split(b"."))) <= 63 and _matches(pattern)(text)


def _is_isbn(text: str, length: int) -> bool:
    digits = re.sub(r"[\t\n\f\r -]", "", text)
    if not re.fullmatch("[0-9]{9}[0-9X]" if length == 10 else "[0-9]{13}", digits):
        return False
    values = [10 if digit == "X" else int(digit) for digit in digits]
    if length == 10:
        return sum(place * value for place, value in enumerate(values, 1)) % 11 == 0
    return (sum(values[::2]) + 3 * sum(values[1::2])) % 10 == 0


def _is_card(text: str) -> bool:
    digits = re.sub("[^0-9]", "", text)
    if not re.fullmatch(_CARD, digits):
        return False
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def _uuid(version: str = "", variant: str = "H") -> Format:
    pattern = f"(?i)H{{8}}-?H{{4}}-?{version or 'H'}H{{3}}-?{variant}H{{3}}-?H{{12}}".replace("H", "[0-9a-f]")
    return Format(f"a version {version} UUID" if version else "a UUID", _matches(pattern))


_MAC = "|".join(
    f"H{{{width}}}({mark}H{{{width}}}){{{digits // width - 1}}}".replace("H", "[0-9a-fA-F]")
    for width, mark in ((2, ":"), (2, "-"), (4, r"\."))
    for digits in (12, 16, 40)
)
_FORMATS = {
    "bsonobjectid": Format("24 hexadecimal digits", _matches("[0-9a-fA-F]{24}")),
    "byte": Format("base64 text", _matches("(B{4})*(B{2}==|B{3}=|B{4})".replace("B", "[A-Za-z0-9+/]"))),
    "cidr": Format("an address range such as 10.0.0.0/8", _is_cidr),
    "creditcard": Format("a credit card number", _is_card),
    "date": Format("a date such as 2030-01-31", _is_date),
    "datetime": Format("a time such as 2030-01-31T12:00:00Z", _is_date_time),
    "duration": Format("a duration such as 1h30m", lambda text: nanoseconds(text) is not None),
    "email": Format(
        "an email address", _matches(rf"[ \t]*({_ADDRESS}|[^<>@,;:\[\]\\\n]*<{_ADDRESS}>)[ \t]*(\(.*\)[ \t]*)?")
    ),
    "hexcolor": Format("a colour such as #ff8800", _matches("#?([0-9a-fA-F]{3}){1,2}")),
    "hostname": Format("a host name such as www.example.com", _is_hostname),
    "ipv4": Format("an IPv4 address", lambda text: "." in text and _address(text, padded=True) is not None),
    "ipv6": Format("an IPv6 address", lambda text: ":" in text and _address(text, padded=False) is not None),
    "isbn": Format("an ISBN", lambda text: _is_isbn(text, 10) or _is_isbn(text, 13)),
    "isbn10": Format("an ISBN of 10 digits", lambda text: _is_isbn(text, 10)),
    "isbn13": Format("an ISBN of 13 digits", lambda text: _is_isbn(text, 13)),
    "mac": Format("a MAC address such as 00:00:5e:00:53:01", _matches(_MAC)),
    "password": Format("text", lambda text: True),
    "rgbcolor": Format("a colour such as rgb(255,136,0)", _matches(rf"rgb\({_OCTET},{_OCTET},{_OCTET}\)")),
    "ssn": Format("a US social security number", _matches(r"\d{3}[- ]\d{2}[- ]\d{4}")),
    "uri": Format("an absolute URL or path", lambda text: url_parts(text) is not None),
    "uuid": _uuid(),
    "uuid3": _uuid("3"),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
}


@cache
def named(name: str) -> Format | None:
    """None for a format that the API server ignores."""
    return _FORMATS.get(name.replace("-", ""))
