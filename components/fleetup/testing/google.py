"""The outputs that Google computes, in the forms that its provider gives them."""

import base64
import hashlib
import re
from collections.abc import Callable
from typing import Any

PROJECT = "test-project"
PROJECT_NUMBER = "123456789012"

_Values = dict[str, Any]
_Created = tuple[str, _Values]

_LOOKUPS = {
    "gcp:container/getCluster:getCluster": "locations/{location}/clusters/{name}",
    "gcp:gkehub/getFeature:getFeature": "locations/{location}/features/{name}",
}


def created(type: str, inputs: _Values) -> _Created | None:
    """The id and the computed outputs of a new resource, if its type is known here. `inputs` has project and name."""
    make = _RESOURCES.get(type)
    return make(inputs) if make else None


def found(id: str) -> _Values:
    """The outputs of a resource that is read with `.get()`. A cluster is a member of its own project's fleet."""
    match = re.fullmatch(r"projects/([^/]+)/locations/([^/]+)/clusters/([^/]+)", id)
    if not match:
        return {}
    project, location, name = match.groups()
    inputs = {"project": project, "location": location, "fleet": {"project": project}}
    return inputs | _cluster({**inputs, "name": name})[1]


def called(token: str, args: _Values, project: str) -> _Values:
    """The result of a provider function; empty for one that is not known here. The project has nothing to find."""
    if token in _LOOKUPS:
        raise LookupError(f"projects/{args.get('project', project)}/{_LOOKUPS[token].format_map(args)} not found")
    if token != "gcp:organizations/getProject:getProject":
        return {}
    project = args.get("projectId", project)
    return {"id": f"projects/{project}", "projectId": project, "name": project, "number": PROJECT_NUMBER}


def _cluster(inputs: _Values) -> _Created:
    name, location = inputs["name"], inputs.get("location", "us-central1")
    path = f"projects/{inputs['project']}/locations/{location}/clusters/{name}"
    digest = hashlib.sha256(path.encode())
    endpoints = inputs.get("controlPlaneEndpointsConfig", {})
    host = f"gke-{digest.hexdigest()[:36]}.{location}.gke.goog"
    has_address = endpoints.get("ipEndpointsConfig", {}).get("enabled", True)
    outputs = {
        "endpoint": f"203.0.113.{digest.digest()[0]}" if has_address else host,
        "controlPlaneEndpointsConfig": {
            **endpoints,
            "dnsEndpointConfig": {**endpoints.get("dnsEndpointConfig", {}), "endpoint": host},
        },
        "masterAuth": {"clusterCaCertificate": base64.b64encode(f"CA of {name}".encode()).decode()},
        "masterVersion": "1.34.1-gke.1000",
        "selfLink": f"https://container.googleapis.com/v1/{path}",
    }
    if fleet := inputs.get("fleet"):
        # Even a zonal cluster's membership is regional.
        region = "-".join(location.split("-")[:2])
        outputs["fleet"] = {
            **fleet,
            "membership": f"//gkehub.googleapis.com/projects/{fleet['project']}/locations/{region}/memberships/{name}",
            "membershipId": name,
            "membershipLocation": region,
            "preRegistered": False,
        }
    return path, outputs


def _node_pool(inputs: _Values) -> _Created:
    cluster = f"projects/{inputs['project']}/locations/{inputs.get('location')}/clusters/{inputs.get('cluster')}"
    return f"{cluster}/nodePools/{inputs['name']}", {}


def _compute(collection: str, **outputs: str) -> Callable[[_Values], _Created]:
    def make(inputs: _Values) -> _Created:
        scope = f"regions/{inputs['region']}" if "region" in inputs else "global"
        path = f"projects/{inputs['project']}/{scope}/{collection}/{inputs['name']}"
        return path, {"selfLink": f"https://www.googleapis.com/compute/v1/{path}", **outputs}

    return make


def _account(inputs: _Values) -> _Created:
    email = f"{inputs.get('accountId', inputs['name'])}@{inputs['project']}.iam.gserviceaccount.com"
    path = f"projects/{inputs['project']}/serviceAccounts/{email}"
    return path, {"email": email, "member": f"serviceAccount:{email}", "name": path}


_RESOURCES: dict[str, Callable[[_Values], _Created]] = {
    "gcp:compute/globalAddress:GlobalAddress": _compute("addresses", address="198.51.100.1"),
    "gcp:compute/network:Network": _compute("networks"),
    "gcp:compute/router:Router": _compute("routers"),
    "gcp:compute/subnetwork:Subnetwork": _compute("subnetworks"),
    "gcp:container/cluster:Cluster": _cluster,
    "gcp:container/nodePool:NodePool": _node_pool,
    "gcp:gkehub/feature:Feature": lambda i: (f"projects/{i['project']}/locations/global/features/{i['name']}", {}),
    "gcp:gkehub/fleet:Fleet": lambda i: (f"projects/{i['project']}/locations/global/fleets/default", {}),
    "gcp:projects/service:Service": lambda i: (f"{i['project']}/{i.get('service')}", {}),
    "gcp:serviceaccount/account:Account": _account,
}
