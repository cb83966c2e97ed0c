import gc
import weakref
from pathlib import Path

import pulumi
import pulumi_gcp as gcp
import pytest
from pulumi import ResourceOptions

from fleetup import ClusterAccess, InvalidInput, Manifests
from fleetup.testing import PLACEHOLDER, PROJECT, PROJECT_NUMBER, UNKNOWN, Secret, run, run_stack
from support.stacks import EAST, REPOSITORY, new_project, obj, write

pytest_plugins = ["fleetup.testing"]


def thing(name, inputs=None, **options):
    return pulumi.CustomResource("demo:index:Thing", name, inputs or {}, ResourceOptions(**options))


def zonal_cluster():
    cluster = gcp.container.Cluster("west", name="west", location="us-west1-a", fleet={"project": PROJECT})
    pulumi.export("id", cluster.id)
    pulumi.export("location", cluster.location)
    pulumi.export("membership", cluster.fleet.membership)
    thing("user", {"server": cluster.endpoint})


def test_inputs_keep_whole_numbers_and_secrets():
    graph = run(lambda: thing("a", {"port": 80, "ratio": 0.5, "data": [{"key": pulumi.Output.secret("hush")}]}))
    inputs = graph.one().inputs
    assert inputs == {"port": 80, "ratio": 0.5, "data": [{"key": Secret("hush")}]}
    assert type(inputs["port"]) is int
    assert "hush" not in repr(inputs)


def test_options_are_recorded():
    def program():
        thing("plain")
        thing(
            "set",
            protect=True,
            retain_on_delete=True,
            delete_before_replace=False,
            aliases=[pulumi.Alias(name="old")],
            ignore_changes=["size"],
            additional_secret_outputs=["key"],
        )

    graph = run(program)
    plain, node = graph.one(name="plain"), graph.one(name="set")
    assert (plain.protect, plain.delete_before_replace, plain.parent, plain.provider) == (False, None, None, None)
    assert (node.protect, node.retain_on_delete, node.delete_before_replace) == (True, True, False)
    assert [alias["name"] for alias in node.aliases] == ["old"]
    assert (node.ignore_changes, node.additional_secret_outputs) == (["size"], ["key"])


@pytest.mark.parametrize("preview", [False, True])
def test_order_is_followed_through_inputs_and_providers(preview):
    def program():
        provider = pulumi.ProviderResource("demo", "provider", {"server": thing("first").id})
        thing("last", depends_on=[thing("middle", provider=provider)])
        thing("apart")

    graph = run(program, preview=preview)
    first, provider, last = (graph.one(name=name) for name in ("first", "provider", "last"))
    assert provider.property_dependencies == {"server": {first.urn}}
    assert graph[graph.one(name="middle").provider] is provider
    assert graph.comes_after(last, first)
    assert not graph.comes_after(first, last)
    assert not graph.comes_after(last, graph.one(name="apart"))


def test_urns_are_the_engines():
    def program():
        outer = pulumi.ComponentResource("demo:index:Outer", "a")
        thing("c", parent=pulumi.ComponentResource("demo:index:Inner", "b", opts=ResourceOptions(parent=outer)))

    urn = run(program, stack="dev").one(name="c").urn
    assert urn == "urn:pulumi:dev::project::demo:index:Outer$demo:index:Inner$demo:index:Thing::c"


def test_a_repeated_urn_is_refused():
    with pytest.raises(ValueError, match="two resources have the URN"):
        run(lambda: [thing("a"), thing("a")])


def test_google_outputs_have_their_real_forms():
    assert run(zonal_cluster).outputs == {
        "id": f"projects/{PROJECT}/locations/us-west1-a/clusters/west",
        "location": "us-west1-a",
        "membership": f"//gkehub.googleapis.com/projects/{PROJECT_NUMBER}/locations/us-west1/memberships/west",
    }
    assert run(lambda: pulumi.export("n", gcp.organizations.get_project().number)).outputs == {"n": PROJECT_NUMBER}


def test_a_preview_knows_inputs_but_nothing_computed():
    graph = run(zonal_cluster, preview=True)
    assert graph.outputs == {"id": UNKNOWN, "location": "us-west1-a", "membership": UNKNOWN}
    assert graph.one(name="user").inputs == {"server": UNKNOWN}


