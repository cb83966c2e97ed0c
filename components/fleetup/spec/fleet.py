"""The fleet that a stack's clusters join."""

from typing import Annotated

from fleetup.spec.base import Spec
from fleetup.spec.names import matching

_DisplayName = Annotated[str, matching(r"""[A-Za-z0-9 '"!-]{4,30}""", "4 to 30 letters, digits, spaces or hyphens")]


class FleetSpec(Spec):
    project: str | None = None
    """The project that hosts the fleet. It must be `gcp:project`, which is the default."""
    display_name: _DisplayName | None = None
    """The fleet's name in the console."""
