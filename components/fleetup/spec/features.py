"""The fleet's hub features. A `...Settings` is what one member is given; a `...Spec` adds who gets it."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from fleetup.spec.base import Duration, Spec
from fleetup.spec.clusters import Version
from fleetup.spec.merge import merge
from fleetup.spec.names import AccountEmail
from fleetup.spec.ownership import OwnershipSpec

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
    service_account: AccountEmail | None = None
    """The email of the account for `gcpserviceaccount`, which the root reconciler is allowed to impersonate."""

    @model_validator(mode="after")
    def _account_suits_secret_type(self) -> Self:
        if (self.secret_type == "gcpserviceaccount") != (self.service_account is not None):
            raise ValueError("`serviceAccount` and `secretType: gcpserviceaccount` go together; set both or neither")
        return self


class GitSpec(_SyncSource):
    branch: _Text | None = None
    """The branch to sync; by default `master`."""
    revision: _Text | None = None
    """A tag or commit; by default HEAD."""
    secret_type: Literal["none", "ssh", "token", "cookiefile", "gcenode", "gcpserviceaccount", "githubapp"] = "none"
    """How Config Sync signs in to the repository."""


class OciSpec(_SyncSource):
    secret_type: Literal["none", "gcenode", "gcpserviceaccount", "k8sserviceaccount"] = "none"
    """How Config Sync signs in to the registry."""


class MemberSettings(Spec):
    member_overrides: dict[str, Any] = Field(default_factory=dict)
    """The provider's own arguments for each member's feature membership, merged as `overrides` are."""


class ConfigSyncSettings(MemberSettings):
    source_format: Literal["unstructured", "hierarchy"] = "unstructured"
    """How the source is laid out."""
    git: GitSpec | None = None
    """Sync from Git. With neither this nor `oci`, Config Sync is installed for RootSync objects of your own."""
    oci: OciSpec | None = None
    """Sync from an OCI image."""
    version: Version | None = None
    """The version of Config Sync, in quotes; by default the latest when it is installed."""
    prevent_drift: bool = False
    """Refuse manual changes to synced objects, through an admission webhook."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.git and self.oci:
            raise ValueError("has both `git` and `oci`; keep one")
        return self


class PolicyControllerSettings(MemberSettings):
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


class ServiceMeshSettings(MemberSettings):
    management: Literal["automatic", "manual"] = "automatic"
    """Whether Google provisions and upgrades the mesh. With `manual` it installs nothing."""


class FeatureSpec(OwnershipSpec):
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


class ConfiguredFeatureSpec(MemberFeatureSpec):
    settings_type: ClassVar[type[MemberSettings]]

    fleet_default: bool = False
    """Make the settings the fleet's default, which only clusters created afterwards inherit."""
    per_cluster: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Differences by cluster key, merged over the feature's settings: maps merge, lists replace, null removes."""

    def settings(self, key: str | None = None) -> Any:
        """What the cluster `key` is given, as a `settings_type`. Raises `ValidationError` for a bad difference."""
        return self.settings_type.model_validate(self.raw_settings(key), by_name=False)

    def raw_settings(self, key: str | None) -> dict[str, Any]:
        shared = self.model_dump(include=set(self.settings_type.model_fields), by_alias=True, exclude_unset=True)
        return merge(shared, self.per_cluster.get(key or "", {}))


class ConfigSyncSpec(ConfigSyncSettings, ConfiguredFeatureSpec):
    settings_type = ConfigSyncSettings


class PolicyControllerSpec(PolicyControllerSettings, ConfiguredFeatureSpec):
    settings_type = PolicyControllerSettings


class ServiceMeshSpec(ServiceMeshSettings, ConfiguredFeatureSpec):
    settings_type = ServiceMeshSettings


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
