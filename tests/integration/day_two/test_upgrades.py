"""State that a release stored, from another folder and another Python, opens whole and still destroys."""

import json
import re

import pytest

from support.engine import sandboxed
from support.states import STATES, accidents, project_of

VERSIONS = sorted(STATES.glob("v*"))


def test_the_first_format_is_recorded():
    assert VERSIONS[0].name == "v1"


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_stored_state_previews_empty_and_destroys(tmp_path, version):
    with sandboxed(project_of(version, tmp_path)) as stack:
        stack.up()  # only so that the things in the stored state exist
        then, now = json.loads((version / "accidents.json").read_text()), accidents(stack)
        today = {value: now[key] for key, value in then.items()}
        pattern = "|".join(map(re.escape, sorted(today, key=len, reverse=True)))
        stored = re.sub(pattern, lambda match: today[match[0]], (version / "resources.json").read_text())
        state = json.loads(stack.export())
        state["deployment"]["resources"] = json.loads(stored)
        stack.write({"stored.json": json.dumps(state)})
        stack.run("pulumi", "stack", "import", "--file", "stored.json")

        stack.assert_settled()
        stack.destroy()
        assert stack.resources() == stack.google.resources("Cluster") == stack.google.resources("Feature") == []
