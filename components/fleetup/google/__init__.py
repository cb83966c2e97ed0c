"""Components for the Google side. Each works alone; `declare_infrastructure` composes them from a stack file."""

from fleetup.google.apis import Apis
from fleetup.google.cluster import Cluster
from fleetup.google.feature import Feature
from fleetup.google.fleet import Fleet
from fleetup.google.member_features import ConfigSync, PolicyController, ServiceMesh
from fleetup.google.multi_cluster import MultiClusterIngress, MultiClusterServices
from fleetup.google.network import Network

__all__ = [
    "Apis",
    "Cluster",
    "ConfigSync",
    "Feature",
    "Fleet",
    "MultiClusterIngress",
    "MultiClusterServices",
    "Network",
    "PolicyController",
    "ServiceMesh",
]
