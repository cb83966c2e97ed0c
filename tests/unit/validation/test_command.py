import json
from concurrent.futures import ProcessPoolExecutor

import pytest

from fleetup.cli import main
from fleetup.validation import files
from support.probes import TEXT, record
from support.stacks import EAST, WEST, chart, crd, new_project, obj, write

CRD = crd("Middleware", "traefik.io", spec=record(scheme=TEXT))
GOOD = "apiVersion: traefik.io/v1\nkind: Middleware\nmetadata: {name: good}\nspec:\n  scheme: https\n"
BAD = GOOD.replace("good", "bad").replace("scheme", "shceme")
MISSPELT = 'Middleware/bad: spec.shceme: unknown field; did you mean "scheme"?'


@pytest.fixture
def fleetup(tmp_path, monkeypatch, capsys):
    write(tmp_path, {"crd.yaml": [CRD], "good.yaml": GOOD, "both.yaml": f"{GOOD}---\n{BAD}", "broken.yaml": "a: ["})
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["fleetup", "validate", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_text_gives_file_line_object_field_and_remedy(fleetup):
    assert fleetup("good.yaml", "--crd", "crd.yaml") == (0, "1 valid, 0 invalid, 0 unchecked\n", "")
    expected = f"both.yaml:11: {MISSPELT}\n1 valid, 1 invalid, 0 unchecked\n"
    assert fleetup("both.yaml", "--crd", "crd.yaml") == (1, expected, "")
    assert fleetup("both.yaml", "crd.yaml")[0] == 1


def test_no_strict_makes_an_unknown_field_a_warning(fleetup):
    status, out, err = fleetup("both.yaml", "--crd", "crd.yaml", "--no-strict")
    assert (status, out, err) == (0, "2 valid, 0 invalid, 0 unchecked\n", f"warning: both.yaml:11: {MISSPELT}\n")


def test_json_has_one_result_for_each_object_and_for_unreadable_yaml(fleetup):
    status, out, _ = fleetup("both.yaml", "broken.yaml", "--crd", "crd.yaml", "--output", "json")
    good, bad, broken = json.loads(out)["results"]
    assert (status, good["status"], broken["file"], broken["status"]) == (1, "valid", "broken.yaml", "invalid")
    errors = [{"path": "spec.shceme", "message": 'unknown field; did you mean "scheme"?'}]
    assert bad == {"file": "both.yaml", "line": 7, "kind": "Middleware", "name": "bad", "status": "invalid"} | {
        "errors": errors
    }


def test_unchecked_objects_pass_with_a_warning(fleetup):
    status, out, err = fleetup("both.yaml")
    assert (status, out, err.count("warning")) == (0, "0 valid, 0 invalid, 2 unchecked\n", 1)


@pytest.mark.parametrize(
    "arguments",
    ["", "absent.yaml", "good.yaml --crd absent", "good.yaml --stack a", "--stack a", "good.yaml --output x"],
)
def test_a_wrong_call_exits_2(fleetup, arguments):
    status, out, err = fleetup(*arguments.split())
    assert (status, out, bool(err)) == (2, "", True)


def stack(root, entry=None, files=None, **settings):
    manifests = {"app": {"files": ["both.yaml"], **(entry or {})}} | settings.pop("manifests", {})
    new_project(root, {"clusters": {"east": EAST, "west": WEST}, "manifests": manifests, **settings}, files)


@pytest.mark.parametrize(
    "settings",
    [
        {"crds": ["crd.yaml"]},
        {
            "entry": {"crds": [{"inline": json.dumps(CRD)}]},
            "crds": [{"inline": json.dumps(crd("Middleware", "traefik.io"))}],
        },
        {"manifests": {"crds": {"files": ["crd.yaml"]}}},
        {"releases": {"traefik": {"chart": "./traefik"}}, "files": chart("traefik", crds=[CRD])},
    ],
)
def test_a_stack_is_checked_once_for_each_object_with_crds_from_anywhere_in_it(fleetup, tmp_path, settings):
    stack(tmp_path, **settings)
    status, out, _ = fleetup("--stack", "local")
    assert (status, out.splitlines()[:-1]) == (1, [f"both.yaml:11: {MISSPELT}"])
    assert out.splitlines()[-1].startswith(f"{1 + ('manifests' in settings)} valid, 1 invalid")


def test_an_entry_can_opt_out(fleetup, tmp_path):
    stack(tmp_path, {"validate": False}, crds=["crd.yaml"])
    status, out, err = fleetup("--stack", "local", "--output", "json")
    assert (status, [each["status"] for each in json.loads(out)["results"]], err) == (0, ["unchecked"] * 2, "")


def test_a_kind_that_a_release_provides_is_no_slip(fleetup, tmp_path):
    files = chart("old") | {"both.yaml": [obj("traefik.containo.us/v1", "Middleware", "a")]}
    stack(tmp_path, files=files, crds=["crd.yaml"])
    assert fleetup("--stack", "local")[0] == 1
    release = {"chart": "./old", "provides": ["Middleware.traefik.containo.us"]}
    stack(tmp_path, files=files, crds=["crd.yaml"], releases={"old": release})
    assert fleetup("--stack", "local")[:2] == (0, "0 valid, 0 invalid, 1 unchecked\n")


def test_an_empty_file_draws_a_warning(fleetup, tmp_path):
    write(tmp_path, {"empty.yaml": ""})
    assert fleetup("empty.yaml") == (0, "0 valid, 0 invalid, 0 unchecked\n", "warning: these files hold no object\n")


def test_several_processes_give_the_results_of_one_in_the_same_order(fleetup, tmp_path, monkeypatch):
    unknown = GOOD.replace("traefik.io", "example.com")
    own = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\ndata: {port: 80}\n"
    documents = [each.replace("good", f"n{index}") for index, each in enumerate([GOOD, BAD, unknown, own, GOOD] * 2)]
    write(tmp_path, {"many.yaml": "---\n".join(documents)})
    calls = [("many.yaml", "--crd", "crd.yaml", *more) for more in ((), ("--output", "json"), ("--no-strict",))]
    alone = [fleetup(*each) for each in calls]
    assert alone[0][1].endswith("4 valid, 4 invalid, 2 unchecked\n")

    pools = []
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    monkeypatch.setattr(files, "OBJECTS_PER_PROCESS", 2)
    monkeypatch.setattr(files, "ProcessPoolExecutor", lambda count: pools.append(count) or ProcessPoolExecutor(count))
    assert [fleetup(*each) for each in calls] == alone
    assert pools == [3, 3, 3]
