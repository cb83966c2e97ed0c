from random import Random

import pytest

from fleetup.manifests.files import read_manifests
from fleetup.manifests.objects import Manifest
from fleetup.validation.files import check_files
from fleetup.validation.sources import read_crds
from support.corpus import DATA, needs_corpus
from support.mutations import mutated

pytestmark = needs_corpus


@pytest.mark.parametrize(
    ("project", "count"), [("gateway-api", 108), ("gke", 37), ("traefik-containo-us", 86), ("traefik-io", 99)]
)
def test_every_public_example_gets_the_api_servers_verdict(project, count):
    crds, problems = read_crds([f"{project}/crds"], root=DATA, where="crds")
    assert problems == []
    expected = {path: name for name in ("valid", "invalid") for path in (DATA / project / name).rglob("*.yaml")}
    objects, unreadable = read_manifests(list(expected), root=DATA, where="files")
    findings = check_files(objects, crds)
    refused = {DATA / problem.where.rpartition(":")[0] for problem in unreadable + findings.problems}
    assert {path: "invalid" if path in refused else "valid" for path in expected} == expected
    assert (len(expected), findings.warnings) == (count, [])
    assert "unchecked" not in {verdict.status for verdict in findings.verdicts}


def test_the_built_in_schemas_accept_googles_examples():
    objects, problems = read_manifests(["gke/no-crd"], root=DATA, where="files")
    findings = check_files(objects)
    assert [verdict.status for verdict in findings.verdicts] == ["valid"] * 14
    assert problems + findings.warnings == []
    assert check_files(read_manifests(["gke/valid"], root=DATA, where="files")[0]).problems == []


def test_the_built_in_gateway_schemas_refuse_only_what_the_published_crds_refuse():
    crds, _ = read_crds(["gateway-api/crds"], root=DATA, where="crds")
    examples, _ = read_manifests(["gateway-api/valid"], root=DATA, where="files")
    assert check_files(examples).problems + check_files(examples).warnings == []

    random = Random(0)
    bodies = random.choices([dict(each.body) for each in examples if "spec" in each.body], k=1000)
    mutants = [Manifest(mutated(body, random, ("spec",)), str(index)) for index, body in enumerate(bodies)]
    ours, theirs = check_files(mutants), check_files(mutants, crds)
    refused, invalid = ({x.manifest.file for x in each.verdicts if x.status == "invalid"} for each in (ours, theirs))
    assert refused - invalid == set()
    warned = {each.manifest.file for each in ours.verdicts if each.warnings} & invalid - refused  # unknown fields
    print(f"of {len(invalid)} invalid, {len(refused)} refused and {len(warned)} warned of")
    assert len(refused) + len(warned) > 0.8 * len(invalid) > 0
