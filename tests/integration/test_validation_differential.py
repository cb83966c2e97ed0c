"""Our verdict against a real API server's, on seeded mutations of valid objects.

FLEETUP_MUTATIONS multiplies their number, and FLEETUP_SEED picks others.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from fleetup.manifests.files import manifests_from, read_manifests
from fleetup.validation.files import check_files
from fleetup.validation.sources import read_crds
from support.api_server import CRDS, api_server
from support.corpus import DATA, PROJECTS, needs_corpus
from support.mutations import mutated
from support.probes import PROBES, probe, probe_crd, rich_probe
from support.stacks import crd, write

pytestmark = pytest.mark.xdist_group("validation")

SCALE = int(os.environ.get("FLEETUP_MUTATIONS", "1"))
SEED = int(os.environ.get("FLEETUP_SEED", "0"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("plane")) as started:
        yield started


def compare(server, crds, bodies):
    """Assert that the verdicts agree, with no rule left unevaluated, and that both occur often."""
    # fleetup refuses more than the server in one way, by design: an object must have a name.
    manifests = [found for body in bodies for found in manifests_from([body], where="mutant")[0]]
    findings = check_files(manifests, crds)
    differences, refused = [], 0
    for verdict in findings.verdicts:
        refusal = server.refusal(verdict.manifest.body)
        refused += bool(refusal)
        if verdict.status != ("invalid" if refusal else "valid"):
            ours = "; ".join(error.message for error in verdict.errors) or verdict.status
            differences.append(f"{json.dumps(verdict.manifest.body)}\n  ours: {ours}\n  server: {refusal or 'valid'}")
    print(f"{len(manifests)} objects, {refused} refused, {len(differences)} differences")
    assert not differences, "\n".join(differences)
    assert not [str(warning) for warning in findings.warnings if "deprecated" not in warning.message]
    assert len(bodies) / 10 < refused < len(manifests) - len(bodies) / 10


def test_every_keyword_format_and_cel_library(server):
    random, definition = Random(SEED), probe_crd()
    server.install([definition])
    bodies = [rich_probe(), *(mutated(rich_probe(), random) for _ in range(300 * SCALE))]
    for index, (_, *values) in enumerate(PROBES):
        assert server.refusal(probe(index, values[0])) == ""
        bodies += (probe(index, value) for value in values)
        bodies += (
            mutated(probe(index, random.choice(values)), random, ("spec", f"p{index}")) for _ in range(12 * SCALE)
        )
    compare(server, manifests_from([definition], where="probes")[0], bodies)


@needs_corpus
@pytest.mark.parametrize("project", PROJECTS)
def test_public_crds(server, project):
    random = Random(SEED)
    crds, _ = read_crds([f"{project}/crds"], root=DATA, where="crds")
    annotations = [each.body["metadata"].get("annotations", {}) for each in crds]
    server.install(
        {**each.body, "metadata": {"name": each.name, "annotations": noted}}
        for each, noted in zip(crds, annotations, strict=True)
    )
    valid = [dict(each.body) for each in read_manifests([f"{project}/valid"], root=DATA, where="valid")[0]]
    for body in valid:
        body["metadata"].pop("namespace", None)
    bodies = []
    for _ in range(400 * SCALE):
        body = mutated(random.choice(valid), random)
        bodies.append(mutated(body, random) if len(body) > 2 and random.random() < 0.2 else body)
    compare(server, crds, bodies)
    if project == "gateway-api":
        compare_built_in(server, bodies)


def compare_built_in(server, bodies):
    """With no CRDs given, nothing good is refused, and nearly all that is bad draws an error or a warning."""
    manifests = [found for body in bodies for found in manifests_from([body], where="mutant")[0]]
    verdicts = [(each, bool(server.refusal(each.manifest.body))) for each in check_files(manifests).verdicts]
    bad = [verdict for verdict, is_refused in verdicts if is_refused]
    refused, warned = (
        sum(bool(each.errors) for each in bad),
        sum(bool(each.warnings and not each.errors) for each in bad),
    )
    print(f"built in: {len(verdicts) - len(bad)} good; of {len(bad)} bad, {refused} refused and {warned} warned of")
    assert [
        verdict for verdict, is_refused in verdicts if not is_refused and (verdict.errors or verdict.warnings)
    ] == []
    assert refused + warned >= 0.85 * len(bad)


def test_exported_crds_check_objects(server, tmp_path):
    words = {"type": "object", "properties": {"word": {"type": "string", "enum": ["y", "1e3", "="]}}}
    server.install(crd(f"Page{index}", "export.example.com", spec=words) for index in range(25))
    page = "apiVersion: export.example.com/v1\nkind: Page24\nmetadata: {{name: a}}\nspec: {{word: '{}'}}\n"
    write(tmp_path, {"good.yaml": page.format("y") + "---\n" + page.format("1e3"), "bad.yaml": page.format("n")})

    def fleetup(*arguments):
        command = [Path(sys.executable).with_name("fleetup"), *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    exported = fleetup("crds", "export", "crds", "--kubeconfig", server.kubeconfig, "--context", "local")
    assert exported.returncode == 0, exported.stderr
    assert len(list((tmp_path / "crds").iterdir())) == len(server.client.get(CRDS).json()["items"])
    assert fleetup("validate", "good.yaml", "--crd", "crds").stdout == "2 valid, 0 invalid, 0 unchecked\n"
    assert "spec.word: must be one of: y, 1e3, =" in fleetup("validate", "bad.yaml", "--crd", "crds").stdout

    (tmp_path / "list.json").write_text(server.client.get(CRDS).text)
    assert fleetup("validate", "bad.yaml", "--crd", "list.json").returncode == 1
    assert fleetup("validate", "good.yaml", "--crd", "list.json").stdout == "2 valid, 0 invalid, 0 unchecked\n"
    missing = fleetup("crds", "export", "crds", "--kubeconfig", server.kubeconfig, "--context", "locl")
    assert (missing.returncode, "local" in missing.stderr, "Traceback" in missing.stderr) == (1, True, False)
