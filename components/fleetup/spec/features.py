"""The fleet's hub features. A `...Settings` is what one member is given; a `...Spec` adds who gets it."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from fleetup.spec.base import Duration, Spec
from fleetup.spec.clusters import Version

_Text = Annotated[str, Field(min_length=1)]


class _SyncSource(Spec):
    repo: _Text
    """The URL of the repository or image."""
    directory: _Text | None = None
    """The folder to sync; by default the root."""
    sync_wait: Duration | None = None
    """The pause between syncs; by default 15s."""
    secret_type: str = "none"
    """How Config Sync signs in."""
    service_account: _Text | None = None
    """The email of the account for `gcpserviceaccount`, which the reconciler must be allowed to impersonate."""

    @model_validator(mode="after")
    def _account_suits_secret_type(self) -> Self:
        if (self.secret_type == "gcpserviceaccount") != (self.service_account is not None):
            raise ValueError("`serviceAccount` and `secretType: gcpserviceaccount` go together; set both or neither")
        return self


class GitSource(_SyncSource):
    branch: _Text | None = None
    """The branch to sync; by default `master`."""
    revision: _Text | None = None
    """A tag or commit; by default HEAD."""
    secret_type: Literal["none", "ssh", "token", "cookiefile", "gcenode", "gcpserviceaccount", "githubapp"] = "none"
    """How Config Sync signs in to the repository."""


class OciSource(_SyncSource):
    secret_type: Literal["none", "gcenode", "gcpserviceaccount", "k8sserviceaccount"] = "none"
    """How Config Sync signs in to the registry."""


class ConfigSyncSettings(Spec):
    source_format: Literal["unstructured", "hierarchy"] = "unstructured"
    """How the source is laid out."""
    git: GitSource | None = None
    """Sync from Git. With neither this nor `oci`, Config Sync is installed for RootSync objects of your own."""
    oci: OciSource | None = None
    """Sync from an OCI image."""
    version: Version | None = None
    """The version of Config Sync, in quotes; by default the latest when it is installed."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.git and self.oci:
            raise ValueError("has both `git` and `oci`; keep one")
        return self


class PolicyControllerSettings(Spec):
    exempt_namespaces: list[_Text] = Field(default_factory=list)
    """Namespaces that no policy applies to."""
    mutation: bool = False
    """Let policies change objects."""
    referential_rules: bool = False
    """Let a policy look at objects other than the one under review."""
    log_denies: bool = False
    """Log every denial and dry-run failure."""
    template_library: bool = True
    """Install Google's constraint templates."""
    bundles: list[_Text] = Field(default_factory=list)
    """Google's policy bundles to install, such as `pss-baseline-v2022`."""
    monitoring: list[Literal["prometheus", "cloudMonitoring"]] | None = None
    """Where metrics go; by default both, and an empty list for nowhere."""

    @model_validator(mode="after")
    def _bundles_have_templates(self) -> Self:
        if self.bundles and not self.template_library:
            raise ValueError("`bundles` are built on the template library; remove them, or set `templateLibrary: true`")
        return self


class FeatureSpec(Spec):
    wait_for_crds: bool = True
    """End `up` only once the feature's kinds are served, even if this stack has no such object."""


class MemberFeatureSpec(FeatureSpec):
    clusters: list[str] | None = None
    """The keys of the clusters that get the feature; by default every member of the fleet."""


class MultiClusterServicesSpec(MemberFeatureSpec):
    clusters: list[str] | None = None
    """The clusters where this stack relies on the feature; by default all. Google gives it to every member."""


class MultiClusterIngressSpec(FeatureSpec):
    config_cluster: str
    """The key of the one cluster that holds MultiClusterIngress and MultiClusterService objects."""


class ConfigSyncSpec(ConfigSyncSettings, MemberFeatureSpec):
    pass


class PolicyControllerSpec(PolicyControllerSettings, MemberFeatureSpec):
    pass


class ServiceMeshSpec(MemberFeatureSpec):
    pass


class FeaturesSpec(Spec):
    multi_cluster_services: MultiClusterServicesSpec | None = None
    """Service discovery across the fleet: ServiceExport and ServiceImport."""
    multi_cluster_ingress: MultiClusterIngressSpec | None = None
    """Load balancing across the fleet: MultiClusterIngress, MultiClusterService and multi-cluster Gateways."""
    config_sync: ConfigSyncSpec | None = None
    """Config Sync: RootSync and RepoSync."""
    policy_controller: PolicyControllerSpec | None = None
    """Policy Controller: ConstraintTemplate and its constraints."""
    service_mesh: ServiceMeshSpec | None = None
    """Managed Cloud Service Mesh."""

    def enabled(self) -> Iterator[tuple[str, MemberFeatureSpec | MultiClusterIngressSpec]]:
        """The features that are on, by their keys in a stack file."""
        return ((to_camel(field), feature) for field, feature in self if feature is not None)
