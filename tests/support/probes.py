"""Small schemas that between them use every keyword, format and CEL library, each with values to start mutating from.

The first value of each is valid.
"""

from support.stacks import crd, obj

GROUP = "probes.example.com"
TEXT = {"type": "string", "maxLength": 80}
COUNT = {"type": "integer"}
NUMBER = {"type": "number"}
FREE = {"x-kubernetes-preserve-unknown-fields": True}
INT_OR_STRING = {"x-kubernetes-int-or-string": True}
EMBEDDED = {"type": "object", "x-kubernetes-embedded-resource": True}


def record(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def array(items, **keywords):
    return {"type": "array", "items": items, "maxItems": 8, **keywords}


def mapping(values, **keywords):
    return {"type": "object", "additionalProperties": values, "maxProperties": 8, **keywords}


def ruled(schema, rule, **options):
    return {**schema, "x-kubernetes-validations": [{"rule": rule, **options}]}


def keyed(items, *keys):
    return array(items) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)}


def unique(items):
    return array(items) | {"x-kubernetes-list-type": "set"}


_UUID = "a987fbc9-4bed-{}078-8f07-9141ba07c9f3"
_URLS = ("https://me:pw@example.com:8443/a%20b/c?x=1&x=2#top", "/path", "http://[::1]:80", "mailto:a@b.c", "a/b")
_FORMATS = {
    "bsonobjectid": ["507f1f77bcf86cd799439011"],
    "byte": ["aGVsbG8=", "aGVsbA==", ""],
    "cidr": ["10.0.0.0/8", "2001:db8::/32", "010.0.0.1/032"],
    "creditcard": ["4111 1111 1111 1111", "378282246310005"],
    "date": ["2024-02-29", "0000-01-01"],
    "date-time": ["2024-02-29T23:59:59.5+01:00", "2024-01-01t00:00:00z"],
    "duration": ["1h30m", "3 days", "-1.5s", "0", "22 ns"],
    "email": ["a.b@example.com", "Ann <a@b>", '"a b"@c'],
    "hexcolor": ["#ff8800", "f80"],
    "hostname": ["www.example.com", "a-b", "bücher.example"],
    "ipv4": ["192.168.0.1", "010.0.0.1", "::ffff:1.2.3.4"],
    "ipv6": ["2001:db8::1", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"],
    "isbn": ["0321751043", "978-0321751041"],
    "isbn10": ["0-321-75104-3"],
    "isbn13": ["978-0321751041"],
    "k8s-long-name": ["a.b-c"],
    "k8s-short-name": ["a-b"],
    "mac": ["00:00:5e:00:53:01", "0000.5e00.5301", "00-00-5e-00-53-01-02-03"],
    "password": ["x"],
    "rgbcolor": ["rgb(255, 0,17)"],
    "ssn": ["111-22-3333", "111223333"],
    "uri": _URLS,
    "uuid": [_UUID.format(3)],
    "uuid3": [_UUID.format(3)],
    "uuid4": [_UUID.format(4)],
    "uuid5": [_UUID.format(5)],
    "made-up": ["x"],
}
_POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": {"a/b": "c"}}, "spec": {"x": 1}}
_PORT = record("port", port=COUNT, protocol={**TEXT, "default": "TCP"})
_PAIR = record(a=TEXT, b=TEXT)
_KEYWORDS = [
    ({**COUNT, "minimum": 1, "maximum": 10, "exclusiveMaximum": True}, 1, 9, 10),
    ({**NUMBER, "minimum": 0.5, "exclusiveMinimum": True, "maximum": 2}, 1.5, 0.5, 2),
    ({**COUNT, "multipleOf": 5}, 10),
    ({**NUMBER, "multipleOf": 0.1}, 0.3, 0.35),
    ({**COUNT, "format": "int32"}, 2**31 - 1, -(2**31)),
    ({**COUNT, "format": "int64"}, 2**40),
    ({**NUMBER, "format": "float"}, 1.5, 1e39),
    ({"type": "string", "minLength": 2, "maxLength": 3}, "éàç", "😀😀"),
    ({**TEXT, "pattern": r"^\pL\d+$"}, "é12", "a1\n", "a\u0661"),
    ({**TEXT, "pattern": "(?i)[[:alpha:]]b"}, "xAB"),
    ({**TEXT, "enum": ["a", "b"], "nullable": True}, "a", None),
    ({**COUNT, "enum": [1, 2]}, 1),
    ({**TEXT, "nullable": True, "minLength": 1}, None, "a"),
    ({**INT_OR_STRING, "pattern": r"^\d+%$", "maximum": 9}, "10%", 3),
    ({**INT_OR_STRING, "anyOf": [{"type": "integer"}, {"type": "string"}]}, 1, "a"),
    (FREE, {"a": [1, None]}, "a"),
    ({**record(a=record(b=TEXT)), **FREE}, {"a": {"b": "c"}, "z": {"y": None}}),
    ({**array(record(a=record(b=TEXT))), **FREE}, [{"a": {"b": "c"}, "z": 1}]),
    ({"type": "object"}, {}),
    ({"type": "object", "additionalProperties": True}, {"a": 1, "b": {}, "c": [{}]}),
    (mapping({**COUNT, "default": 1}, minProperties=1, maxProperties=2), {"80": None, "": 2}),
    (mapping(_PAIR, minProperties=1), {"0": {"a": "x"}, "007": {"b": "y"}}),
    (record("a", "b", a={**TEXT, "default": "x"}, b={**record(c={**COUNT, "default": 1}), "default": {}}), {}),
    (record("a", a={**TEXT, "nullable": True}), {"a": None}),
    (array({**TEXT, "default": "x"}, minItems=1, maxItems=2), [None, "a"]),
    (array({**TEXT, "nullable": True}), [None, "a"]),
    (unique(NUMBER), [1, 2.5]),
    (unique({**_PAIR, "x-kubernetes-map-type": "atomic"}), [{"a": "x"}, {"a": "x", "b": "y"}]),
    (keyed(_PORT, "port", "protocol"), [{"port": 1}, {"port": 1, "protocol": "UDP"}]),
    ({**_PAIR, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"a": "x"}, {"a": "x", "b": "y"}),
    ({**_PAIR, "nullable": True, "not": {"required": ["a", "b"]}}, {"a": "x"}, {"a": "x", "b": "y"}),
    ({**TEXT, "allOf": [{"minLength": 2}], "anyOf": [{"format": "ipv4"}, {"pattern": "^a"}]}, "1.2.3.4", "ab"),
    ({**EMBEDDED, **FREE}, _POD),
    ({**record(spec=record(x=COUNT)), **EMBEDDED}, _POD),
]
_IPS = ("10.1.2.3", "127.0.0.1", "::1", "ff02::1", "224.0.0.9", "fe80::1", "169.254.0.1", "0.0.0.0", "2001:DB8::a")
_AMOUNTS = ("1500Mi", "500m", "2", "1.5G", "1e3", "-1k", "1.0", "2000m")
_VERSIONS = ("1.2.3", "1.2.3-rc.1+b", "v1.02", "2.0.0-1")
_NAMES = ("a-b", "a.b", "a-", "1a", "x.io/A_b")
_TEXT_RULES = [
    ("self.substring(1, size(self)) != 'b' && self.substring(2).size() < 3", "abc", "ab", "a"),
    ("self.split('/').size() == 2 && self.lowerAscii().startsWith('a')", "A/b"),
    ("self.trim().replace('a', 'b').upperAscii().indexOf('B') == 0", " ab"),
    ("self.lastIndexOf('a') < 2 && self.charAt(1) != 'b'", "aa", "", "é"),
    ("'%s-%d'.format([self, 1]).size() < 5 && self.matches(r'^\\w+$') // why", "ab"),
    ("self.find('[0-9]+') == '12' || self.findAll('[a-z]', 2).size() == 2", "x12", "abc"),
    ("int(self) > 5", "12", "+7"),
    ("double(self) > 1.5", "2.5", "1e1"),
    ("duration(self) >= duration('1s')", "1m30s", "1.5h"),
    ("timestamp(self).getFullYear() > 2000", "2024-02-29T23:59:59Z"),
    ("size(self) < 2.5", "a\0", "a\0b"),
    ("isURL(self)", *_URLS),
    ("url(self).getScheme() == 'https' && url(self).getHostname() == 'example.com'", *_URLS),
    ("url(self).getPort() == '8443' || url(self).getHost() == '[::1]:80'", *_URLS),
    ("url(self).getEscapedPath() == '/a%20b/c' && url(self).getQuery()['x'] == ['1', '2']", *_URLS),
    ("isIP(self) && ip.isCanonical(self)", *_IPS),
    ("ip(self).isGlobalUnicast()", *_IPS),
    ("!ip(self).isLoopback() && !ip(self).isUnspecified() && ip(self).family() == 4", *_IPS),
    ("!ip(self).isLinkLocalMulticast() && !ip(self).isLinkLocalUnicast()", *_IPS),
    ("cidr('10.0.0.0/8').containsIP(self) || string(ip(self)) == '2001:db8::a'", *_IPS),
    ("isCIDR(self) && cidr(self) == cidr(self).masked()", "10.1.0.0/16", "10.1.0.1/16", "2001:db8::/32"),
    ("cidr('10.0.0.0/8').containsCIDR(self) && cidr(self).prefixLength() < 24", "10.1.0.0/16", "::/0"),
    ("cidr(self).ip().family() == 6", "::1/128", "10.0.0.0/8"),
    ("isQuantity(self)", *_AMOUNTS),
    ("quantity(self).isGreaterThan(quantity('1')) && quantity(self).isLessThan(quantity('2Gi'))", *_AMOUNTS),
    ("quantity(self).add(1).sub(quantity('500m')).compareTo(quantity('2')) > 0", *_AMOUNTS),
    # A known difference, which the manual lists: for the server, 2000m and 2.0 are not integers.
    ("!self.matches('[.mun]|[eE]-') && quantity(self).isInteger() && quantity(self).asInteger() > 1", *_AMOUNTS),
    ("sign(quantity(self)) == 1 && quantity(self).asApproximateFloat() > 0.7", *_AMOUNTS),
    ("!(quantity(self) == quantity('2'))", *_AMOUNTS),
    ("isSemver(self)", *_VERSIONS),
    ("isSemver(self, true) && semver(self, true).minor() == 2", *_VERSIONS),
    ("semver(self).isGreaterThan(semver('1.2.3-rc.1')) && semver(self).major() + semver(self).patch() < 9", *_VERSIONS),
    *(
        (f"!format.{name}().validate(self).hasValue()", *_NAMES)
        for name in ("dns1123Label", "dns1123SubdomainPrefix", "dns1035Label", "qualifiedName", "labelValue")
    ),
    ("!format.named('uuid').value().validate(self).hasValue()", _UUID.format(4)),
]
_ODD_NAMES = record(**dict.fromkeys(("namespace", "a-b", "a.b", "a__b"), COUNT))
_RULES = [
    (array(COUNT), "self.isSorted() && self.sum() < 20 && self.min() > 0 && self.max() < 9", [1, 2, 3]),
    (array(TEXT), "self.indexOf('a') == self.lastIndexOf('a')", ["a", "b"]),
    (array(TEXT), "sets.contains(self, ['a']) && !sets.intersects(self, ['x'])", ["a", "b"]),
    (array(COUNT), "self.all(i, v, v > i)", [1, 2]),
    (array(COUNT), "self.transformList(i, v, v * i).sum() < 5", [1, 2]),
    (unique(TEXT), "self.exists_one(x, x == 'a') && self[0] == 'a'", ["a", "b"]),
    (mapping(TEXT), "self.all(k, k != 'x' && self[k] != '') && 'a-b' in self", {"a-b": "c"}),
    (_PAIR, "self.a == self.b", {"a": "x", "b": "x"}),
    (_PAIR, "self.?a.orValue('x') == 'x' || self.b == 'y'", {"a": "z", "b": "y"}),
    (record(a={**TEXT, "nullable": True}), "has(self.a)", {"a": "x"}, {"a": None}),
    (record(a={**COUNT, "default": 2}), "self.a == 2", {}, {"a": 2}),
    (record(a=NUMBER), "self.a / 2.0 < 1.0 && type(self.a) == double", {"a": 1}),
    (record(a=COUNT), "10 / self.a > 1 && self.a * 4611686018427387904 != 0", {"a": 1}),
    (record(a=INT_OR_STRING), "self.a > 0", {"a": 1}, {"a": "x"}),
    (record(a=INT_OR_STRING), "type(self.a) == string ? self.a == 'x' : self.a < 5", {"a": 1}, {"a": "x"}),
    (
        _ODD_NAMES,
        "self.__namespace__ + self.namespace + self.a__dash__b + self.a__dot__b + self.a__underscores__b < 9",
        dict.fromkeys(_ODD_NAMES["properties"], 1),
    ),
    ({**TEXT, "format": "duration"}, "self > duration('1m')", "2m", "1 day"),
    ({**TEXT, "format": "date"}, "self < timestamp('2030-01-01T00:00:00Z')", "2024-02-29"),
    ({**TEXT, "format": "date-time"}, "self.getHours() == 22", "2024-02-29T23:59:59.5+01:00"),
    ({**TEXT, "format": "byte"}, "size(self) == 5", "aGVsbG8=", "aGVsbG8A"),
    ({**EMBEDDED, **FREE}, "self.kind == 'Pod' && self.metadata.name == 'a'", _POD),
    (COUNT, "self == oldSelf", 1),
]

PROBES = [
    *(({"type": "string", "format": name}, *values) for name, values in _FORMATS.items()),
    *_KEYWORDS,
    *((ruled(TEXT, rule), *values) for rule, *values in _TEXT_RULES),
    *((ruled(schema, rule), *values) for schema, rule, *values in _RULES),
    (ruled(COUNT, "oldSelf.hasValue() || self < 5", optionalOldSelf=True), 1, 7),
]


def probe_crd():
    """One kind, with a field of its spec for each probe, and with a root rule and both subresources."""
    spec = record(replicas=COUNT, **{f"p{index}": schema for index, (schema, *_) in enumerate(PROBES)})
    definition = crd("Probe", GROUP, spec=spec)
    version = definition["spec"]["versions"][0]
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    version["subresources"] = {"status": {}, "scale": scale}
    root = record(spec=spec, metadata=record(name={"type": "string", "maxLength": 20}), status=record("a", a=COUNT))
    version["schema"]["openAPIV3Schema"] = ruled(root, "self.metadata.name != 'x'")
    return definition


def probe(index, value):
    return obj(f"{GROUP}/v1", "Probe", "probe", spec={f"p{index}": value})


def rich_probe():
    """An object with everything but a probe: metadata, a status and replicas."""
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1", "controller": True}
    metadata = {
        "labels": {"a.io/b": "c"},
        "annotations": {"A.io/b": "any text"},
        "finalizers": ["a.io/b"],
        "ownerReferences": [owner],
        "generateName": "a-",
        "creationTimestamp": None,
    }
    return obj(f"{GROUP}/v1", "Probe", "probe", metadata=metadata, spec={"replicas": 1}, status={"a": 1})
