"""Our verdict on Kubernetes' own kinds against a real API server's, on seeded mutations of valid objects.

FLEETUP_MUTATIONS multiplies their number, and FLEETUP_SEED picks others. FLEETUP_MANIFESTS names a folder of other
people's manifests to mutate instead of the samples.
"""

import json
import os
from pathlib import Path
from random import Random

import pytest

from fleetup.manifests.objects import Manifest
from fleetup.model.removed import REMOVALS
from fleetup.validation.files import check_files
from support.api_server import api_server
from support.builtin_mutants import answered, public_objects
from support.builtin_schemas import TABLE, samples, table_text

pytestmark = pytest.mark.xdist_group("builtin")

SCALE = int(os.environ.get("FLEETUP_MUTATIONS", "1"))
SEED = int(os.environ.get("FLEETUP_SEED", "0"))
SCHEDULES = (
    *("* * * * *", "? ? ? ? ?", "0 3 * * 0", "0 3 * * 7", "60 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 31 2 *"),
    *("5/10 * * * *", "*/0 * * * *", "*/90 * * * *", "1,,2 * * * *", "5-1 * * * *", "1-2-3 * * * *", "+5 * * * *"),
    *("0 0 * JAN-mar Sun", "0 0 * * fri-mon", "0 0 * * monday", "0 0 L * *", "0 0 * * 1#2", "0 0 0 * * *", "0 0 * *"),
    *(" 0  0 * * * ", "@hourly", "@Daily", "@reboot", "@every 90m", "@every day", "CRON_TZ=UTC 0 0 * * *"),
)
QUANTITIES = (
    *("1", "1.", ".5", "+1", "1e3", "1E3", "1E", "1e", "1Ei", "1.5Gi", "100n", " 1 ", "Mi", "1e-3", 0.5, 3, 1e-7),
    *("", "1K", "1gi", "1GB", "1 Gi", "1mi", "1e1.5", "1.2.3", "0x10", "1_000", "one", "-1", True, [], {}),
)
ENCODED = (
    "",
    "YQ==",
    "YQ",
    "YQ=",
    "YQ==\n",
    "Y\nQ==",
    " YQ==",
    "YR==",
    "YQ==YQ==",
    "a-_b",
    "====",
    [97],
    ["a"],
    1,
    None,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("plane")) as started:
        yield started


def errors(body):
    return [str(problem) for problem in check_files([Manifest(body, "mutant")]).problems]


def test_the_table_of_types_is_the_servers(server):
    assert TABLE.read_text() == table_text(server), "run `make schemas`"


def test_no_good_object_is_refused_and_most_bad_ones_are(server):
    folder = os.environ.get("FLEETUP_MANIFESTS")
    bodies = public_objects(server, Path(folder)) if folder else samples()
    groups = answered(server, bodies, 1500 * SCALE, Random(SEED))
    refused = {answer: [body for body, _ in rows if errors(body)] for answer, rows in groups.items()}
    print(f"{len(bodies)} objects;", *(f"{key}: {len(refused[key])} of {len(groups[key])} refused;" for key in groups))
    assert [f"{errors(body)} {json.dumps(body)}" for body in refused["accepted"]] == []
    assert min(map(len, groups.values())) > 150
    assert len(refused["undecodable"]) >= 0.99 * len(groups["undecodable"])
    assert len(refused["illegal"]) >= 0.85 * len(groups["illegal"])


def test_schedules_quantities_and_base64_are_read_as_the_server_reads_them(server):
    of_kind = {body["kind"]: body for body in samples()}
    cron_job, quota = of_kind["CronJob"], of_kind["ResourceQuota"]
    bodies = [
        *({**cron_job, "spec": {**cron_job["spec"], "schedule": each}} for each in SCHEDULES),
        *({**quota, "spec": {"hard": {"cpu": each}}} for each in QUANTITIES),
        *({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": each}} for each in ENCODED),
    ]
    assert [body for body in bodies if bool(errors(body)) != bool(server.refusal(body))] == []


def test_a_removed_api_is_not_served_and_its_successor_is(server):
    for kind, removal in REMOVALS.items():
        assert kind.name not in server.resources(kind.api_version)
        assert not removal.successor or kind.name in server.resources(str(removal).rpartition(" ")[2])
