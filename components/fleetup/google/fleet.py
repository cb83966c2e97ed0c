"""A project's fleet."""

import pulumi
import pulumi_gcp as gcp

from fleetup.google.apis import Apis
from fleetup.problems import InvalidInput, Problem
from fleetup.spec.fleet import FleetSpec


class Fleet(pulumi.ComponentResource):
    """The one fleet of a project. Clusters join it through their own `fleet` block, and features are added to it.

    Give it the `apis` of your other components to enable each API once; else it makes its own.
    """

    def __init__(
        self,
        name: str,
        spec: FleetSpec | None = None,
        *,
        apis: Apis | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        spec = spec or FleetSpec()
        if apis and spec.project not in (None, apis.project):
            raise InvalidInput([Problem(f"{name}.project", f'differs from that of `apis`; use "{apis.project}"')])
        super().__init__("fleetup:google:Fleet", name, None, opts)
        self.apis = apis or Apis(name, project=spec.project, opts=pulumi.ResourceOptions(parent=self))
        self.project = self.apis.project
        self.resource = gcp.gkehub.Fleet(
            name,
            project=self.project,
            display_name=spec.display_name,
            opts=pulumi.ResourceOptions(parent=self, depends_on=self.apis.enable("container", "gkehub")),
        )
        self.members: dict[str, gcp.container.Cluster] = {}
        """The clusters that have joined so far, by key."""
        self.features: dict[str, gcp.gkehub.Feature] = {}
        """The features declared so far, by Google's name for them."""
        self.register_outputs({})
