"""The stored state of each format version.

`python -m support.states N`, run from `tests/`, records the `local` stack as version N. A released version's folder
never changes.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from support.engine import sandboxed
from support.stacks import REPOSITORY, new_project

STATES = REPOSITORY / "tests/integration/states"
_OF_ONE_MACHINE = ("sourcePosition", "stackTrace", "created", "modified")


def accidents(stack):
    """What each sandbox gives a different value and a later run must reach, by a name that they share."""
    outputs = stack.outputs()
    found = {"hub": stack.box.env["GOOGLE_GKE_HUB2_CUSTOM_ENDPOINT"]}
    found |= {f"endpoint of {key}": each["endpoint"] for key, each in outputs["clusters"].items()}
    return found | {f"backend of {key}": each["backends"][0] for key, each in outputs["iap"].items()}


def project_of(version, root):
    """Today's program over that version's stack file, manifests and chart."""
    new_project(root, settings={})
    shutil.copytree(version / "stacks", root / "stacks", dirs_exist_ok=True)
    return root


def record(version):
    shutil.copytree(REPOSITORY / "stacks/charts/traefik-crds", version / "stacks/charts/traefik-crds")
    (version / "stacks/manifests").mkdir()
    for name in ("Pulumi.local.yaml", "manifests/admin.yaml", "manifests/argocd.yaml", "manifests/shop.yaml"):
        shutil.copy(REPOSITORY / "stacks" / name, version / "stacks" / name)
    with tempfile.TemporaryDirectory() as scratch, sandboxed(project_of(version, Path(scratch))) as stack:
        stack.up()
        # Nothing in it is a real secret: the kubeconfigs name a plugin, and hold no token.
        resources = json.loads(stack.export("--show-secrets"))["deployment"]["resources"]
        kept = [{key: value for key, value in each.items() if key not in _OF_ONE_MACHINE} for each in resources]
        lines = ",\n".join(json.dumps(each, sort_keys=True) for each in kept)
        (version / "resources.json").write_text(f"[\n{lines}\n]\n")
        (version / "accidents.json").write_text(json.dumps(accidents(stack), indent=1) + "\n")


if __name__ == "__main__":
    record(STATES / f"v{sys.argv[1]}")
