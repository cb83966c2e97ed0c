"""Installs Google's CRDs on one cluster, late, and again whenever one is deleted."""

import time
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

import yaml

from fleetup.sandbox.clusters.api import Api, Object
from fleetup.sandbox.google.cloud import Resource
from fleetup.sandbox.google.rollout import GKE
from fleetup.sandbox.google.world import Google

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_CONSTRAINTS = "constraints.gatekeeper.sh"


class Installer:
    def __init__(self, api: Api, google: Google, cluster: Resource) -> None:
        self._api, self._google, self._cluster = api, google, cluster
        self._missing_since: dict[str, float] = {}

    def reconcile(self) -> bool:
        """Whether any CRD is still to come."""
        installers = self._google.installers(self._cluster.id)
        wanted = {crd_name(kind): (name, kind) for name in sorted(installers) for kind in self._kinds(name)}
        present, now = self._api.names(_CRDS), time.monotonic()
        self._missing_since = {name: self._missing_since.get(name, now) for name in wanted if name not in present}
        prompt = [name for name, (installer, _) in wanted.items() if installer == GKE]
        for name in due(self._missing_since, now, self._google.crd_delay, prompt):
            installer, kind = wanted[name]
            if namespace := catalogue()[installer].get("namespace"):
                body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
                self._api.apply("/api/v1/namespaces", body)
            # Recorded first, so that whoever sees the CRD finds its event.
            self._google.record("install", "crd", self._cluster.name, name)
            self._api.apply(_CRDS, definition(kind))
            del self._missing_since[name]
        return bool(self._missing_since)

    def _kinds(self, installer: str) -> list[Object]:
        kinds: list[Object] = catalogue()[installer]["kinds"]
        path = "/apis/templates.gatekeeper.sh/v1/constrainttemplates"
        if installer != "policycontroller" or not self._api.names(path):
            return kinds
        return kinds + [kind for template in self._api.get(path)["items"] if (kind := constraint_kind(template))]


def due(missing_since: Mapping[str, float], now: float, delay: float | None, prompt: Collection[str]) -> list[str]:
    """The missing CRDs to install now. Those in `prompt` come with the cluster, whatever the delay."""
    return [
        name for name, since in missing_since.items() if name in prompt or (delay is not None and now - since >= delay)
    ]


@cache
def catalogue() -> dict[str, Object]:
    """Each installer's kinds and namespace."""
    found: dict[str, Object] = yaml.safe_load(Path(__file__).with_name("crds.yaml").read_bytes())["installers"]
    return found


def constraint_kind(template: Object) -> Object | None:
    """The kind that Policy Controller adds for a ConstraintTemplate, which must be named after it."""
    name = template.get("spec", {}).get("crd", {}).get("spec", {}).get("names", {}).get("kind", "")
    if name.lower() != template["metadata"]["name"]:
        return None
    return {"kind": name, "plural": name.lower(), "group": _CONSTRAINTS, "versions": ["v1beta1"], "scope": "Cluster"}


def crd_name(kind: Object) -> str:
    return f"{kind['plural']}.{kind['group']}"


def definition(kind: Object) -> Object:
    """The CRD for one entry of `crds.yaml`."""
    schema = {"type": "object", "properties": {"spec": kind.get("spec", _OPEN), "status": _OPEN}}
    # The API server refuses a group under k8s.io without this annotation.
    approval = {"api-approved.kubernetes.io": "unapproved, a stand-in"} if kind["group"].endswith(".k8s.io") else {}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": crd_name(kind), "annotations": approval},
        "spec": {
            "group": kind["group"],
            "scope": kind.get("scope", "Namespaced"),
            "names": {"kind": kind["kind"], "plural": kind["plural"], "shortNames": kind.get("shortNames", [])},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": version == kind["versions"][0],
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": schema},
                }
                for version in kind["versions"]
            ],
        },
    }
