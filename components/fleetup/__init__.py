"""One `pulumi up` from an empty Google Cloud project to a GKE fleet with its custom resources running."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetup.api import *  # noqa: F403
else:

    def __getattr__(name):
        # On first use only: the plugin and the command share this package, and must not pay for the cloud SDKs.
        if name[0].isupper() and name in (api := import_module("fleetup.api")).__all__:
            return getattr(api, name)
        raise AttributeError(f"module 'fleetup' has no attribute {name!r}")
