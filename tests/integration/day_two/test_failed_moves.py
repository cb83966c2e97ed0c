"""A move out of a chart that fails before the release is upgraded, and is then taken back."""

from support.data import config_map, live_objects, seed_cluster, uids
from support.engine import sandboxed
from support.stacks import chart, new_project, obj

SETTINGS = {
    "clusters": {"east": {"location": "us-east1", "existing": True, "joinFleet": False}},
    "manifests": {"first": {"files": ["first.yaml"], "namespace": "shop", "validate": False}},
    "releases": {"app": {"chart": "app", "namespace": "shop", "after": ["first"]}},
}
OWN, STAYING, MOVING = map(config_map, ("own", "staying", "moving"))
BROKEN = obj("v1", "ConfigMap", "broken", data={"not a key": ""})
NAME = "ConfigMap/shop/moving"


def files(manifest, templates):
    return {"first.yaml": [OWN, *manifest], **chart("app", templates=[STAYING, *templates])}


def test_the_release_holds_the_object_again_and_deletes_it_on_removal(tmp_path):
    with sandboxed(new_project(tmp_path, SETTINGS, files([], [MOVING]))) as stack:
        seed_cluster(stack.google, "east")

        def up(manifest, templates, ok=True):
            stack.write(files(manifest, templates))
            stack.up(ok=ok)
            return live_objects(stack, "east", ["configmaps"])

        first = up([], [MOVING])
        up([config_map("moving", n="2"), BROKEN], [], ok=False)
        back = up([], [MOVING])
        assert (uids(back)[NAME], back[NAME]["data"]) == (uids(first)[NAME], MOVING["data"])
        stack.assert_settled()
        assert NAME not in up([], [])
