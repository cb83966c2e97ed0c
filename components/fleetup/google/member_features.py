"""The three features that are configured on each member, through a feature membership."""

from collections.abc import Sequence

import pulumi
import pulumi_gcp as gcp

from fleetup.google.arguments import Arguments, keywords
from fleetup.google.cluster import Cluster
from fleetup.google.feature import Feature
from fleetup.google.fleet import Fleet
from fleetup.google.member_arguments import config_sync_arguments, policy_controller_arguments, service_mesh_arguments
from fleetup.spec.features import ConfigSyncSettings, PolicyControllerSettings
from fleetup.spec.google_kinds import SOURCES
from fleetup.spec.waits import CRD_TIMEOUT


class MemberFeature(Feature):
    memberships: dict[str, gcp.gkehub.FeatureMembership]
    """By cluster key."""

    def _declare(self, arguments: Arguments) -> None:
        self._enable({})
        self.memberships = {key: self._configure(cluster, arguments) for key, cluster in self.clusters.items()}
        self.register_outputs({})

    def _configure(self, cluster: Cluster, arguments: Arguments) -> gcp.gkehub.FeatureMembership:
        membership = gcp.gkehub.FeatureMembership(
            f"{self.name}/{cluster.name}",
            project=self.fleet.project,
            location="global",
            feature=self.resource.name,
            # The provider keeps only the last segment of a path, and without a location addresses `global`.
            membership=cluster.resource.fleet.membership_id,
            membership_location=cluster.resource.fleet.membership_location,
            # The feature's pods need nodes. A member has one spec, so a successor cannot be made beside it.
            opts=pulumi.ResourceOptions(parent=self, depends_on=cluster.ready, delete_before_replace=True),
            **keywords(gcp.gkehub.FeatureMembershipArgs, arguments),
        )
        self.done.append(membership)
        self._expect_kinds(cluster, after=membership)
        return membership


class ConfigSync(MemberFeature):
    """Config Sync on `clusters`, which brings RootSync and RepoSync."""

    source = SOURCES["configSync"]
    _token = "fleetup:google:ConfigSync"
    _hub_name = "configmanagement"
    _services = ("anthosconfigmanagement",)

    def __init__(
        self,
        name: str,
        settings: ConfigSyncSettings | None = None,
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
        self._declare(config_sync_arguments(settings or ConfigSyncSettings()))


class PolicyController(MemberFeature):
    """Policy Controller on `clusters`, which brings ConstraintTemplate and, later, its templates' kinds."""

    source = SOURCES["policyController"]
    _token = "fleetup:google:PolicyController"
    _hub_name = "policycontroller"
    _services = ("anthospolicycontroller",)

    def __init__(
        self,
        name: str,
        settings: PolicyControllerSettings | None = None,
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
        self._declare(policy_controller_arguments(settings or PolicyControllerSettings()))


class ServiceMesh(MemberFeature):
    """Managed Cloud Service Mesh on `clusters`, which brings ControlPlaneRevision and, later, Istio's kinds."""

    source = SOURCES["serviceMesh"]
    _token = "fleetup:google:ServiceMesh"
    _hub_name = "servicemesh"
    _services = ("mesh",)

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
        self._declare(service_mesh_arguments())
