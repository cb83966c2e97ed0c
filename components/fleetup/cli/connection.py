"""The cluster that `--kubeconfig` and `--context` name, with kubectl's defaults."""

import os
from pathlib import Path

from fleetup.waiting.api import Api
from fleetup.waiting.kubeconfig import merge_kubeconfigs


def connect(kubeconfig: Path | None, context: str | None) -> Api:
    """Raises `WaitFailed` if the kubeconfig cannot be used."""
    if kubeconfig:
        return Api(str(kubeconfig.absolute()), context)
    listed = [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
    return Api(merge_kubeconfigs(listed or [Path.home() / ".kube" / "config"]), context)
