"""The package schema from which Pulumi generates an SDK for each language."""

import pytest

from fleetup.remote.schema import PLATFORM, package_schema

TEXT, ANY = {"type": "string"}, {"$ref": "pulumi.json#/Any"}
PLAIN = {"plain": True}


@pytest.fixture(scope="module")
def schema():
    return package_schema()


@pytest.mark.parametrize(
    ("owner", "key", "expected"),
    [
        ("ClusterSpec", "location", TEXT | PLAIN),
        ("ClusterSpec", "secretsKey", TEXT),
        ("ClusterSpec", "zones", {"type": "array", "items": TEXT} | PLAIN),
        ("ClusterSpec", "registries", {"type": "array", "items": TEXT | PLAIN} | PLAIN),
        ("ClusterSpec", "addons", {"$ref": "#/types/fleetup:index:AddonsSpec"} | PLAIN),
        ("IdentitySpec", "googleAccount", {"oneOf": [{"type": "boolean"} | PLAIN, TEXT | PLAIN]} | PLAIN),
        ("ReleaseSpec", "values", {"type": "object", "additionalProperties": ANY} | PLAIN),
        ("Platform", "vars", {"type": "object", "additionalProperties": ANY} | PLAIN),
    ],
)
def test_an_argument_is_plain_where_the_spec_refuses_an_output(schema, owner, key, expected):
    token = f"fleetup:index:{owner}"
    found = schema["resources"][token]["inputProperties"] if token == PLATFORM else schema["types"][token]["properties"]
    assert {name: value for name, value in found[key].items() if name != "description"} == expected


def test_a_result_is_required_unless_it_may_be_absent(schema):
    assert schema["types"]["fleetup:index:ClusterResult"]["required"] == ["id", "location", "endpoint", "kubeconfig"]
