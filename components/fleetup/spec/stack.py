"""A whole stack file: the `fleetup:` keys of its `config`."""

from fleetup.spec.infrastructure import InfrastructureSpec
from fleetup.spec.waits import WaitsSpec
from fleetup.spec.workloads import ManifestEntries, Releases


class StackSpec(InfrastructureSpec):
    extends: list[str] = []
    """Files of shared settings, merged in order beneath the stack's own: maps merge, lists replace, null removes."""
    releases: Releases = {}
    """Helm releases, by a name of your choice."""
    manifests: ManifestEntries = {}
    """Kubernetes objects of any kind, by a name of your choice."""
    waits: WaitsSpec = WaitsSpec()
    """How long to wait."""
