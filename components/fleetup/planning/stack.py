"""A whole stack, read and checked. Whatever can be refused is refused here, before anything is registered."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fleetup.manifests.files import read_manifests
from fleetup.planning.entries import Entry, ManifestEntry, ReleaseEntry, read_release
from fleetup.planning.plan import plan
from fleetup.planning.steps import OutsideStep, SourceStep
from fleetup.problems import Problem, refuse
from fleetup.spec.config import StackConfig
from fleetup.spec.infrastructure import check_infrastructure, feature_clusters, kind_sources
from fleetup.spec.parse import parse
from fleetup.spec.stack import StackSpec


@dataclass(frozen=True)
class Stack:
    """A stack that passed every check. Make one with `load_stack` or `read_stack`."""

    project: str
    spec: StackSpec
    entries: list[Entry]

    @property
    def warnings(self) -> Iterator[Problem]:
        for entry in self.entries:
            if isinstance(entry, ReleaseEntry) and entry.may_supply_more:
                effect = "Kinds that nothing else installs wait for this release; `provides` can name its own"
                yield Problem(entry.where, f"{entry.contents.why_incomplete}. {effect}.")


def load_stack(config: StackConfig, root: Path) -> Stack:
    """From a stack's config. Raises `InvalidInput` with every mistake."""
    settings, problems = config.extended(root)
    parsed = parse(StackSpec, settings)
    problems += parsed.problems
    entries, later = _check(parsed.spec, config.project, root, config.secret_keys, complete=not problems)
    refuse([*problems, *(problem for problem in later if not parsed.is_echo(problem))])
    return Stack(config.project, parsed.spec, entries)


def read_stack(spec: StackSpec, *, project: str, root: Path) -> Stack:
    """From a spec made in Python. Raises `InvalidInput` with every mistake."""
    entries, problems = _check(spec, project, root, (), complete=True)
    refuse(problems)
    return Stack(project, spec, entries)


def _check(
    spec: StackSpec, project: str, root: Path, secret_keys: Collection[str], *, complete: bool
) -> tuple[list[Entry], list[Problem]]:
    problems = list(check_infrastructure(spec, project))
    complete = complete and not problems
    entries: list[Entry] = []
    for key, release in sorted(spec.releases.items()):
        where, is_secret = f"fleetup:releases.{key}", "releases" in secret_keys
        entry, found = read_release(key, release, root=root, where=where, is_secret=is_secret)
        entries.append(entry)
        problems += found
    for key, manifests in sorted(spec.manifests.items()):
        where = f"fleetup:manifests.{key}"
        objects, found = read_manifests(manifests.files, root=root, where=f"{where}.files")
        entries.append(
            ManifestEntry(
                key=key,
                where=where,
                namespace=manifests.namespace,
                clusters=manifests.clusters,
                after=manifests.after,
                objects=objects,
            )
        )
        problems += found

    sources = kind_sources(spec)
    clusters = {name: [SourceStep(name, source) for source in sources.get(name, ())] for name in spec.clusters}
    outside = [OutsideStep("", key) for key in feature_clusters(spec)]
    return entries, problems + plan(entries, clusters, outside=outside, complete=complete).problems
