"""Waits as resources. They show in a preview, and run at apply time only: never in a preview or under mocks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pulumi

from fleetup.kinds import Kind
from fleetup.plugin import PluginResource
from fleetup.spec.waits import CRD_TIMEOUT

if TYPE_CHECKING:
    from fleetup.kubernetes.access import ClusterAccess


class CrdWait(PluginResource):
    """Ends when the cluster serves every kind, each written `KIND.GROUP` or `KIND.GROUP/VERSION`.

    `hint` is shown as the likely cause if they never come.
    """

    def __init__(
        self,
        name: str,
        *,
        access: "ClusterAccess",
        kinds: Sequence[str | Kind],
        timeout: str = CRD_TIMEOUT,
        hint: str = "",
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self.served = frozenset(Kind.parse(str(kind)) for kind in kinds)
        inputs = {**access.wait_inputs(timeout), "kinds": sorted(map(str, self.served)), "hint": hint}
        super().__init__("CrdWait", name, inputs, access.after_server(opts))
