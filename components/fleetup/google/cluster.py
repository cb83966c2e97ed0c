"""A GKE cluster with its subnet, node account, node pools, fleet membership and access."""

from collections.abc import Iterator

import pulumi
import pulumi_gcp as gcp

from fleetup.google.arguments import keywords
from fleetup.google.cluster_arguments import cluster_arguments, node_pool_arguments
from fleetup.google.fleet import Fleet
from fleetup.google.kubeconfig import render_kubeconfig
from fleetup.google.network import Network
from fleetup.kubernetes.access import ClusterAccess
from fleetup.problems import Problem, refuse
from fleetup.spec.clusters import ClusterSpec, NodePoolSpec, check_cluster
from fleetup.spec.google_kinds import SOURCES
from fleetup.spec.names import fitted_name
from fleetup.spec.waits import WaitsSpec

_ACCOUNT_ID_LIMIT = 30


class Cluster(pulumi.ComponentResource):
    """A cluster with private nodes in `network` and its project. It joins `fleet` unless `spec.join_fleet` is off.

    `name` is its key: it names the kubeconfig's context and decides the allocated ranges. To come after the cluster,
    depend on `ready`; the component itself stands for its waits too.
    """

    id: pulumi.Output[str]
    location: pulumi.Output[str]
    endpoint: pulumi.Output[str]
    """The host in the kubeconfig: a DNS name or an address, as `spec.access` says."""
    kubeconfig: pulumi.Output[str]
    membership: pulumi.Output[str] | None
    """`projects/NUMBER/locations/L/memberships/M`; None outside a fleet."""

    def __init__(
        self,
        name: str,
        spec: ClusterSpec,
        *,
        network: Network,
        fleet: Fleet | None = None,
        waits: WaitsSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        fleet = fleet if spec.join_fleet else None
        refuse([*check_cluster(name, spec, name), *_check_fleet(name, network, fleet)])
        super().__init__("fleetup:google:Cluster", name, None, opts)
        self.name, self.spec, self.network, self.fleet = name, spec, network, fleet
        self.node_account = gcp.serviceaccount.Account(
            name,
            project=network.apis.project,
            account_id=fitted_name(f"gke-{network.vpc_name}-{name}", _ACCOUNT_ID_LIMIT),
            display_name=f"Nodes of the GKE cluster {name}",
            opts=pulumi.ResourceOptions(parent=self, depends_on=network.apis.enable("iam")),
        )
        """What the nodes run as. It may write logs and metrics: grant it more to pull private images."""
        self.resource = self._declare_cluster()
        self.node_pools = {key: self._declare_pool(key, pool) for key, pool in spec.pools.items()}
        self.ready: list[pulumi.Resource] = [self.resource, *self.node_pools.values()]
        """Once these exist, pods can run."""

        self.id, self.location = self.resource.id, self.resource.location
        self.endpoint, self.kubeconfig = self._route()
        self.membership = None
        if fleet:
            fleet.members[name] = self.resource
            self.membership = self.membership_path(fleet.apis.project_number)
        self.access = self._declare_access(waits or WaitsSpec())
        self.register_outputs({"location": self.location, "endpoint": self.endpoint, "membership": self.membership})

    def membership_path(self, project: pulumi.Input[str]) -> pulumi.Output[str]:
        """The membership under the fleet project's id or number. Google's own output has either."""
        joined = self.resource.fleet
        path = "projects/{}/locations/{}/memberships/{}"
        return pulumi.Output.format(path, project, joined.membership_location, joined.membership_id)

    def _declare_cluster(self) -> gcp.container.Cluster:
        apis = self.network.apis
        subnet = self.network.add_subnet(self.name, region=self.spec.region, ranges=self.spec.ranges)
        role = apis.grant(
            "roles/container.defaultNodeServiceAccount", self.node_account.member, to=f"{self.name}/nodes", parent=self
        )
        arguments = cluster_arguments(
            self.name,
            self.spec,
            project=apis.project,
            fleet_project=self.fleet.project if self.fleet else None,
            network=self.network.id,
            subnetwork=subnet.resource.id,
            ranges=subnet.ranges,
            node_account=self.node_account.email,
        )
        opts = pulumi.ResourceOptions(
            parent=self,
            # A first member would make the fleet itself, and ours would then already exist.
            depends_on=[*apis.enable("container"), subnet.nat, role, *([self.fleet.resource] if self.fleet else [])],
            # Its successor needs the same pod range, and usually the same name.
            delete_before_replace=True,
            # Google's protection refuses only after the pools and objects are gone; Pulumi's fails the preview.
            protect=self.spec.deletion_protection or None,
            # This describes the removed first pool. Google then reports another's, which would force a replacement.
            ignore_changes=None if self.spec.autopilot else ["nodeConfig"],
        )
        return gcp.container.Cluster(self.name, opts=opts, **keywords(gcp.container.ClusterArgs, arguments))

    def _declare_pool(self, key: str, spec: NodePoolSpec) -> gcp.container.NodePool:
        arguments = node_pool_arguments(key, spec, node_account=self.node_account.email)
        return gcp.container.NodePool(
            f"{self.name}/{key}",
            project=self.network.apis.project,
            # Taken from the cluster's outputs, these make the pool follow its replacement.
            cluster=self.resource.name,
            location=self.resource.location,
            # A new first count forces a new pool, and changes with `minNodes` or a manual resize.
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=False, ignore_changes=["initialNodeCount"]),
            **keywords(gcp.container.NodePoolArgs, arguments),
        )

    def _route(self) -> tuple[pulumi.Output[str], pulumi.Output[str]]:
        if self.spec.access == "dns":
            # Its certificate is a public one: trusting the cluster's CA instead fails.
            host: pulumi.Output[str] = self.resource.control_plane_endpoints_config.dns_endpoint_config.endpoint
            return host, host.apply(lambda known: render_kubeconfig(self.name, known))
        # The CA is public; it is marked secret only for sharing a block with a client key.
        ca_data = pulumi.Output.unsecret(self.resource.master_auth.cluster_ca_certificate)
        host = self.resource.endpoint
        return host, pulumi.Output.all(host, ca_data).apply(lambda known: render_kubeconfig(self.name, *known))

    def _declare_access(self, waits: WaitsSpec) -> ClusterAccess:
        opts = pulumi.ResourceOptions(parent=self, depends_on=self.ready)
        access = ClusterAccess(self.name, kubeconfig=self.kubeconfig, cluster=self.resource, opts=opts)
        access.add_source(SOURCES["gke"], after=self.ready, wait=False, timeout=waits.crd_timeout, parent=self)
        if self.spec.has_gateway_api:
            asked, timeout = bool(self.spec.gateway_api), waits.gateway_api_timeout
            access.add_source(SOURCES["gatewayApi"], after=self.ready, wait=asked, timeout=timeout, parent=self)
        return access


def _check_fleet(name: str, network: Network, fleet: Fleet | None) -> Iterator[Problem]:
    if fleet and fleet.project != network.apis.project:
        message = f'a fleet outside the cluster\'s project is not supported; use one in "{network.apis.project}"'
        yield Problem(f"{name}.fleet", message)
