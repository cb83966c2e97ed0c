"""The Google side of a stack file, as components."""

from dataclasses import dataclass
from typing import Any

import pulumi

from fleetup.google.apis import Apis
from fleetup.google.cluster import Cluster
from fleetup.google.feature import Feature
from fleetup.google.fleet import Fleet
from fleetup.google.member_features import ConfigSync, PolicyController, ServiceMesh
from fleetup.google.multi_cluster import MultiClusterIngress, MultiClusterServices
from fleetup.google.network import Network
from fleetup.problems import refuse
from fleetup.spec import features as specs
from fleetup.spec.infrastructure import InfrastructureSpec, check_infrastructure, feature_clusters, fleet_members
from fleetup.spec.names import fitted_name
from fleetup.spec.waits import WaitsSpec


@dataclass(frozen=True)
class Infrastructure:
    apis: Apis
    network: Network
    fleet: Fleet | None
    """None if no cluster joins: a project has one fleet, and another stack may own it."""
    clusters: dict[str, Cluster]
    features: dict[str, Feature]
    """By their keys in a stack file."""


def declare_infrastructure(
    spec: InfrastructureSpec, *, project: str, waits: WaitsSpec, parent: pulumi.Resource
) -> Infrastructure:
    """Declare it all under `parent`. The names in state hold nothing that a user may edit, except keys."""
    refuse(check_infrastructure(spec, project))
    opts = pulumi.ResourceOptions(parent=parent)
    apis = Apis("project", project=project, opts=opts)
    named = spec.network.model_copy(update={"name": spec.network.name or fitted_name(pulumi.get_stack())})
    network = Network("network", named, apis=apis, opts=opts)
    fleet = Fleet("fleet", spec.fleet, apis=apis, opts=opts) if fleet_members(spec) else None
    clusters = {
        key: Cluster(key, cluster, network=network, fleet=fleet, waits=waits, opts=opts)
        for key, cluster in sorted(spec.clusters.items())
    }
    chosen = feature_clusters(spec)
    features = {
        name: _declare_feature(
            name,
            feature,
            [clusters[key] for key in chosen[name]],
            fleet=fleet,
            wait_for_crds=feature.wait_for_crds,
            crd_timeout=waits.crd_timeout,
            opts=opts,
        )
        for name, feature in spec.features.enabled()
    }
    return Infrastructure(apis, network, fleet, clusters, features)


def _declare_feature(name: str, spec: specs.FeatureSpec, clusters: list[Cluster], **common: Any) -> Feature:
    match spec:
        case specs.MultiClusterServicesSpec():
            return MultiClusterServices(name, clusters=clusters, **common)
        case specs.MultiClusterIngressSpec():
            return MultiClusterIngress(name, config_cluster=clusters[0], **common)
        case specs.ConfigSyncSpec():
            return ConfigSync(name, spec, clusters=clusters, **common)
        case specs.PolicyControllerSpec():
            return PolicyController(name, spec, clusters=clusters, **common)
        case specs.ServiceMeshSpec():
            return ServiceMesh(name, clusters=clusters, **common)
    raise TypeError(f"no component for {type(spec).__name__}")
