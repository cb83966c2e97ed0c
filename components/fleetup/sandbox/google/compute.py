"""Networks, and what stands on them."""

import re
from ipaddress import IPv4Network
from itertools import combinations
from typing import Any, ClassVar

from fleetup.sandbox.google.cloud import Cloud, Refusal, Resource
from fleetup.sandbox.google.properties import UNKNOWN, Properties, known_text, last_segment
from fleetup.sandbox.google.rules import Failures, Rules


def network_id(inputs: Properties) -> str:
    return resolve(inputs["network"], f"projects/{inputs['project']}/global/networks")


def resolve(reference: str, collection: str) -> str:
    """The id that a self link, an id or a bare name in `collection` stands for."""
    found = re.search(r"projects/.+", reference)
    return found[0] if found else f"{collection}/{reference}"


class _Compute(Rules):
    api = "compute"
    computed: ClassVar[tuple[str, ...]] = ("selfLink",)

    def compute(self, cloud: Cloud, inputs: Properties, old: Resource | None) -> dict[str, Any]:
        return {"selfLink": f"https://www.googleapis.com/compute/v1/{self.id(inputs)}"}


class Network(_Compute):
    token = "gcp:compute/network:Network"
    id_format = "projects/{project}/global/networks/{name}"
    replaced_by = ("name", "autoCreateSubnetworks", "description")


class Subnetwork(_Compute):
    token = "gcp:compute/subnetwork:Subnetwork"
    id_format = "projects/{project}/regions/{region}/subnetworks/{name}"
    required = ("network", "ipCidrRange")
    replaced_by = ("name", "network", "region")
    computed = ("selfLink", "gatewayAddress")
    from_provider = ("project", "region")

    def replacing(self, old: Properties, new: Properties) -> list[str]:
        before, after = old["ipCidrRange"], new["ipCidrRange"]
        grows = after != UNKNOWN and _range(before).subnet_of(_range(after))
        return super().replacing(old, new) + ([] if grows else ["ipCidrRange"])

    def uses(self, inputs: Properties) -> list[str]:
        return [network_id(inputs)]

    def admit(self, cloud: Cloud, inputs: Properties, old: Resource | None) -> None:
        if not 9 <= _range(inputs["ipCidrRange"]).prefixlen <= 29:
            raise Refusal(400, f"Invalid IPCidrRange: {inputs['ipCidrRange']} must be between /9 and /29")
        neighbours = [
            other.inputs
            for other in cloud.of_type(self.token)
            if other is not old and network_id(other.inputs) == network_id(inputs)
        ]
        ranges = [(subnet["name"], cidr) for subnet in (inputs, *neighbours) for cidr in _ranges(subnet)]
        for (_, ours), (name, theirs) in combinations(ranges, 2):
            if ours.overlaps(theirs):
                raise Refusal(400, f"Invalid IPCidrRange: {ours} conflicts with {theirs} of subnetwork '{name}'")

    def compute(self, cloud: Cloud, inputs: Properties, old: Resource | None) -> dict[str, Any]:
        return super().compute(cloud, inputs, old) | {"gatewayAddress": str(_range(inputs["ipCidrRange"])[1])}


class Router(_Compute):
    token = "gcp:compute/router:Router"
    id_format = "projects/{project}/regions/{region}/routers/{name}"
    required = ("network",)
    replaced_by = ("name", "network", "region")
    from_provider = ("project", "region")

    def uses(self, inputs: Properties) -> list[str]:
        return [network_id(inputs)]


class RouterNat(Rules):
    token = "gcp:compute/routerNat:RouterNat"
    api = "compute"
    required = ("router", "sourceSubnetworkIpRangesToNat")
    replaced_by = ("name", "router", "region")
    from_provider = ("project", "region")

    def id(self, inputs: Properties) -> str:
        return f"{inputs['project']}/{inputs['region']}/{last_segment(inputs['router'])}/{inputs['name']}"

    def owners(self, inputs: Properties) -> list[str]:
        return [resolve(inputs["router"], "projects/{project}/regions/{region}/routers".format_map(inputs))]

    def uses(self, inputs: Properties) -> list[str]:
        collection = "projects/{project}/regions/{region}/subnetworks".format_map(inputs)
        return [resolve(subnet["name"], collection) for subnet in inputs.get("subnetworks", ())]


class Firewall(_Compute):
    token = "gcp:compute/firewall:Firewall"
    id_format = "projects/{project}/global/firewalls/{name}"
    required = ("network",)
    replaced_by = ("name", "network", "direction")

    def check(self, inputs: Properties) -> Failures:
        failures = super().check(inputs)
        if ("allows" in inputs) == ("denies" in inputs):
            failures["allows"] = "exactly one of allows and denies must be set"
        direction = inputs.get("direction", "INGRESS")
        sources = ("sourceRanges", "sourceTags", "sourceServiceAccounts")
        if known_text(direction) and direction == "INGRESS" and not any(map(inputs.get, sources)):
            failures["sourceRanges"] = f"an ingress rule needs one of {', '.join(sources)}"
        return failures

    def uses(self, inputs: Properties) -> list[str]:
        return [network_id(inputs)]


def _ranges(subnet: Properties) -> list[IPv4Network]:
    return [_range(entry["ipCidrRange"]) for entry in (subnet, *subnet.get("secondaryIpRanges", ()))]


def _range(text: str) -> IPv4Network:
    try:
        return IPv4Network(text)
    except ValueError as error:
        raise Refusal(400, f"Invalid IPCidrRange: {error}") from error
