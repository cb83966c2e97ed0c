"""The `local` stack's graph, under mocks."""

import pytest

from fleetup import InvalidInput, Platform, StackSpec, testing
from fleetup.testing import Secret
from support.stacks import EAST, chart, config_of, new_project

pytest_plugins = ["fleetup.testing"]

MCS = "east/networking.gke.io/MultiClusterService/shop/store"


@pytest.fixture(scope="module")
def graph(mock_up):
    return mock_up("local")


def kubernetes(graph):
    return [node for node in graph if node.type.startswith("kubernetes:")]


def test_a_multi_cluster_service_waits_for_the_ingress_feature_and_for_no_other(graph):
    service = graph.one("kubernetes:networking.gke.io/v1:MultiClusterService")
    waits = {wait.name for wait in graph.of_type("fleetup:index:CrdWait") if graph.comes_after(service, wait)}
    assert (service.name, waits) == (MCS, {"east/multiClusterIngress", "east/workloads/multiClusterIngress"})
    assert graph.comes_after(service, graph.one("gcp:gkehub/feature:Feature", "multiClusterIngress"))


def test_each_object_has_its_own_clusters_provider_and_follows_its_replacement(graph):
    assert len(kubernetes(graph)) > 10
    for node in kubernetes(graph):
        key = node.name.split("/")[0]
        assert graph[node.provider] is graph.one("pulumi:providers:kubernetes", key)
        tied = node.property_dependencies["name" if node.type.endswith("Release") else "metadata"]
        assert graph.one("gcp:container/cluster:Cluster", key).urn in tied


def test_the_first_preview_holds_every_resource_and_each_objects_whole_body(graph, mock_up):
    preview = mock_up("local", preview=True)
    assert {node.urn for node in preview} == {node.urn for node in graph}
    assert preview.one(name=MCS).inputs == graph.one(name=MCS).inputs


def test_outputs(graph):
    west = graph.outputs["clusters"]["west"]
    assert west.keys() == {"id", "location", "endpoint", "membership", "kubeconfig"}
    assert west["membership"] == f"projects/{testing.PROJECT_NUMBER}/locations/us-west1/memberships/west"


def test_a_release_after_a_feature_with_a_secure_value(tmp_path):
    releases = {"op": {"chart": "op", "after": ["serviceMesh"], "values": {"password": "hunter2"}}}
    settings = {"clusters": {"east": EAST}, "features": {"serviceMesh": {}}, "releases": Secret(releases)}
    graph = testing.run_stack("local", project=new_project(tmp_path, {}, chart("op")), config=config_of(settings))
    release = graph.one("kubernetes:helm.sh/v3:Release")
    assert graph.comes_after(release, graph.one("fleetup:index:CrdWait", "east/serviceMesh"))
    assert "hunter2" not in str([node.inputs for node in graph])
    assert release.inputs["values"] == Secret({"password": "hunter2"})


def test_a_spec_from_python_cannot_extend_files():
    with pytest.raises(InvalidInput, match="only from a stack's file"):
        testing.run(lambda: Platform("platform", StackSpec(clusters={"east": EAST}, extends=["base.yaml"])))
