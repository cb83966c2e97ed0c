"""The simulator refuses what Google refuses."""

import pytest

from fleetup.sandbox import Google, Refusal, project_number
from fleetup.sandbox.google import compute, container, hub, projects
from fleetup.sandbox.google.properties import UNKNOWN
from fleetup.sandbox.google.world import Endpoints, preview, rules_for

APIS = """compute container gkehub anthosconfigmanagement mesh multiclusteringress multiclusterservicediscovery
trafficdirector dns cloudresourcemanager connectgateway"""
UNPROTECTED = {"deletionProtection": False}
SYNC = {"configmanagement": {"configSync": {"enabled": True}}}


class Planes:
    def __init__(self):
        self.objects = set()

    def start(self, google, cluster):
        return Endpoints(f"ip-{cluster.name}", f"dns-{cluster.name}", "Y2E=", "1.34.0")

    def stop(self, cluster):
        pass

    def has_objects(self, cluster, collection):
        return (cluster, collection.rpartition("/")[2]) in self.objects


def checked(rules, old=None, **inputs):
    return rules().with_defaults("thing", old or {}, inputs, {"project": "acme"})


def create(google, rules, **inputs):
    return google.create(rules.token, inputs.get("name", "thing"), checked(rules, **inputs))


def east(google, **inputs):
    defaults = {"name": "east", "location": "us-east1", "enableAutopilot": True, "fleet": {"project": "acme"}}
    return create(google, container.Cluster, **defaults | inputs)


def west(google, **inputs):
    defaults = {"name": "west", "location": "us-west1-a", "initialNodeCount": 1, "fleet": {"project": "acme"}}
    return create(google, container.Cluster, **defaults | inputs)


def feature(google, name, **inputs):
    return create(google, hub.Feature, name=name, location="global", **inputs)


def ingress(google, membership="projects/acme/locations/us-east1/memberships/east"):
    return feature(google, "multiclusteringress", spec={"multiclusteringress": {"configMembership": membership}})


def sync_on_west(google, **inputs):
    defaults = {"feature": "configmanagement", "location": "global", "membership": "west"}
    return create(google, hub.FeatureMembership, **defaults | SYNC | inputs)


@pytest.fixture
def planes():
    return Planes()


@pytest.fixture
def google(planes):
    google = Google(planes)
    for api in APIS.split():
        create(google, projects.Service, service=f"{api}.googleapis.com")
    return google


def test_an_unknown_type_is_an_error():
    with pytest.raises(Refusal, match="does not simulate gcp:storage/bucket:Bucket"):
        rules_for("gcp:storage/bucket:Bucket")


def test_a_disabled_api_is_refused_and_logged(google):
    with pytest.raises(Refusal, match=r"403: anthospolicycontroller\.googleapis\.com"):
        feature(google, "policycontroller")
    assert (google.events[-1].action, google.events[-1].name) == ("refuse", "policycontroller")


def test_an_api_outlives_its_resource_unless_told_otherwise(google):
    google.delete("acme/compute.googleapis.com", {})
    create(google, compute.Network, name="one")
    service = create(google, projects.Service, service="compute.googleapis.com", disableOnDestroy=True)
    google.delete(service.id, service.outputs)
    with pytest.raises(Refusal, match="disabled"):
        create(google, compute.Network, name="two")


def test_memberships_are_regional_and_name_the_project_both_ways(google):
    prefix = "//gkehub.googleapis.com/projects"
    assert east(google).outputs["fleet"]["membership"] == f"{prefix}/acme/locations/us-east1/memberships/east"
    zonal = west(google).outputs["fleet"]["membership"]
    assert zonal == f"{prefix}/{project_number('acme')}/locations/us-west1/memberships/west"
    assert west(google, location="us-west1-b").outputs["fleet"]["membershipId"] != "west"


@pytest.mark.parametrize(
    "address",
    [{}, {"membershipLocation": "us-west1-a"}, {"membership": "projects/acme/locations/us-west1/memberships/west"}],
)
def test_a_feature_membership_needs_the_memberships_own_location(google, address):
    west(google)
    feature(google, "configmanagement")
    with pytest.raises(Refusal, match="does not match a current membership"):
        sync_on_west(google, **address)


def test_a_feature_membership_needs_its_feature_and_goes_with_its_cluster(google):
    cluster = west(google)
    with pytest.raises(Refusal, match="404"):
        sync_on_west(google, membershipLocation="us-west1")
    feature(google, "configmanagement")
    assert "configmanagement" not in google.installers(cluster.id)
    settings = sync_on_west(google, membershipLocation="us-west1")
    assert "configmanagement" in google.installers(cluster.id)
    google.delete(cluster.id, UNPROTECTED)
    assert google.read(settings.id) is None


def test_only_a_later_cluster_inherits_a_fleet_default_which_then_blocks_its_own_settings(google):
    earlier = east(google)
    feature(google, "configmanagement", fleetDefaultMemberConfig=SYNC)
    later = west(google)
    assert ["configmanagement" in google.installers(cluster.id) for cluster in (earlier, later)] == [False, True]
    with pytest.raises(Refusal, match="already exists"):
        sync_on_west(google, membershipLocation="us-west1")


def test_each_installer_reaches_the_clusters_that_googles_does(google):
    clusters = east(google), west(google), west(google, name="alone", fleet=None)
    feature(google, "multiclusterservicediscovery")
    ingress(google)
    assert [google.installers(cluster.id) for cluster in clusters] == [
        {"gke", "gateway", "multiclusterservicediscovery", "multiclusteringress"},
        {"gke", "multiclusterservicediscovery"},
        {"gke"},
    ]


