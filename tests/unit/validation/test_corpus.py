import pytest

from fleetup.manifests.files import read_manifests
from fleetup.validation.checker import check_files
from fleetup.validation.sources import read_crds
from support.corpus import DATA, needs_corpus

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
