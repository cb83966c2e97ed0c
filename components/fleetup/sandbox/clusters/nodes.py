"""Stands in for the scheduler, the kubelets and the load balancers. Nothing runs: objects only say that it does."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from ipaddress import IPv4Network
from itertools import cycle

from fleetup.sandbox.clusters.api import Api, Object
from fleetup.sandbox.clusters.pods import failure_delay, is_pullable, pod_status
from fleetup.sandbox.clusters.storage import CLAIMS, NODE, claims_of, key_of


class Nodes:
    def __init__(self, api: Api) -> None:
        self._api = api
        # Ranges reserved for benchmarks and for documentation, which lead nowhere.
        self._pod_addresses = map(str, cycle(IPv4Network("198.18.0.0/16").hosts()))
        self._public_addresses = map(str, cycle(IPv4Network("203.0.113.0/24").hosts()))
        self._failures: dict[str, float] = {}
        """When each Pod that is still to fail will do so, by its UID."""

    def reconcile(self) -> bool:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for pod in self._api.get("/api/v1/pods", fieldSelector="spec.nodeName!=")["items"]:
            # A Pod on a node is only marked for deletion, and its kubelet does the rest.
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                self._api.delete(_path(pod), {"uid": pod["metadata"]["uid"]}, gracePeriodSeconds=0)
        for pod in self._schedule(self._api.get("/api/v1/pods", fieldSelector="status.phase=Pending")["items"]):
            if is_pullable(pod["spec"]) or not pod["status"].get("containerStatuses"):
                self._api.set_status("pods", pod, pod_status(pod["spec"], next(self._pod_addresses), now))
                if delay := failure_delay(pod["spec"]):
                    self._failures[pod["metadata"]["uid"]] = time.monotonic() + delay
        self._fail(now)
        for service in self._api.get("/api/v1/services", fieldSelector="spec.type=LoadBalancer")["items"]:
            if not service["status"]["loadBalancer"].get("ingress"):
                address = service["spec"].get("loadBalancerIP") or next(self._public_addresses)
                self._api.set_status("services", service, {"loadBalancer": {"ingress": [{"ip": address}]}})
        return bool(self._failures)

    def _fail(self, now: str) -> None:
        due = {uid for uid, moment in self._failures.items() if moment <= time.monotonic()}
        for pod in self._api.get("/api/v1/pods")["items"] if due else ():
            if pod["metadata"]["uid"] in due:
                self._api.set_status("pods", pod, pod_status(pod["spec"], pod["status"]["podIP"], now, math.inf))
        self._failures = {uid: moment for uid, moment in self._failures.items() if uid not in due}

    def _schedule(self, pods: list[Object]) -> Iterator[Object]:
        """The Pods whose claims are all bound. Those with a claim get a node, since only then do they protect it."""
        claims = self._api.items(CLAIMS) if any(any(claims_of(pod)) for pod in pods) else []
        usable = {
            key_of(c) for c in claims if c["status"]["phase"] == "Bound" and "deletionTimestamp" not in c["metadata"]
        }
        for pod in pods:
            needed = set(claims_of(pod))
            if needed <= usable and "deletionTimestamp" not in pod["metadata"]:
                if needed and not pod["spec"].get("nodeName"):
                    binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"kind": "Node", "name": NODE}}
                    self._api.create(f"{_path(pod)}/binding", binding)
                yield pod


def _path(pod: Object) -> str:
    return "/api/v1/namespaces/{}/pods/{}".format(*key_of(pod))
