"""What every hub feature does: turn on, reach its clusters, and wait for its kinds there."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import pulumi
import pulumi_gcp as gcp

from fleetup.durations import parse_duration
from fleetup.google.arguments import Arguments, keywords
from fleetup.google.cluster import Cluster
from fleetup.google.fleet import Fleet
from fleetup.kinds import KindSource
from fleetup.kubernetes.waits import CrdWait
from fleetup.problems import Problem, refuse


class Feature(pulumi.ComponentResource):
    """The base of the five features."""

    source: ClassVar[KindSource]
    _token: ClassVar[str]
    _hub_name: ClassVar[str]
    _services: ClassVar[tuple[str, ...]]

    resource: gcp.gkehub.Feature

    def __init__(
        self,
        name: str,
        *,
        fleet: Fleet,
        clusters: Sequence[Cluster],
        wait_for_crds: bool,
        crd_timeout: str,
        opts: pulumi.ResourceOptions | None,
    ) -> None:
        refuse(self._check(name, fleet, clusters, crd_timeout))
        super().__init__(self._token, name, None, opts)
        self.name, self.fleet = name, fleet
        self.clusters = {cluster.name: cluster for cluster in clusters}
        """The clusters that get its kinds, by key."""
        self.waits: dict[str, CrdWait] = {}
        self.done: list[pulumi.Resource] = []
        """What to depend on to come after the feature: itself, its memberships and its waits."""
        self._wait_for_crds, self._crd_timeout = wait_for_crds, crd_timeout

    def _check(self, name: str, fleet: Fleet, clusters: Sequence[Cluster], crd_timeout: str) -> Iterator[Problem]:
        if self._hub_name in fleet.features:
            yield Problem(name, f"this fleet has {self.source.name} already; give all its clusters to that one")
        if not clusters:
            yield Problem(f"{name}.clusters", "is empty; give it at least one cluster")
        for cluster in clusters:
            if cluster.fleet is not fleet:
                yield Problem(name, f'cluster "{cluster.name}" is outside this fleet; create it with `fleet=`')
        try:
            parse_duration(crd_timeout)
        except ValueError as error:
            yield Problem(f"{name}.crd_timeout", str(error))

    def _enable(self, arguments: Arguments, *, after: Sequence[pulumi.Resource] = ()) -> None:
        before = [self.fleet.resource, *self.fleet.apis.enable(*self._services), *after]
        # Destroy then turns the feature off while Google can still clean up inside the clusters.
        before += [cluster.resource for cluster in self.clusters.values()]
        self.resource = self.fleet.features[self._hub_name] = gcp.gkehub.Feature(
            self.name,
            name=self._hub_name,
            project=self.fleet.project,
            location="global",
            opts=pulumi.ResourceOptions(parent=self, depends_on=before),
            **keywords(gcp.gkehub.FeatureArgs, arguments),
        )
        self.done.append(self.resource)

    def _expect_kinds(self, cluster: Cluster, *, after: pulumi.Resource) -> None:
        # `after` reports success minutes before Google installs any CRD.
        wait = cluster.access.add_source(
            self.source, after=[after], wait=self._wait_for_crds, timeout=self._crd_timeout, parent=self
        )
        if wait:
            self.waits[cluster.name] = wait
            self.done.append(wait)
