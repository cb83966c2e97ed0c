"""`fleetup validate` beside a dry run on the API server, kubeconform and a preview, start-up included."""

import json
import re
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import Timed, compare
from benchmarks.setting import install_crds, one_cluster
from fleetup.core.cache import cache_folder
from fleetup.core.programs import fill_once
from fleetup.manifests.files import read_manifests
from fleetup.manifests.writing import to_yaml
from fleetup.sandbox import building
from support.engine import sandboxed
from support.stacks import REPOSITORY, new_project

COUNTS = (1_000, 10_000)
_KUBECONFORM = "v0.7.0"
_OWN = (REPOSITORY / "benchmarks/data/crds.yaml", REPOSITORY / "benchmarks/data/objects.yaml")


def beside_peers(runs, examples):
    crds, valid = (examples.resolve() / "crds", examples.resolve() / "valid") if examples else _OWN
    found, _ = read_manifests([valid], root=REPOSITORY, where="examples")
    custom = [each.body for each in found if each.kind.group]
    with one_cluster() as (stack, _):
        # The API server wants a word on the approval of any CRD under k8s.io.
        approval = {"api-approved.kubernetes.io": "unapproved"}
        definitions = [each.body for each in read_manifests([crds], root=REPOSITORY, where="crds")[0]]
        marked = [
            {**each, "metadata": {"name": each["metadata"]["name"], "annotations": approval}} for each in definitions
        ]
        stack.write({"crds.json": marked})
        install_crds(stack, "crds.json")
        stack.write(dict(_schemas(definitions)))
        for count in COUNTS:
            copies = (
                {**body, "metadata": {"name": f"copy-{index}"}}
                for index, body in enumerate(islice(cycle(custom), count))
            )
            stack.write({"copies.yaml": "---\n".join(map(to_yaml, copies))})
            yield from _compare(stack, crds, count, runs)


def _build_kubeconform(folder):
    package = f"github.com/yannh/kubeconform/cmd/kubeconform@{_KUBECONFORM}"
    command = [str(building.find_go(cache_folder())), "install", package]
    building.run("Compiling kubeconform", command, {"GOBIN": str(folder)}, folder)


def _schemas(definitions):
    """The CRDs' own schemas, in the files where kubeconform looks for them."""
    for spec in (each["spec"] for each in definitions):
        for version in spec["versions"]:
            name = f"schemas/{spec['names']['kind'].lower()}_{version['name']}.json"
            yield name, json.dumps(version["schema"]["openAPIV3Schema"])


def _compare(stack, crds, count, runs):
    def ours(run):
        command = Timed(stack.box, "fleetup", "validate", "copies.yaml", "--crd", crds, "--output", "json")
        sample = command.finish()
        results = json.loads(command.output.splitlines()[-1])["results"]
        assert [each["status"] for each in results] == ["valid"] * count, "each must be checked to its end"
        return sample

    def kubectl(run):
        # As a user, each request would also pay for the sandbox's IAM webhook and audit log.
        admin = ["kubectl", "--kubeconfig", stack.box.cluster("east").admin_kubeconfig]
        return Timed(stack.box, *admin, "apply", "--server-side", "--dry-run=server", "-f", "copies.yaml").finish()

    def kubeconform(run):
        program = fill_once(cache_folder() / f"kubeconform-{_KUBECONFORM}", _build_kubeconform) / "kubeconform"
        schemas = "-schema-location=schemas/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"
        command = Timed(stack.box, program, schemas, "-summary", "copies.yaml")
        sample = command.finish(statuses=(0, 1))  # it fills in no defaults, and so refuses a few valid objects
        assert re.search(rf"Summary: {count} resources .* Errors: 0, Skipped: 0", command.output), command.output
        return sample

    yield compare(f"Validating {count:,} documents; kubectl's dry run on the server", runs, ours, kubectl)
    yield compare("The same; kubeconform", runs, ours, kubeconform)


def beside_preview(runs):
    with tempfile.TemporaryDirectory() as folder, sandboxed(new_project(Path(folder)), "prod") as stack:
        stack.run("fleetup", "validate", "--stack=prod")  # fills the cache, as an earlier commit would have
        yield compare(
            "`validate --stack` of the prod stack; its first preview",
            runs,
            lambda run: Timed(stack.box, "fleetup", "validate", "--stack=prod").finish(),
            lambda run: Timed(stack.box, "pulumi", "preview").finish(),
        )
