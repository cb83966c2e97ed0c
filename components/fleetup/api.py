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
from fleetup.spec.clusters import ClusterSpec, NodePoolSpec
from fleetup.spec.features import ConfigSyncSettings, GitSource, OciSource, PolicyControllerSettings
from fleetup.spec.fleet import FleetSpec
from fleetup.spec.iap import BackendSpec, IapSpec
from fleetup.spec.network import NetworkSpec
from fleetup.spec.ranges import RangesSpec
from fleetup.spec.stack import StackSpec
from fleetup.spec.values import CheckSpec, ValueSpec
from fleetup.spec.waits import WaitsSpec
from fleetup.spec.workloads import ManifestsSpec, ReleaseSpec

__all__ = [
    "Address",
    "AddressSpec",
    "Apis",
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
    "Iap",
    "IapSpec",
    "InvalidInput",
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
    "StackSpec",
    "ValueSpec",
    "WaitsSpec",
]
