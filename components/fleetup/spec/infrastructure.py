"""The Google side of a stack file, and what follows from it."""

from collections.abc import Iterator

from pydantic import Field
from pydantic.alias_generators import to_camel

from fleetup.kinds import KindSource
from fleetup.problems import Problem, suggest
from fleetup.spec.base import Key, Spec
from fleetup.spec.clusters import ClusterSpec, check_cluster
from fleetup.spec.features import FeaturesSpec, MemberFeatureSpec, MultiClusterIngressSpec
from fleetup.spec.fleet import FleetSpec
from fleetup.spec.google_kinds import SOURCES
from fleetup.spec.network import NetworkSpec
from fleetup.spec.ranges import check_ranges


class InfrastructureSpec(Spec):
    network: NetworkSpec = Field(default_factory=NetworkSpec)
    """The VPC, which gets a subnet for each cluster and NAT in each region."""
    fleet: FleetSpec = Field(default_factory=FleetSpec)
    """The fleet, which is made if any cluster joins it."""
    clusters: dict[Key, ClusterSpec] = Field(default_factory=dict)
    """The clusters. A key is the cluster's identity: renaming it deletes one cluster and creates another."""
    features: FeaturesSpec = Field(default_factory=FeaturesSpec)
    """The fleet's features; `{}` turns one on with its defaults."""


def fleet_members(spec: InfrastructureSpec) -> list[str]:
    return sorted(key for key, cluster in spec.clusters.items() if cluster.join_fleet)


def feature_clusters(spec: InfrastructureSpec) -> dict[str, list[str]]:
    """For each feature that is on, the sorted keys of the clusters that get its kinds. Bad names are left out."""
    members = fleet_members(spec)
    return {
        name: [key for key in members if (chosen := _chosen(feature)[1]) is None or key in chosen]
        for name, feature in spec.features.enabled()
    }


def kind_sources(spec: InfrastructureSpec) -> dict[str, list[KindSource]]:
    """For each cluster, everything of Google's that installs kinds there."""
    features = feature_clusters(spec)
    return {
        key: [
            SOURCES["gke"],
            *([SOURCES["gatewayApi"]] if cluster.has_gateway_api else []),
            *(SOURCES[name] for name, keys in features.items() if key in keys),
        ]
        for key, cluster in sorted(spec.clusters.items())
    }


def check_infrastructure(spec: InfrastructureSpec, project: str | None = None) -> Iterator[Problem]:
    """The mistakes that no single field shows. `project` is `gcp:project`, where the caller knows it."""
    if not spec.clusters:
        yield Problem("fleetup:clusters", "has no cluster; add one, as in `main: {location: us-east1}`")
    if project and spec.fleet.project not in (None, project):
        yield Problem(
            "fleetup:fleet.project", f'a fleet outside the clusters\' project is not supported; use "{project}"'
        )
    yield from _check_clusters(spec)
    yield from check_ranges({key: cluster.ranges for key, cluster in spec.clusters.items()})
    yield from _check_features(spec)


def _check_clusters(spec: InfrastructureSpec) -> Iterator[Problem]:
    owners: dict[tuple[str, str], str] = {}
    for key, cluster in sorted(spec.clusters.items()):
        where, name = f"fleetup:clusters.{key}", cluster.name or key
        yield from check_cluster(key, cluster, where)
        if (owner := owners.setdefault((name, cluster.location), key)) != key:
            yield Problem(f"{where}.name", f'"{owner}" is also called {name} in {cluster.location}; rename one')


def _check_features(spec: InfrastructureSpec) -> Iterator[Problem]:
    for field, value in spec.features:
        # Deleting a feature's last setting leaves a null, which must not turn the feature off unnoticed.
        if value is None and field in spec.features.model_fields_set:
            yield Problem(f"fleetup:features.{to_camel(field)}", "has no value; write {} to turn it on, or remove it")
    for name, feature in spec.features.enabled():
        field, chosen = _chosen(feature)
        where = f"fleetup:features.{name}"
        if chosen is None and spec.clusters and not fleet_members(spec):
            yield Problem(where, "no cluster joins the fleet; set `joinFleet: true` on one, or remove the feature")
        if chosen == []:
            yield Problem(f"{where}.{field}", "is empty; name a cluster, or leave it out for every member")
        for key in chosen or ():
            if key not in spec.clusters:
                remedy = suggest(key, spec.clusters, "clusters")
                yield Problem(f"{where}.{field}", f'there is no cluster "{key}"; {remedy}')
            elif not spec.clusters[key].join_fleet:
                yield Problem(f"{where}.{field}", f'"{key}" is outside the fleet; set its `joinFleet` to true')


def _chosen(feature: MemberFeatureSpec | MultiClusterIngressSpec) -> tuple[str, list[str] | None]:
    """The key that names a feature's clusters, and those it names."""
    if isinstance(feature, MultiClusterIngressSpec):
        return "configCluster", [feature.config_cluster]
    return "clusters", feature.clusters