def test_the_config_membership_takes_no_host_prefix(google):
    with pytest.raises(Refusal, match="config_membership"):
        ingress(google, east(google).outputs["fleet"]["membership"])


def test_a_feature_stays_while_its_objects_exist(google, planes):
    planes.objects.add((east(google).id, "multiclusterservices"))
    enabled = ingress(google)
    with pytest.raises(Refusal, match="associated resources"):
        google.delete(enabled.id, enabled.outputs)
    planes.objects.clear()
    google.delete(enabled.id, enabled.outputs)
    assert google.resources("Feature") == []


def test_the_identity_pool_comes_with_the_first_cluster_that_uses_it(google):
    member = "serviceAccount:acme.svc.id.goog[gke-mcs/gke-mcs-importer]"
    binding = {"project": "acme", "role": "roles/compute.networkViewer", "member": member}
    west(google)
    with pytest.raises(Refusal, match="Identity Pool does not exist"):
        create(google, projects.IamMember, **binding)
    east(google)
    assert create(google, projects.IamMember, **binding).outputs["member"] == member


def test_a_first_member_makes_the_fleet_and_keeps_it(google):
    east(google)
    with pytest.raises(Refusal, match="409"):
        create(google, hub.Fleet)
    with pytest.raises(Refusal, match="still has members: east"):
        google.delete(google.resources("Fleet")[0].id, {})


def test_deletion_protection_is_on_by_default_and_read_from_state(google):
    cluster = east(google)
    with pytest.raises(Refusal, match="deletion_protection"):
        google.delete(cluster.id, cluster.outputs)
    google.delete(cluster.id, cluster.outputs | UNPROTECTED)
    assert google.resources("Cluster") == []


def test_a_network_resource_in_use_cannot_be_deleted_or_overlapped(google):
    network = create(google, compute.Network, name="vpc")
    place = {"network": network.outputs["selfLink"], "region": "us-east1"}
    subnet = create(google, compute.Subnetwork, name="east", ipCidrRange="10.0.0.0/22", **place)
    east(google, network="vpc", subnetwork=subnet.id)
    for used in (network, subnet):
        with pytest.raises(Refusal, match="already being used"):
            google.delete(used.id, {})
    with pytest.raises(Refusal, match="conflicts with"):
        create(google, compute.Subnetwork, name="other", ipCidrRange="10.0.1.0/24", **place)
    with pytest.raises(Refusal, match="not in the cluster's region"):
        west(google, network="vpc", subnetwork=subnet.id)


@pytest.mark.parametrize("autopilot", [True, False])
def test_standard_options_conflict_with_the_mere_presence_of_autopilot(autopilot):
    inputs = checked(container.Cluster, location="us-east1", enableAutopilot=autopilot, removeDefaultNodePool=True)
    assert container.Cluster().check(inputs) == {"removeDefaultNodePool": "conflicts with enableAutopilot"}


@pytest.mark.parametrize(
    ("change", "replaces"),
    [
        ({"location": "us-east4"}, ["location"]),
        ({"description": "new"}, ["description"]),
        ({"network": UNKNOWN}, ["network"]),
        ({"ipAllocationPolicy": UNKNOWN}, ["ipAllocationPolicy"]),
        ({"network": "projects/acme/global/networks/vpc"}, []),
        ({"resourceLabels": {"team": "web"}, "fleet": UNKNOWN}, []),
    ],
)
def test_what_replaces_a_named_cluster_deletes_it_first(change, replaces):
    ranges = {"clusterSecondaryRangeName": "pods"}
    old = checked(container.Cluster, name="east", location="us-east1", network="vpc", ipAllocationPolicy=ranges)
    diff = container.Cluster().diff(old, old | change)
    assert (diff.replaces, diff.delete_first) == (replaces, bool(replaces))


def test_a_generated_name_is_kept_and_lets_the_replacement_come_first():
    old = checked(container.NodePool, cluster="east", nodeConfig={"spot": False})
    new = checked(container.NodePool, old, cluster="east", nodeConfig={"spot": True})
    diff = container.NodePool().diff(old, new)
    assert new["name"] == old["name"]
    assert (diff.replaces, diff.delete_first) == (["nodeConfig"], False)


@pytest.mark.parametrize(("cidr", "replaces"), [("10.0.0.0/20", []), ("10.0.0.0/24", ["ipCidrRange"])])
def test_a_subnet_grows_in_place(cidr, replaces):
    old = checked(compute.Subnetwork, name="east", ipCidrRange="10.0.0.0/22")
    assert compute.Subnetwork().diff(old, old | {"ipCidrRange": cidr}).replaces == replaces


def test_outputs_are_unknown_before_a_create_and_stay_known_through_an_update(google):
    cluster = east(google)
    planned = preview(cluster.type, cluster.inputs, {})
    assert (planned["name"], planned["endpoint"], planned["fleet"]["membershipId"]) == ("east", UNKNOWN, UNKNOWN)
    labelled = cluster.inputs | {"resourceLabels": {"team": "web"}}
    planned = preview(cluster.type, labelled, cluster.outputs)
    assert planned == google.update(cluster.type, "east", cluster.id, labelled).outputs
    assert (planned["endpoint"], planned["fleet"]["membershipId"]) == ("ip-east", "east")
