"""The VPC that a stack's clusters share."""

from typing import Annotated

from fleetup.spec.base import Spec
from fleetup.spec.names import named


class NetworkSpec(Spec):
    name: Annotated[str, named(63)] | None = None
    """The VPC's name; by default the stack's. A change replaces every cluster."""
