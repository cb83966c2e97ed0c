"""One `pulumi up` from an empty Google Cloud project to a GKE fleet with its custom resources running."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetup.api import *  # noqa: F403
else:

    def __getattr__(name):
        # On first use only: the plugin and the command share this package, and must not pay for the cloud SDKs.
        if name[0].isupper() and name in (api := _import("fleetup.api")).__all__:
            return getattr(api, name)
        raise AttributeError(f"module 'fleetup' has no attribute {name!r}")

    def __dir__():
        return _import("fleetup.api").__all__

    def _import(module):
        # The SDKs make millions of lasting objects as they load, and collecting among them takes a third of the time.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return import_module(module)
        finally:
            gc.freeze()
            if was_enabled:
                gc.enable()
