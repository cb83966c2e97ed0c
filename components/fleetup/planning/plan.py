"""From entries to steps in order. The user lists what to deploy, and every edge is derived here."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from fleetup.manifests.objects import Manifest
from fleetup.planning import builtin
from fleetup.planning.cluster import ClusterPlan
from fleetup.planning.definitions import Scopes, definitions
from fleetup.planning.entries import Entry, ManifestEntry, ReleaseEntry
from fleetup.planning.order import add_unless_circular, in_order
from fleetup.planning.placement import place
from fleetup.planning.steps import NAMESPACE, MilestoneStep, ObjectStep, OutsideStep, ReleaseStep, Step
from fleetup.problems import InvalidInput, Problem, suggest


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    """The new steps, each after all that it follows. With problems, only those that could be placed."""
    problems: list[Problem]


def plan(
    entries: Sequence[Entry],
    clusters: Mapping[str, Sequence[Step]],
    *,
    outside: Sequence[OutsideStep] = (),
    crds: Sequence[Manifest] = (),
    complete: bool = False,
) -> Plan:
    """`clusters` holds the steps that each cluster has already, `outside` the other names that `after` may use, and
    `crds` further CRDs that tell a kind's scope. `complete` says that `clusters` shows every feature of the fleet.
    """
    planner = _Planner(sorted(entries, key=lambda entry: entry.key), dict(sorted(clusters.items())), crds)
    planner.add_releases()
    planner.add_objects(complete)
    planner.add_afters(outside)
    for cluster in planner.clusters.values():
        cluster.derive_edges()
    steps = [step for cluster in planner.clusters.values() for step in cluster.steps]
    add_unless_circular(steps, (wish for cluster in planner.clusters.values() for wish in cluster.likely_edges()))
    with planner.collecting():
        steps = in_order(steps)
    return Plan(steps, planner.problems)


class _Planner:
    def __init__(
        self, entries: Sequence[Entry], clusters: Mapping[str, Sequence[Step]], crds: Sequence[Manifest]
    ) -> None:
        self.entries = entries
        self.clusters = {name: ClusterPlan(name, earlier) for name, earlier in clusters.items()}
        self.steps_of: dict[Entry, dict[str, list[Step]]] = {entry: defaultdict(list) for entry in entries}
        self.problems = [
            Problem(f"{entry.where}.clusters[{index}]", f'no cluster "{name}"; {suggest(name, clusters, "clusters")}')
            for entry in entries
            for index, name in enumerate(entry.clusters or ())
            if name not in clusters
        ]
        earlier = [step for steps in clusters.values() for step in steps]
        self._scopes = Scopes(definitions([*crds, *_objects_in(earlier), *_objects_in(entries)]))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            self.problems += error.problems

    def add_releases(self) -> None:
        for entry in self.entries:
            if isinstance(entry, ReleaseEntry):
                for name in self.clusters:
                    if entry.clusters is None or name in entry.clusters:
                        self._add(entry, ReleaseStep(name, entry))

    def add_objects(self, complete: bool) -> None:
        suppliers = {name: cluster.suppliers for name, cluster in self.clusters.items()}
        objects = [(each, e) for e in self.entries if isinstance(e, ManifestEntry) for each in e.objects]
        # Where a definition goes decides where the objects of its kind can go.
        objects.sort(key=lambda pair: (not any(definitions(pair[:1])), not builtin.is_builtin(pair[0].kind)))
        for manifest, entry in objects:
            definition = self._scopes.of(manifest.kind)
            namespace, other = manifest.namespace or entry.namespace, ""
            if not definition.namespaced:
                namespace, other = other, namespace
            alias = None if builtin.is_builtin(manifest.kind) else other
            with self.collecting():
                for name in dict.fromkeys(place(manifest, entry, suppliers, complete=complete)):
                    self._add(entry, ObjectStep(name, entry, manifest, namespace, alias, definition.versions))

    def add_afters(self, outside: Sequence[OutsideStep]) -> None:
        @cache
        def end_of(entry: Entry, cluster: str) -> Step:
            if isinstance(entry, ReleaseEntry):
                return self.steps_of[entry][cluster][0]
            milestone = MilestoneStep(cluster, entry.key)
            milestone.follow(*self.steps_of[entry][cluster])
            self.clusters[cluster].steps.append(milestone)
            return milestone

        for entry in self.entries:
            others = [other for other in self.entries if other is not entry] if entry.after else []
            for index, name in enumerate(entry.after):
                fixed = [step for step in outside if step.name == name]
                targets = [other for other in others if other.key == name]
                if not fixed and not targets:
                    remedy = suggest(name, [*(step.name for step in outside), *(other.key for other in others)])
                    message = f'no other feature, release or manifest entry is named "{name}"; {remedy}'
                    self.problems.append(Problem(f"{entry.where}.after[{index}]", message))
                for cluster, steps in self.steps_of[entry].items():
                    ends = [
                        end_of(target, place)
                        for target in targets
                        # On the same cluster if the target is there, else wherever it is.
                        for place in ([cluster] if cluster in self.steps_of[target] else self.steps_of[target])
                    ]
                    for step in steps:
                        if not _is_namespace(step):
                            step.follow(*fixed, *ends)

    def _add(self, entry: Entry, step: ObjectStep | ReleaseStep) -> None:
        with self.collecting():
            added = self.clusters[step.cluster].add(step)
            self.steps_of[entry][step.cluster].append(added)


def _is_namespace(step: Step) -> bool:
    """A namespace comes first whatever its entry follows, because that may well live in it."""
    return isinstance(step, ObjectStep) and step.manifest.kind == NAMESPACE


def _objects_in(things: Sequence[Entry | Step]) -> Iterator[Manifest]:
    for thing in things:
        match thing:
            case ManifestEntry():
                yield from thing.objects
            case ReleaseEntry(contents=contents) | ReleaseStep(entry=ReleaseEntry(contents=contents)):
                yield from contents.objects
            case ObjectStep():
                yield thing.manifest
