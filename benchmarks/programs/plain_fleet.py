"""The Google and Kubernetes resources of `fleets.settings`, with the two SDKs alone: no waits, and no checks."""

import json

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions

REGION, PROJECT = "us-east1", pulumi.Config("gcp").require("project")
APIS = (
    "anthosconfigmanagement anthospolicycontroller cloudresourcemanager compute connectgateway container dns gkehub "
    "iam mesh multiclusteringress multiclusterservicediscovery trafficdirector"
)
MEMBER_FEATURES = {
    "configmanagement": {"configmanagement": {"config_sync": {"enabled": True, "source_format": "unstructured"}}},
    "policycontroller": {
        "policycontroller": {"policy_controller_hub_config": {"install_spec": "INSTALL_SPEC_ENABLED"}}
    },
    "servicemesh": {"mesh": {"management": "MANAGEMENT_AUTOMATIC"}},
}

apis = [gcp.projects.Service(name, service=f"{name}.googleapis.com") for name in APIS.split()]
after_apis = ResourceOptions(depends_on=apis)
number = gcp.organizations.get_project_output(opts=pulumi.InvokeOutputOptions(depends_on=apis)).number
network = gcp.compute.Network("vpc", auto_create_subnetworks=False, opts=after_apis)
router = gcp.compute.Router("nat", region=REGION, network=network.id)
nat = gcp.compute.RouterNat(
    "nat",
    region=REGION,
    router=router.name,
    nat_ip_allocate_option="AUTO_ONLY",
    source_subnetwork_ip_ranges_to_nat="ALL_SUBNETWORKS_ALL_IP_RANGES",
)
fleet = gcp.gkehub.Fleet("fleet", opts=after_apis)


def grant(name, role, member, *after):
    return gcp.projects.IAMMember(
        name, project=PROJECT, role=role, member=member, opts=ResourceOptions(depends_on=after)
    )


def new_cluster(name, index):
    subnet = gcp.compute.Subnetwork(
        name,
        region=REGION,
        network=network.id,
        ip_cidr_range=f"172.24.{index * 4}.0/22",
        secondary_ip_ranges=[{"range_name": "pods", "ip_cidr_range": f"10.{index}.0.0/17"}],
        private_ip_google_access=True,
    )
    account = gcp.serviceaccount.Account(name, account_id=f"nodes-{name}", opts=after_apis)
    role = grant(name, "roles/container.defaultNodeServiceAccount", account.member)
    return gcp.container.Cluster(
        name,
        name=name,
        location=REGION,
        enable_autopilot=True,
        deletion_protection=False,
        network=network.id,
        subnetwork=subnet.id,
        ip_allocation_policy={"cluster_secondary_range_name": "pods"},
        private_cluster_config={"enable_private_nodes": True},
        control_plane_endpoints_config={"dns_endpoint_config": {"allow_external_traffic": True}},
        cluster_autoscaling={"auto_provisioning_defaults": {"service_account": account.email}},
        release_channel={"channel": "REGULAR"},
        workload_identity_config={"workload_pool": f"{PROJECT}.svc.id.goog"},
        fleet={"project": PROJECT},
        opts=ResourceOptions(depends_on=[nat, role, fleet]),
    )


def feature(name, *after, **arguments):
    opts = ResourceOptions(depends_on=[*clusters.values(), *after])
    return gcp.gkehub.Feature(name, name=name, location="global", opts=opts, **arguments)


def kubeconfig(endpoint):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "gke-gcloud-auth-plugin"}
    return json.dumps(
        {
            "current-context": "gke",
            "contexts": [{"name": "gke", "context": {"cluster": "gke", "user": "gke"}}],
            "clusters": [{"name": "gke", "cluster": {"server": f"https://{endpoint}"}}],
            "users": [{"name": "gke", "user": {"exec": plugin}}],
        }
    )


clusters = {f"c{index}": new_cluster(f"c{index}", index) for index in range(pulumi.Config().require_int("clusters"))}
importer = f"serviceAccount:{PROJECT}.svc.id.goog[gke-mcs/gke-mcs-importer]"
discovery = feature("multiclusterservicediscovery", grant("importer", "roles/compute.networkViewer", importer))
identity = gcp.projects.ServiceIdentity("ingress", service="multiclusteringress.googleapis.com", opts=after_apis)
agent = pulumi.Output.format("serviceAccount:service-{}@gcp-sa-multiclusteringress.iam.gserviceaccount.com", number)
config_member = {"multiclusteringress": {"config_membership": clusters["c0"].fleet.membership}}
roles = ("container.admin", "multiclusteringress.serviceAgent")
grants = [grant(role, f"roles/{role}", agent, identity) for role in roles]
feature("multiclusteringress", discovery, *grants, spec=config_member)
features = {name: feature(name) for name in MEMBER_FEATURES}

for name, cluster in clusters.items():
    for key, settings in MEMBER_FEATURES.items():
        gcp.gkehub.FeatureMembership(
            f"{key}-{name}",
            location="global",
            feature=features[key].name,
            membership=cluster.fleet.membership_id,
            membership_location=cluster.fleet.membership_location,
            **settings,
        )
    endpoint = cluster.control_plane_endpoints_config.dns_endpoint_config.endpoint
    provider = k8s.Provider(name, kubeconfig=endpoint.apply(kubeconfig))
    namespace = k8s.core.v1.NamespacePatch(name, metadata={"name": "shop"}, opts=ResourceOptions(provider=provider))
    k8s.apiextensions.CustomResource(
        name,
        api_version="net.gke.io/v1",
        kind="ServiceExport",
        metadata={"name": "store", "namespace": "shop"},
        opts=ResourceOptions(provider=provider, depends_on=[namespace, discovery]),
    )
