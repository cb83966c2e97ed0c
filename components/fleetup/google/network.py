"""A VPC with a subnet for each cluster and NAT for each region."""

from dataclasses import dataclass

import pulumi
import pulumi_gcp as gcp

from fleetup.google.apis import Apis
from fleetup.google.arguments import Arguments, keywords
from fleetup.problems import refuse
from fleetup.spec.names import fitted_name
from fleetup.spec.network import NetworkSpec
from fleetup.spec.ranges import Ranges, RangesSpec, allocate, check_ranges

PODS_RANGE = "pods"
SERVICES_RANGE = "services"


@dataclass(frozen=True)
class Subnet:
    resource: gcp.compute.Subnetwork
    ranges: Ranges
    nat: gcp.compute.RouterNat


def subnet_arguments(name: str, region: str, ranges: Ranges) -> Arguments:
    secondary = {PODS_RANGE: ranges.pods, SERVICES_RANGE: ranges.services}
    return {
        "name": name,
        "region": region,
        "ipCidrRange": str(ranges.nodes),
        "secondaryIpRanges": [{"rangeName": key, "ipCidrRange": str(cidr)} for key, cidr in secondary.items() if cidr],
        "privateIpGoogleAccess": True,
    }


class Network(pulumi.ComponentResource):
    """A VPC called `spec.name`, or else `name`. Clusters add their subnets to it.

    Give it the `apis` of your other components to enable each API once; else it makes its own, for `gcp:project`.
    """

    def __init__(
        self,
        name: str,
        spec: NetworkSpec | None = None,
        *,
        apis: Apis | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("fleetup:google:Network", name, None, opts)
        self.name = name
        self.apis = apis or Apis(name, opts=pulumi.ResourceOptions(parent=self))
        self.vpc_name = (spec and spec.name) or fitted_name(name)
        self.resource = gcp.compute.Network(
            name,
            name=self.vpc_name,
            project=self.apis.project,
            auto_create_subnetworks=False,
            routing_mode="GLOBAL",
            opts=pulumi.ResourceOptions(parent=self, depends_on=self.apis.enable("compute")),
        )
        self.id = self.resource.id
        self.subnets: dict[str, Subnet] = {}
        self._ranges: dict[str, RangesSpec] = {}
        self._nats: dict[str, gcp.compute.RouterNat] = {}
        self.register_outputs({})

    def add_subnet(self, key: str, *, region: str, ranges: RangesSpec) -> Subnet:
        """The subnet for the cluster `key`. Raises `InvalidInput` if it overlaps an earlier one."""
        refuse(check_ranges({**self._ranges, key: ranges}, prefix=""))
        self._ranges[key] = ranges
        allocated = allocate(key, ranges)
        arguments = subnet_arguments(fitted_name(f"{self.vpc_name}-{key}"), region, allocated)
        resource = gcp.compute.Subnetwork(
            f"{self.name}/{key}",
            project=self.apis.project,
            network=self.id,
            # In a new region it keeps its ranges, which the VPC cannot hold twice.
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=True),
            **keywords(gcp.compute.SubnetworkArgs, arguments),
        )
        self.subnets[key] = Subnet(resource, allocated, self._nat(region))
        return self.subnets[key]

    def _nat(self, region: str) -> gcp.compute.RouterNat:
        if region not in self._nats:
            name, google_name = f"{self.name}/{region}", fitted_name(f"{self.vpc_name}-{region}")
            opts = pulumi.ResourceOptions(parent=self)
            router = gcp.compute.Router(
                name, name=google_name, project=self.apis.project, region=region, network=self.id, opts=opts
            )
            self._nats[region] = gcp.compute.RouterNat(
                name,
                name=google_name,
                project=self.apis.project,
                region=region,
                router=router.name,
                nat_ip_allocate_option="AUTO_ONLY",
                # A list of subnets would keep one from being deleted when its cluster moves.
                source_subnetwork_ip_ranges_to_nat="ALL_SUBNETWORKS_ALL_IP_RANGES",
                opts=opts,
            )
        return self._nats[region]
