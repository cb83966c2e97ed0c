"""One `pulumi up` from an empty Google Cloud project to a GKE fleet with its custom resources running."""

import gc
import sys

import lazy_loader

# The plugin and the command share this package, and a program pays only for the SDKs that its own components need.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_SDKS = {"pulumi_gcp", "pulumi_kubernetes"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        return _load(name)
    # The SDKs make some 400,000 lasting objects as they load, and collecting among them takes a third of the time.
    was_enabled, absent = gc.isenabled(), _SDKS - sys.modules.keys()
    gc.disable()
    try:
        return _load(name)
    finally:
        if absent & sys.modules.keys():
            gc.freeze()
        if was_enabled:
            gc.enable()