def test_config_reaches_the_program_and_not_the_next_run():
    def program():
        pulumi.export("sizes", pulumi.Config("app").get_object("sizes"))
        pulumi.export("secret", pulumi.runtime.is_config_secret("app:sizes"))
        pulumi.export("project", pulumi.Config("gcp").get("project"))

    first = run(program, config={"app:sizes": Secret({"a": 1}), "gcp:project": None}).outputs
    assert (first["sizes"], first["secret"], first.get("project")) == ({"a": 1}, True, None)
    second = run(program).outputs
    assert (second.get("sizes"), second["secret"], second["project"]) == (None, False, PROJECT)


def test_a_failure_inside_an_apply_is_raised_and_spoils_no_later_run():
    with pytest.raises(ZeroDivisionError):
        run(lambda: thing("b", {"size": thing("a").id.apply(lambda _: 1 / 0)}))
    assert [node.name for node in run(lambda: thing("c"))] == ["c"]


def test_one_lists_the_candidates():
    graph = run(lambda: [thing("a"), thing("b")])
    with pytest.raises(LookupError, match=r"(?s)2 resources match.*Thing a.*Thing b"):
        graph.one("demo:index:Thing")
    with pytest.raises(LookupError, match="0 resources match"):
        graph.one(name="c")


OWN_PROJECT = {
    "Pulumi.yaml": "name: shop\nruntime: python\nmain: src/\nconfig: {size: {type: integer, default: 3}, tier: gold}",
    "Pulumi.dev.yaml": "config: {tier: silver, 'shop:db': {user: app, password: {secure: v1:AAAA}}}",
    "src/__main__.py": "import shop_parts",
    "src/shop_parts.py": """import pulumi
config = pulumi.Config()
pulumi.export("config", {key: config.get(key) for key in ("size", "tier")})
pulumi.export("db", pulumi.runtime.is_config_secret("shop:db") and config.get_secret_object("db"))
""",
}


def test_a_stack_runs_the_projects_own_modules_each_time_with_its_config(tmp_path):
    write(tmp_path, OWN_PROJECT)
    assert run_stack("dev", project=tmp_path).outputs == {
        "config": {"size": "3", "tier": "silver"},
        "db": Secret({"user": "app", "password": PLACEHOLDER}),
    }
    changed = run_stack("dev", project=tmp_path / "src", config={"size": 5, "db": {"user": None}}).outputs
    assert changed == {"config": {"size": "5", "tier": "silver"}, "db": Secret({"password": PLACEHOLDER})}


def test_a_refused_or_misspelt_stack_raises_invalid_input(tmp_path):
    project = new_project(tmp_path, {"clusters": {"east": {**EAST, "mode": "standrad"}}})
    with pytest.raises(InvalidInput, match=r"fleetup:clusters\.east\.mode"):
        run_stack("local", project=project)
    with pytest.raises(InvalidInput, match='did you mean "local"'):
        run_stack("locl", project=project)


def test_the_fixture_runs_a_function_in_the_project_of_the_test_file(mock_up, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert mock_up(lambda: pulumi.export("folder", str(Path.cwd()))).outputs == {"folder": str(REPOSITORY)}
    assert Path.cwd() == tmp_path


def test_a_run_is_freed_once_it_has_ended():
    made = []
    run(lambda: made.append(weakref.ref(ClusterAccess("east", kubeconfig="config"))))
    gc.collect()
    assert made[0]() is None


def test_a_program_that_freezes_the_collector_keeps_no_earlier_run_alive(tmp_path):
    made = []
    run(lambda: made.append(ClusterAccess("east", kubeconfig="config")))
    earlier = weakref.ref(made[0])
    run_stack("local", project=new_project(tmp_path, {}, {"__main__.py": "import gc\ngc.freeze()\n"}))
    made.clear()
    gc.collect()
    assert earlier() is None


def test_a_program_that_fails_with_the_collector_paused_leaves_it_running(tmp_path):
    project = new_project(tmp_path, {}, {"__main__.py": "import gc\ngc.disable()\nimport absent_module\n"})
    with pytest.raises(ModuleNotFoundError):
        run_stack("local", project=project)
    assert gc.isenabled()


def test_a_failed_run_logs_no_error_as_it_is_freed(caplog):
    def program():
        objects = [obj("v1", "ConfigMap", f"map-{index}") for index in range(3)]
        Manifests("app", access=ClusterAccess("east", kubeconfig="config"), objects=objects)
        raise KeyError("mine")

    for _ in range(2):  # the latest run may not be freed yet
        with pytest.raises(KeyError):
            run(program)
    gc.collect()
    assert "never retrieved" not in caplog.text
