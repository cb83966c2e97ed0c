"""The two features that span the fleet and take no settings for each member."""

from collections.abc import Sequence

import pulumi
import pulumi_gcp as gcp

from fleetup.google.cluster import Cluster
from fleetup.google.feature import Feature
from fleetup.google.fleet import Fleet
from fleetup.spec.google_kinds import SOURCES
from fleetup.spec.waits import CRD_TIMEOUT

_DISCOVERY = "multiclusterservicediscovery"
_INGRESS = "multiclusteringress"
_IMPORTER = (
    "principal://iam.googleapis.com/projects/{number}/locations/global"
    "/workloadIdentityPools/{project}.svc.id.goog/subject/ns/gke-mcs/sa/gke-mcs-importer"
)


class MultiClusterServices(Feature):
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
        wait_for_crds: bool = True,
        crd_timeout: str = CRD_TIMEOUT,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(
            name, fleet=fleet, clusters=clusters, wait_for_crds=wait_for_crds, crd_timeout=crd_timeout, opts=opts
        )
        importer = pulumi.Output.format(_IMPORTER, number=fleet.apis.project_number, project=fleet.project)
        # The importer's identity pool appears with the project's first cluster.
        members = list(fleet.members.values())
        role = fleet.apis.grant(
            "roles/compute.networkViewer", importer, to=f"{name}/importer", parent=self, after=members
        )
        self._enable({}, after=[role, *_earlier(fleet)])
        for cluster in self.clusters.values():
            self._expect_kinds(cluster, after=self.resource)
        self.register_outputs({})


class MultiClusterIngress(Feature):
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
        wait_for_crds: bool = True,
        crd_timeout: str = CRD_TIMEOUT,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__(
            name,
            fleet=fleet,
            clusters=[config_cluster],
            wait_for_crds=wait_for_crds,
            crd_timeout=crd_timeout,
            opts=opts,
        )
        self.config_cluster = config_cluster
        gateways = self._allow_gateways() if config_cluster.spec.has_gateway_api else []
        # The project's id, as in Google's guide. The provider compares this as text, so it must keep one form.
        membership = config_cluster.membership_path(fleet.project)
        self._enable(
            {"spec": {"multiclusteringress": {"configMembership": membership}}},
            after=[*config_cluster.ready, *gateways, *_earlier(fleet)],
        )
        self._expect_kinds(config_cluster, after=self.resource)
        self.register_outputs({})

    def _allow_gateways(self) -> list[pulumi.Resource]:
        apis = self.fleet.apis
        # Google makes a service agent only on first use, and IAM refuses a member that does not exist.
        agent = gcp.projects.ServiceIdentity(
            self.name,
            project=apis.project,
            service=f"{_INGRESS}.googleapis.com",
            opts=pulumi.ResourceOptions(parent=self, depends_on=apis.enable(_INGRESS)),
        )
        # The identity's own `member` is empty unless Google chooses to return an email.
        member = pulumi.Output.format(
            "serviceAccount:service-{}@gcp-sa-{}.iam.gserviceaccount.com", apis.project_number, _INGRESS
        )
        role = apis.grant("roles/container.admin", member, to=f"{self.name}/agent", parent=self, after=[agent])
        return [role, *apis.enable("trafficdirector", "dns")]


def _earlier(fleet: Fleet) -> list[pulumi.Resource]:
    """Every member, since each holds backends, and the other of the two features: enabled at once, they can race."""
    return [
        *fleet.members.values(),
        *(fleet.features[name] for name in (_DISCOVERY, _INGRESS) if name in fleet.features),
    ]
