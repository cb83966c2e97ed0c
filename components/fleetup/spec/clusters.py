"""A GKE cluster and its node pools."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fleetup.problems import Problem
from fleetup.spec.base import Spec
from fleetup.spec.names import Location, Zone, is_name, matching, name_rule, named, region_of
from fleetup.spec.ranges import RangesSpec, parse_cidr

_CLUSTER_NAME_LIMIT = 40
_POOL_KEY_LIMIT = 35  # GKE's 40, less the suffix that a pool's name may get


def _quoted(value: object) -> object:
    if isinstance(value, int | float):
        raise ValueError('must be in quotes, as in "1.30": YAML reads a bare 1.30 as the number 1.3')
    return value


Version = Annotated[
    str, BeforeValidator(_quoted), matching(r"[0-9]+\.[0-9]+(\.[0-9]+(-[a-z0-9.]+)?)?", 'a version, such as "1.34"')
]
_Cidr = Annotated[str, AfterValidator(lambda text: str(parse_cidr(text)))]
_LABEL = "at most 63 lower-case letters, digits, hyphens and underscores"
_LabelKey = Annotated[str, matching(r"[a-z][a-z0-9_-]{0,62}", f"a label key: {_LABEL}, starting with a letter")]
_LabelValue = Annotated[str, matching(r"[a-z0-9_-]{0,63}", f"a label value: {_LABEL}")]


class NodePoolSpec(Spec):
    machine_type: Annotated[str, Field(min_length=1)] = "e2-standard-4"
    """The nodes' machine type."""
    min_nodes: Annotated[int, Field(ge=0, strict=True)] = 1
    """The fewest nodes that the autoscaler keeps in each zone."""
    max_nodes: Annotated[int, Field(ge=1, strict=True)] = 3
    """The most nodes that the autoscaler makes in each zone."""
    spot: bool = False
    """Use Spot VMs. A change makes a new pool, then deletes the old one."""
    tags: list[Annotated[str, named(63)]] = Field(default_factory=list)
    """Network tags, for firewall rules."""


class ClusterSpec(Spec):
    location: Location
    """A region, or a zone for a zonal Standard cluster. A change replaces the cluster."""
    name: Annotated[str, named(_CLUSTER_NAME_LIMIT)] | None = None
    """The name in GKE; by default the key. A change replaces the cluster."""
    mode: Literal["autopilot", "standard"] = "autopilot"
    """Whether Google manages the nodes, or `nodePools` does. A change replaces the cluster."""
    deletion_protection: bool = True
    """Refuse to delete or replace the cluster. Turn it off in an `up` of its own before either."""
    join_fleet: bool = True
    """Register the cluster with the fleet."""
    access: Literal["dns", "ip"] = "dns"
    """The endpoint in the kubeconfig. `dns` is guarded by IAM; `ip` is open to any address not otherwise limited."""
    authorized_networks: dict[str, _Cidr] = Field(default_factory=dict)
    """The only ranges that may reach the IP endpoint, by name. With `access: dns` and none, that endpoint is off."""
    ranges: RangesSpec = Field(default_factory=RangesSpec)
    """Address ranges. Except for growing `nodes`, they are fixed for the cluster's life."""
    zones: list[Zone] = Field(default_factory=list)
    """The zones that run nodes; by default Google's choice. A zonal cluster always uses its own too."""
    release_channel: Literal["rapid", "regular", "stable", "extended"] = "regular"
    """The channel from which Google upgrades the cluster."""
    version: Version | None = None
    """The lowest control plane version, in quotes; by default the channel's."""
    gateway_api: bool | None = None
    """Turn the Gateway API on and wait for its kinds. Autopilot always has it, but waits only if an object needs it."""
    labels: dict[_LabelKey, _LabelValue] = Field(default_factory=dict)
    """Google Cloud labels on the cluster."""
    node_pools: dict[Annotated[str, named(_POOL_KEY_LIMIT)], NodePoolSpec] | None = None
    """A Standard cluster's pools by name; by default one called `general`."""

    @property
    def autopilot(self) -> bool:
        return self.mode == "autopilot"

    @property
    def region(self) -> str:
        return region_of(self.location)

    @property
    def has_gateway_api(self) -> bool:
        return self.autopilot or bool(self.gateway_api)

    @property
    def pools(self) -> dict[str, NodePoolSpec]:
        if self.autopilot:
            return {}
        return dict(sorted((self.node_pools or {"general": NodePoolSpec()}).items()))


def check_cluster(key: str, spec: ClusterSpec, where: str) -> Iterator[Problem]:
    """What Google would refuse, though each field is valid alone."""
    if spec.name is None and not is_name(key, _CLUSTER_NAME_LIMIT):
        yield Problem(where, f'GKE refuses the name "{key}"; set `name` to {name_rule(_CLUSTER_NAME_LIMIT)}')
    for zone in spec.zones:
        if region_of(zone) != spec.region:
            yield Problem(f"{where}.zones", f"{zone} is outside the cluster's region; use zones of {spec.region}")
    if spec.autopilot:
        yield from _check_autopilot(spec, where)
    elif spec.node_pools == {}:
        yield Problem(f"{where}.nodePools", "is empty, so nothing could run; add a pool, or leave it out for one")
    for name, pool in spec.pools.items():
        if pool.min_nodes > pool.max_nodes:
            message = f"is {pool.max_nodes}, below minNodes; raise it to {pool.min_nodes} or more"
            yield Problem(f"{where}.nodePools.{name}.maxNodes", message)


def _check_autopilot(spec: ClusterSpec, where: str) -> Iterator[Problem]:
    if spec.location != spec.region:
        yield Problem(f"{where}.location", f"Autopilot clusters are regional; use {spec.region}, or `mode: standard`")
    if spec.node_pools:
        yield Problem(f"{where}.nodePools", "Autopilot manages its own nodes; remove this, or set `mode: standard`")
    if spec.gateway_api is False:
        yield Problem(f"{where}.gatewayApi", "is always on for Autopilot; remove this, or set `mode: standard`")
