"""What the provider is told about a cluster and its node pools.

Whatever forces a replacement is settled here for good: a new default would rebuild every deployed cluster.
"""

import json

import pulumi

from fleetup.google.arguments import Arguments, present
from fleetup.google.network import PODS_RANGE, SERVICES_RANGE
from fleetup.spec.clusters import ClusterSpec, NodePoolSpec
from fleetup.spec.names import digest
from fleetup.spec.ranges import Ranges


def cluster_arguments(
    key: str,
    spec: ClusterSpec,
    *,
    project: str,
    fleet_project: str | None,
    network: pulumi.Input[str],
    subnetwork: pulumi.Input[str],
    ranges: Ranges,
    node_account: pulumi.Input[str],
) -> Arguments:
    channel = "CHANNEL_STANDARD" if spec.gateway_api else "CHANNEL_DISABLED"
    return present(
        {
            "name": spec.name or key,
            "project": project,
            "location": spec.location,
            # The provider refuses a zonal cluster's own zone here.
            "nodeLocations": sorted(set(spec.zones) - {spec.location}) or None,
            "deletionProtection": spec.deletion_protection,
            "resourceLabels": dict(sorted(spec.labels.items())) or None,
            "releaseChannel": {"channel": spec.release_channel.upper()},
            "minMasterVersion": spec.version,
            "network": network,
            "subnetwork": subnetwork,
            "networkingMode": "VPC_NATIVE",
            "ipAllocationPolicy": {
                "clusterSecondaryRangeName": PODS_RANGE,
                "servicesSecondaryRangeName": SERVICES_RANGE if ranges.services else None,
            },
            "privateClusterConfig": {
                "enablePrivateNodes": True,
                "masterIpv4CidrBlock": str(ranges.control_plane) if ranges.control_plane else None,
            },
            "workloadIdentityConfig": {"workloadPool": f"{project}.svc.id.goog"},
            # Left out, the provider would keep the last value instead of turning it off.
            "gatewayApiConfig": None if spec.autopilot and not spec.gateway_api else {"channel": channel},
            "fleet": {"project": fleet_project} if fleet_project else None,
            **_endpoints(spec),
            **(_autopilot(node_account) if spec.autopilot else _standard(node_account)),
        }
    )


def _endpoints(spec: ClusterSpec) -> Arguments:
    blocks = [{"displayName": name, "cidrBlock": cidr} for name, cidr in sorted(spec.authorized_networks.items())]
    return {
        "controlPlaneEndpointsConfig": {
            "dnsEndpointConfig": {"allowExternalTraffic": spec.access == "dns"},
            "ipEndpointsConfig": {"enabled": spec.access == "ip" or bool(blocks)},
        },
        "masterAuthorizedNetworksConfig": (
            {"cidrBlocks": blocks, "gcpPublicCidrsAccessEnabled": False} if blocks else None
        ),
    }


def _autopilot(node_account: pulumi.Input[str]) -> Arguments:
    # Dataplane V2 and shielded nodes come with Autopilot.
    return {"enableAutopilot": True, "clusterAutoscaling": {"autoProvisioningDefaults": _identity(node_account)}}


def _standard(node_account: pulumi.Input[str]) -> Arguments:
    return {
        "datapathProvider": "ADVANCED_DATAPATH",
        "enableShieldedNodes": True,
        "addonsConfig": {"httpLoadBalancing": {"disabled": False}},  # both multi-cluster features need it
        # GKE insists on a first pool. It lives for minutes, but must not need Compute's default account.
        "removeDefaultNodePool": True,
        "initialNodeCount": 1,
        "nodeConfig": _nodes(node_account),
    }


def _identity(node_account: pulumi.Input[str]) -> Arguments:
    # The account's roles limit the nodes; scopes cannot be widened later without new ones.
    return {"serviceAccount": node_account, "oauthScopes": ["https://www.googleapis.com/auth/cloud-platform"]}


def _nodes(node_account: pulumi.Input[str]) -> Arguments:
    return {
        **_identity(node_account),
        "shieldedInstanceConfig": {"enableSecureBoot": True, "enableIntegrityMonitoring": True},
        "workloadMetadataConfig": {"mode": "GKE_METADATA"},
    }


def node_pool_arguments(key: str, spec: NodePoolSpec, *, node_account: pulumi.Input[str]) -> Arguments:
    return present(
        {
            "name": _pool_name(key, spec),
            "initialNodeCount": max(spec.min_nodes, 1),
            "autoscaling": {"minNodeCount": spec.min_nodes, "maxNodeCount": spec.max_nodes},
            "management": {"autoRepair": True, "autoUpgrade": True},
            "nodeConfig": {
                **_nodes(node_account),
                "machineType": spec.machine_type,
                "spot": spec.spot,
                "tags": sorted(set(spec.tags)) or None,
            },
        }
    )


def _pool_name(key: str, spec: NodePoolSpec) -> str:
    """The key, with a hash of the settings that force a new pool, so that the new one can exist beside the old.

    Settings at their defaults stay out of the hash: adding one to the list then renames no deployed pool.
    """
    replacing = spec.model_dump(include={"spot"}, exclude_defaults=True)
    return f"{key}-{digest(json.dumps(replacing, sort_keys=True))[:4]}" if replacing else key
