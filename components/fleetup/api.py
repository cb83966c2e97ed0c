"""The public names, which `from fleetup import ...` gives."""

from fleetup.google import (
    Apis,
    Cluster,
    ConfigSync,
    Feature,
    Fleet,
    MultiClusterIngress,
    MultiClusterServices,
    Network,
    PolicyController,
    ServiceMesh,
)
from fleetup.google.address import Address
from fleetup.google.iap import Iap
from fleetup.kubernetes.access import ClusterAccess
from fleetup.kubernetes.components import Manifests, Release
from fleetup.kubernetes.waits import CrdWait, ObjectWait
from fleetup.platform import Platform
from fleetup.problems import InvalidInput
from fleetup.spec.addresses import AddressSpec, DnsSpec
from fleetup.spec.auth import AuthSpec
from fleetup.spec.clusters import AddonsSpec, ClusterSpec
from fleetup.spec.features import (
    ConfigSyncSettings,
    GitSource,
    OciSource,
    PolicyControllerSettings,
    ServiceMeshSettings,
)
from fleetup.spec.fleet import FleetSpec
from fleetup.spec.iap import BackendSpec, IapSpec
from fleetup.spec.maintenance import MaintenanceExclusion, MaintenanceSpec, MaintenanceWindow
from fleetup.spec.network import NetworkSpec, SubnetSpec
from fleetup.spec.node_pools import AutoProvisioningSpec, GpuSpec, NodePoolSpec, Taint, UpgradeSpec
from fleetup.spec.ownership import Managed
from fleetup.spec.ranges import RangesSpec
from fleetup.spec.stack import StackSpec
from fleetup.spec.values import CheckSpec, ValueSpec
from fleetup.spec.waits import WaitsSpec
from fleetup.spec.workloads import ManifestsSpec, ReleaseSpec

__all__ = [
    "AddonsSpec",
    "Address",
    "AddressSpec",
    "Apis",
    "AuthSpec",
    "AutoProvisioningSpec",
    "BackendSpec",
    "CheckSpec",
    "Cluster",
    "ClusterAccess",
    "ClusterSpec",
    "ConfigSync",
    "ConfigSyncSettings",
    "CrdWait",
    "DnsSpec",
    "Feature",
    "Fleet",
    "FleetSpec",
    "GitSource",
    "GpuSpec",
    "Iap",
    "IapSpec",
    "InvalidInput",
    "MaintenanceExclusion",
    "MaintenanceSpec",
    "MaintenanceWindow",
    "Managed",
    "Manifests",
    "ManifestsSpec",
    "MultiClusterIngress",
    "MultiClusterServices",
    "Network",
    "NetworkSpec",
    "NodePoolSpec",
    "ObjectWait",
    "OciSource",
    "Platform",
    "PolicyController",
    "PolicyControllerSettings",
    "RangesSpec",
    "Release",
    "ReleaseSpec",
    "ServiceMesh",
    "ServiceMeshSettings",
    "StackSpec",
    "SubnetSpec",
    "Taint",
    "UpgradeSpec",
    "ValueSpec",
    "WaitsSpec",
]
