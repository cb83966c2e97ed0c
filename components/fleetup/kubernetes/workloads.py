"""Releases and objects on clusters, in the order that a plan derives."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi

from fleetup.kubernetes.access import ClusterAccess
from fleetup.kubernetes.helm import declare_release
from fleetup.kubernetes.objects import declare_namespace, declare_object
from fleetup.kubernetes.waits import CrdWait
from fleetup.manifests.files import manifests_from, read_manifests
from fleetup.planning.entries import Entry, ManifestEntry, read_release
from fleetup.planning.plan import plan
from fleetup.planning.steps import MilestoneStep, NamespaceStep, ObjectStep, OutsideStep, ReleaseStep, Step, WaitStep
from fleetup.plugin import PluginResource
from fleetup.problems import refuse
from fleetup.refusal import refusing
from fleetup.spec.project import Project
from fleetup.spec.waits import WaitsSpec
from fleetup.spec.workloads import ReleaseSpec

Clusters = ClusterAccess | Sequence[ClusterAccess]
"""One cluster gets everything. Of several, each gets what can work there."""


class Workloads(pulumi.ComponentResource):
    """Many entries at once. They also follow whatever earlier components have put on the same clusters."""

    def __init__(
        self,
        name: str,
        entries: Sequence[Entry],
        *,
        access: Clusters,
        waits: WaitsSpec | None = None,
        outside: Mapping[str, Sequence[pulumi.Resource]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._clusters = {each.name: each for each in ([access] if isinstance(access, ClusterAccess) else access)}
        named = {OutsideStep("", key): resources for key, resources in (outside or {}).items()}
        with refusing():
            earlier = {key: list(cluster.declared) for key, cluster in self._clusters.items()}
            planned = plan(entries, earlier, outside=list(named))
            refuse(planned.problems)

        super().__init__(self._type_token, name, None, opts)
        self.resources: dict[str, pulumi.CustomResource] = {}
        """Everything that it made, by name: `cluster/group/Kind/namespace/name` for an object."""
        self._waits = waits or WaitsSpec()
        self._prefix = name
        # A component's own `depends_on` does not reach its children, so it would not order their deletion.
        inherited = pulumi.ResourceOptions(parent=self, depends_on=opts.depends_on if opts else None)
        for step in planned.steps:
            after = [
                resource
                for first in step.after
                for resource in (named[first] if isinstance(first, OutsideStep) else self._made(first))
            ]
            resource = self._declare(step, inherited.merge(pulumi.ResourceOptions(depends_on=after)))
            self._clusters[step.cluster].declared[step] = [resource]
            self.resources[resource.pulumi_resource_name] = resource
        self.register_outputs({})

    _type_token = "fleetup:kubernetes:Workloads"

    def _made(self, step: Step) -> Sequence[pulumi.Resource]:
        return self._clusters[step.cluster].declared[step]

    def _declare(self, step: Step, opts: pulumi.ResourceOptions) -> pulumi.CustomResource:
        access, prefix = self._clusters[step.cluster], f"{step.cluster}/{self._prefix}"
        match step:
            case ObjectStep():
                return declare_object(step, access, opts)
            case NamespaceStep():
                return declare_namespace(step, access, self)
            case ReleaseStep():
                return declare_release(step, access, opts)
            case WaitStep(label=label, kinds=kinds, hint=hint):
                timeout = step.timeout or self._waits.crd_timeout
                return CrdWait(
                    f"{prefix}/{label}", access=access, kinds=list(kinds), timeout=timeout, hint=hint, opts=opts
                )
            case MilestoneStep():
                return PluginResource("Milestone", f"{prefix}/{step.key}", {}, opts)
        raise TypeError(step)


class Manifests(Workloads):
    """Objects of any kind, from files, folders, globs or dicts. A dict's values may be `Output`s."""

    _type_token = "fleetup:kubernetes:Manifests"

    def __init__(
        self,
        name: str,
        *,
        access: Clusters,
        files: Sequence[str | Path] = (),
        objects: Sequence[Mapping[str, Any]] = (),
        namespace: str = "default",
        waits: WaitsSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        with refusing():
            read, file_problems = read_manifests(files, root=Project.find(Path.cwd()).root, where=f"{name}.files")
            given, dict_problems = manifests_from(objects, where=f"{name}.objects")
            refuse([*file_problems, *dict_problems])
        entry = ManifestEntry(key=name, where=name, namespace=namespace, objects=[*read, *given])
        super().__init__(name, [entry], access=access, waits=waits, opts=opts)


class Release(Workloads):
    """A Helm release. Components declared after it wait for the kinds that it brings."""

    _type_token = "fleetup:kubernetes:Release"

    def __init__(
        self,
        name: str,
        spec: ReleaseSpec,
        *,
        access: Clusters,
        waits: WaitsSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        with refusing():
            entry, problems = read_release(name, spec, root=Project.find(Path.cwd()).root, where=name)
            refuse(problems)
        super().__init__(name, [entry], access=access, waits=waits, opts=opts)
