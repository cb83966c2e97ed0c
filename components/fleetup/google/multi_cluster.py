"""The two features that span the fleet and take no settings for each member."""

from collections.abc import Sequence

import pulumi

from fleetup.google.apis import Apis
from fleetup.google.cleanup import declare_cleanup
from fleetup.google.cluster import Cluster
from fleetup.google.feature import Feature, require_clusters
from fleetup.google.fleet import Fleet
from fleetup.spec.google_kinds import SOURCES
from fleetup.spec.ownership import OwnershipSpec
from fleetup.spec.waits import WaitsSpec

_DISCOVERY = "multiclusterservicediscovery"
_INGRESS = "multiclusteringress"
_IMPORTER = (
    "principal://iam.googleapis.com/projects/{number}/locations/global"
    "/workloadIdentityPools/{project}.svc.id.goog/subject/ns/gke-mcs/sa/gke-mcs-importer"
)


class _MultiClusterFeature(Feature):
    """Google refuses to turn these off until it has cleaned up after their objects."""

    def _serve_objects(self) -> None:
        cleanup = declare_cleanup(
            self.name,
            f"projects/{self.fleet.project}/locations/global/features/{self._hub_name}",
            turn_off=self.owned,
            auth=next(iter(self.clusters.values())).auth,
            timeout=self._timeouts.delete_timeout,
            opts=pulumi.ResourceOptions(parent=self, depends_on=[self.resource]),
        )
        self.done.append(cleanup)
        for cluster in self.clusters.values():
            self._expect_kinds(cluster, after=[cleanup])


class MultiClusterServices(_MultiClusterFeature):
    """ServiceExport and ServiceImport. Google gives them to every member; `clusters` are those that rely on them."""

    source = SOURCES["multiClusterServices"]
    _token = "fleetup:google:MultiClusterServices"
    _hub_name = _DISCOVERY
    _services = (_DISCOVERY, "trafficdirector", "dns", "cloudresourcemanager", "connectgateway")

    def __init__(
        self,
        name: str,
        *,
        fleet: Fleet,
        clusters: Sequence[Cluster],
        ownership: OwnershipSpec | None = None,
        wait_for_crds: bool = True,
        waits: WaitsSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        require_clusters(name, clusters)
        super().__init__(
            name,
            fleet=fleet,
            clusters=clusters,
            ownership=ownership,
            wait_for_crds=wait_for_crds,
            waits=waits,
            opts=opts,
        )
        roles = [] if self._ownership.existing else self._allow_discovery()
        self._enable({}, after=[*roles, *_earlier(fleet)])
        self._serve_objects()
        self.register_outputs({})

    def _allow_discovery(self) -> list[pulumi.Resource]:
        members, roles = self.fleet.members.values(), []
        projects = {member.apis.project: member.apis for member in members}
        for project, apis in sorted(projects.items()):
            importer = pulumi.Output.format(_IMPORTER, number=apis.project_number, project=project)
            # The importer's identity pool appears with the project's first cluster.
            first = [member.resource for member in members if member.apis.project == project]
            roles += [self._grant(apis, "roles/compute.networkViewer", importer, to="importer", after=first)]
            roles += apis.enable(*self._services)
        for project, apis in sorted((projects | _network_projects(self.fleet)).items()):
            if project != self.fleet.project:
                agent = self.fleet.apis.agent(_DISCOVERY)
                roles += [self._grant(apis, f"roles/{_DISCOVERY}.serviceAgent", agent, to="agent")]
        return roles


class MultiClusterIngress(_MultiClusterFeature):
    """MultiClusterIngress and MultiClusterService on `config_cluster`; with its Gateway API, multi-cluster Gateways."""

    source = SOURCES["multiClusterIngress"]
    _token = "fleetup:google:MultiClusterIngress"
    _hub_name = _INGRESS
    _services = (_INGRESS, _DISCOVERY)

    def __init__(
        self,
        name: str,
        *,
        fleet: Fleet,
        config_cluster: Cluster,
        ownership: OwnershipSpec | None = None,
        wait_for_crds: bool = True,
        waits: WaitsSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(
            name,
            fleet=fleet,
            clusters=[config_cluster],
            ownership=ownership,
            wait_for_crds=wait_for_crds,
            waits=waits,
            opts=opts,
        )
        self.config_cluster = config_cluster
        gateways = (
            self._allow_gateways() if config_cluster.spec.has_gateway_api and not self._ownership.existing else []
        )
        # The project's id, as in Google's guide. The provider compares this as text, so it must keep one form.
        membership = config_cluster.membership_path(fleet.project)
        self._enable(
            {"spec": {"multiclusteringress": {"configMembership": membership}}},
            after=[*config_cluster.ready, *gateways, *_earlier(fleet)],
        )
        self._serve_objects()
        self.register_outputs({})

    def _allow_gateways(self) -> list[pulumi.Resource]:
        home, agent = self.fleet.apis, self.fleet.apis.agent(_INGRESS)
        projects = {home.project: home} | {member.apis.project: member.apis for member in self.fleet.members.values()}
        hosts = [apis for project, apis in _network_projects(self.fleet).items() if project != home.project]
        return [
            *(self._grant(apis, "roles/container.admin", agent, to="agent") for apis in projects.values()),
            *(self._grant(apis, "roles/compute.networkUser", agent, to="agent") for apis in hosts),
            *home.enable("trafficdirector", "dns"),
        ]


def _network_projects(fleet: Fleet) -> dict[str, Apis]:
    return {member.network.apis.project: member.network.apis for member in fleet.members.values() if member.network}


def _earlier(fleet: Fleet) -> list[pulumi.Resource]:
    """Every member, since each holds backends, and the other of the two features: enabled at once, they can race."""
    return [
        *(member.resource for member in fleet.members.values()),
        *(fleet.features[name] for name in (_DISCOVERY, _INGRESS) if name in fleet.features),
    ]
