"""The simulator refuses a cluster that reaches into another project without the roles that Google documents."""

from types import SimpleNamespace

import pytest

from fleetup.sandbox import Google, Refusal, project_number
from fleetup.sandbox.google.world import Endpoints

KEY = "projects/keys/locations/us-east1/keyRings/r/cryptoKeys/k"
SUBNET = "projects/host/regions/us-east1/subnetworks/s"
GKE = f"serviceAccount:service-{project_number('apps')}@container-engine-robot.iam.gserviceaccount.com"
APIS = f"serviceAccount:{project_number('apps')}@cloudservices.gserviceaccount.com"
HUB = f"serviceAccount:service-{project_number('fleet')}@gcp-sa-gkehub.iam.gserviceaccount.com"
USER = {"project": "host", "region": "us-east1", "subnetwork": SUBNET, "role": "roles/compute.networkUser"}
MEMBER = "gcp:projects/iAMMember:IAMMember"
NEEDS = {
    "host/apps": ("SharedVPCServiceProject", {"hostProject": "host", "serviceProject": "apps"}),
    "hostServiceAgentUser": (
        MEMBER,
        {"project": "host", "role": "roles/container.hostServiceAgentUser", "member": GKE},
    ),
    "robot.* lacks roles/compute": ("SubnetworkIAMMember", {**USER, "member": GKE}),
    "cloudservices": ("SubnetworkIAMMember", {**USER, "member": APIS}),
    "gkehub.serviceAgent": (MEMBER, {"project": "apps", "role": "roles/gkehub.serviceAgent", "member": HUB}),
    "crossProject": (MEMBER, {"project": "apps", "role": "roles/gkehub.crossProjectServiceAgent", "member": HUB}),
    "EncrypterDecrypter": (
        "CryptoKeyIAMMember",
        {"cryptoKeyId": KEY, "role": "roles/cloudkms.cryptoKeyEncrypterDecrypter", "member": GKE},
    ),
}


def cluster_without(missing):
    google = Google(SimpleNamespace(start=lambda *_: Endpoints("ip", "dns", "Y2E=", "1.34.0")))
    for project in ("host", "apps", "fleet"):
        for api in ("compute", "container", "gkehub"):
            google.seed("Service", project, service=f"{api}.googleapis.com")
    network = google.seed("Network", "host", name="n").id
    google.seed("Subnetwork", "host", name="s", region="us-east1", network=network, ipCidrRange="10.0.0.0/22")
    google.seed("SharedVPCHostProject", "host", project="host")
    for need, (type, inputs) in NEEDS.items():
        if need != missing:
            google.seed(type, "apps", **inputs)
    return google.seed(
        "Cluster",
        "apps",
        name="c",
        location="us-east1",
        enableAutopilot=True,
        network=network,
        subnetwork=SUBNET,
        fleet={"project": "fleet"},
        databaseEncryption={"state": "ENCRYPTED", "keyName": KEY},
    )


def test_with_every_role_the_membership_is_in_the_fleets_project():
    assert cluster_without(None).outputs["fleet"]["membership"].startswith("//gkehub.googleapis.com/projects/fleet/")


@pytest.mark.parametrize("missing", NEEDS)
def test_each_is_needed(missing):
    with pytest.raises(Refusal, match=missing):
        cluster_without(missing)
