"""The Pulumi package schema of the component, derived from the same models as a stack file's."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from fleetup.spec.schema import Schema, settings_schema

PLATFORM = "fleetup:index:Platform"
_ANY = {"$ref": "pulumi.json#/Any"}
_TEXT = {"type": "string"}
_RESULTS = {
    "clusters": ("ClusterResult", dict.fromkeys(("id", "location", "endpoint", "membership", "kubeconfig"), _TEXT)),
    "addresses": ("AddressResult", {"name": _TEXT, "ip": _TEXT}),
    "certificates": ("CertificateResult", {"name": _TEXT, "map": _TEXT, "records": _ANY}),
    "identities": ("IdentityResult", {"email": _TEXT, "principal": _TEXT}),
    "iap": ("IapResult", {"backends": _ANY}),
}
OUTPUTS = (*_RESULTS, "values")
"""Those of `Platform.export`. Each is a map by the user's keys."""


def package_schema() -> dict[str, Any]:
    settings = settings_schema()
    types = {name: _object(each) for name, each in settings["$defs"].items()}
    types |= {name: {"type": "object", "properties": fields} for name, fields in _RESULTS.values()}
    outputs = {key: _map(_reference(name)) for key, (name, _) in _RESULTS.items()} | {"values": _map(_ANY)}
    project = {
        **_TEXT,
        "plain": True,
        "description": "The Google Cloud project. Default: that of the Google provider, or `gcp:project`.",
    }
    # `programVars` stands in for a Python program's vars, which here are given as `vars`.
    arguments = {key: each for key, each in _object(settings)["properties"].items() if key != "programVars"}
    platform = {
        "isComponent": True,
        "description": "Clusters in a fleet, with their features, releases and objects. It takes a stack file's keys.",
        "inputProperties": {"project": project, **arguments},
        "properties": outputs,
        "required": list(OUTPUTS),
    }
    return {
        "name": "fleetup",
        "version": version("fleetup"),
        "license": "Apache-2.0",
        "resources": {PLATFORM: platform},
        "types": {f"fleetup:index:{name}": each for name, each in types.items()},
    }


def _object(schema: Schema) -> dict[str, Any]:
    properties = {key: _type(each) | _description(each) for key, each in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def _description(schema: Schema) -> dict[str, str]:
    choices = [each for choice in schema.get("anyOf", [schema]) for each in choice.get("enum", ())]
    listed = f"One of: {', '.join(map(str, choices))}." if choices else ""
    return {"description": " ".join(filter(None, (schema.get("description"), listed)))}


def _type(schema: Schema) -> dict[str, Any]:
    if "$ref" in schema:
        return _reference(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        choices = [_type(each) for each in schema["anyOf"] if each.get("type") != "null"]
        return choices[0] if len(choices) == 1 else _ANY if _ANY in choices else {"oneOf": choices}
    match schema.get("type"):
        case "array":
            return {"type": "array", "items": _type(schema["items"])}
        case "object" if "properties" not in schema:
            values = next(iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties"))
            return _map(_type(values) if isinstance(values, dict) else _ANY)
        case "string" | "integer" | "number" | "boolean" as name:
            return {"type": name}
    return _ANY


def _reference(name: str) -> dict[str, Any]:
    return {"$ref": f"#/types/fleetup:index:{name}"}


def _map(values: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": values}
