"""Releases and manifest entries with their files read: what a plan is made from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fleetup import lookup
from fleetup.kinds import Kind
from fleetup.manifests.charts import ChartContents, read_chart
from fleetup.manifests.objects import Manifest
from fleetup.manifests.values import unsendable
from fleetup.manifests.yaml import read_mapping
from fleetup.planning.definitions import definitions
from fleetup.problems import InvalidInput, Problem
from fleetup.spec.merge import merge
from fleetup.spec.workloads import ReleaseSpec

_RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    key: str
    where: str
    """Its path in the stack file, or its name in a program."""
    namespace: str
    clusters: Sequence[str] | None = None
    after: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class ManifestEntry(Entry):
    objects: Sequence[Manifest]
    crds: Sequence[Manifest] = ()
    """For checking only: never applied."""
    validate: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class ReleaseEntry(Entry):
    spec: ReleaseSpec
    root: Path
    values: Mapping[str, Any]
    contents: ChartContents
    is_secret: bool = False
    """Whether `values` and `repo` may hold a secret in the clear."""

    @property
    def release_name(self) -> str:
        return self.spec.name or self.key

    @cached_property
    def supplies(self) -> frozenset[Kind]:
        shown = (definition.kind for definition in definitions(self.contents.objects))
        return frozenset({*shown, *(Kind.parse(text).any_version for text in self.spec.provides)})

    @property
    def may_supply_more(self) -> bool:
        return not self.contents.complete and not self.spec.provides

    @property
    def installs(self) -> Iterator[Manifest]:
        """Its objects but for hooks, which run at other times or never."""
        for manifest in self.contents.objects:
            if not lookup.text(manifest.body, "metadata", "annotations", "helm.sh/hook"):
                yield manifest


def read_release(
    key: str, spec: ReleaseSpec, *, root: Path, where: str, is_secret: bool = False
) -> tuple[ReleaseEntry, list[Problem]]:
    problems: list[Problem] = []
    name = spec.name or key
    if not _RELEASE_NAME.fullmatch(name):
        remedy = "set `name` to at most 53 lower-case letters, digits, hyphens and dots"
        problems.append(Problem(where, f'Helm refuses "{name}" as the name of a release; {remedy}'))
    values: dict[str, Any] = {}
    for file in spec.values_files:
        try:
            values = merge(values, read_mapping(root / file, file), keep_nulls=True)
        except InvalidInput as error:
            problems += error.problems
    values = merge(values, spec.values, keep_nulls=True)
    problems += (Problem(f"{where}.values", message) for _, message in unsendable(values))
    try:
        contents = read_chart(
            spec.chart,
            repo=spec.repo,
            version=spec.version,
            release=name,
            namespace=spec.namespace,
            values=values,
            root=root,
            where=f"{where}.chart",
        )
    except InvalidInput as error:
        problems += error.problems
        contents = ChartContents()
    entry = ReleaseEntry(
        key=key,
        where=where,
        namespace=spec.namespace,
        clusters=spec.clusters,
        after=spec.after,
        spec=spec,
        root=root,
        values=values,
        contents=contents,
        is_secret=is_secret,
    )
    return entry, problems
