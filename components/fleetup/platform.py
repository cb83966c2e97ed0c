"""A whole stack from its spec: the only place that knows the whole graph."""

from pathlib import Path
from typing import Any, Self

import pulumi
from pulumi.runtime import config as runtime_config

from fleetup.google.infrastructure import declare_infrastructure
from fleetup.kubernetes.workloads import Workloads
from fleetup.planning.stack import Stack, load_stack, read_stack
from fleetup.plugin import require_plugin
from fleetup.refusal import refusing
from fleetup.spec.config import StackConfig
from fleetup.spec.project import Project
from fleetup.spec.stack import StackSpec


class Platform(pulumi.ComponentResource):
    """Network, clusters, fleet, features, releases and objects. Bad input is refused before anything is registered."""

    @classmethod
    def from_config(cls, name: str = "platform", *, opts: pulumi.ResourceOptions | None = None) -> Self:
        """The platform that the current stack's file describes."""
        # `pulumi.Config` cannot list its keys, and a misspelt one must not go unseen.
        values = runtime_config.CONFIG.get()
        config = StackConfig.from_pulumi(values, list(filter(runtime_config.is_config_secret, values)))
        with refusing():
            stack = load_stack(config, Project.find(Path.cwd()).root)
        return cls(name, stack, opts=opts)

    def __init__(
        self,
        name: str,
        spec: StackSpec | Stack,
        *,
        project: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`project` is the Google Cloud project. Default: `gcp:project`."""
        if isinstance(spec, StackSpec):
            project = project or pulumi.Config("gcp").require("project")
            with refusing():
                spec = read_stack(spec, project=project, root=Project.find(Path.cwd()).root)
        stack = spec
        require_plugin()
        for warning in stack.warnings:
            pulumi.log.warn(str(warning))

        super().__init__("fleetup:index:Platform", name, None, opts)
        self.spec = stack.spec
        google = declare_infrastructure(stack.spec, project=stack.project, waits=stack.spec.waits, parent=self)
        self.network = google.network
        self.fleet = google.fleet
        self.clusters = google.clusters
        self.features = google.features
        self.workloads = Workloads(
            "workloads",
            stack.entries,
            access=[cluster.access for cluster in self.clusters.values()],
            waits=stack.spec.waits,
            outside={key: feature.done for key, feature in self.features.items()},
            opts=pulumi.ResourceOptions(parent=self),
        )
        self.register_outputs({})

    @property
    def outputs(self) -> dict[str, Any]:
        fields = ("id", "location", "endpoint", "membership", "kubeconfig")
        return {
            "clusters": {key: {field: getattr(each, field) for field in fields} for key, each in self.clusters.items()}
        }

    def export(self) -> None:
        """Make `outputs` the stack's outputs."""
        for name, value in self.outputs.items():
            pulumi.export(name, value)
