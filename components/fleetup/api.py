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
from fleetup.kubernetes.access import ClusterAccess
from fleetup.kubernetes.waits import CrdWait
from fleetup.kubernetes.workloads import Manifests, Release
from fleetup.platform import Platform
from fleetup.problems import InvalidInput
from fleetup.spec.clusters import ClusterSpec, NodePoolSpec
from fleetup.spec.features import ConfigSyncSettings, GitSource, OciSource, PolicyControllerSettings
from fleetup.spec.fleet import FleetSpec
from fleetup.spec.network import NetworkSpec
from fleetup.spec.ranges import RangesSpec
from fleetup.spec.stack import StackSpec
from fleetup.spec.waits import WaitsSpec
from fleetup.spec.workloads import ManifestsSpec, ReleaseSpec

__all__ = [
    "Apis",
    "Cluster",
    "ClusterAccess",
    "ClusterSpec",
    "ConfigSync",
    "ConfigSyncSettings",
    "CrdWait",
    "Feature",
    "Fleet",
    "FleetSpec",
    "GitSource",
    "InvalidInput",
    "Manifests",
    "ManifestsSpec",
    "MultiClusterIngress",
    "MultiClusterServices",
    "Network",
    "NetworkSpec",
    "NodePoolSpec",
    "OciSource",
    "Platform",
    "PolicyController",
    "PolicyControllerSettings",
    "RangesSpec",
    "Release",
    "ReleaseSpec",
    "ServiceMesh",
    "StackSpec",
    "WaitsSpec",
]
