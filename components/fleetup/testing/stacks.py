"""Running a project's own program with the config of one of its stacks."""

import inspect
import os
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleetup import lookup
from fleetup.manifests.files import label_of
from fleetup.manifests.yaml import read_mapping
from fleetup.spec.merge import merge
from fleetup.spec.project import Project
from fleetup.testing.graph import Graph, Secret
from fleetup.testing.runner import run

PLACEHOLDER = "test-placeholder"
"""Stands in for each `secure:` value."""

_Values = Mapping[str, object]


def run_stack(
    stack: str,
    *,
    project: str | os.PathLike[str] = ".",
    config: _Values | None = None,
    values: _Values | None = None,
    preview: bool = False,
) -> Graph:
    """Run the program of the project at or above `project` with the config in the file of `stack`.

    `config` is laid over the file's: maps merge, lists replace, None removes. The rest is as for `run`.
    """
    found = Project.find(Path(project).resolve())
    path = found.existing_stack_file(stack)
    written = lookup.dig(read_mapping(path, label_of(path, found.root)), "config") or {}
    settings = _config(found, written, config or {})

    def program() -> None:
        runpy.run_path(str(found.program), run_name="__main__")

    folder = found.program if found.program.is_dir() else found.program.parent
    with chdir(folder), _forgetting_modules(found.root):
        return run(program, config=settings, values=values, preview=preview, stack=stack, project_name=found.name)


@dataclass(frozen=True)
class MockUp:
    """What the `mock_up` fixture gives: `run_stack` and `run`, in the project at or above `folder`."""

    folder: Path

    def __call__(
        self,
        what: str | Callable[[], object],
        *,
        config: _Values | None = None,
        values: _Values | None = None,
        preview: bool = False,
    ) -> Graph:
        if isinstance(what, str):
            return run_stack(what, project=self.folder, config=config, values=values, preview=preview)
        with chdir(Project.find(self.folder).root):
            return run(what, config=config, values=values, preview=preview)


def _config(project: Project, written: _Values, over: _Values) -> dict[str, object]:
    """As Pulumi passes it: full keys, over the project's defaults, with only top-level keys marked secret."""

    def qualified(config: _Values) -> dict[str, Any]:
        return {key if ":" in key else f"{project.name}:{key}": value for key, value in config.items()}

    defaults = {
        key: value.get("value", value.get("default")) if isinstance(value, Mapping) else value
        for key, value in (project.settings.get("config") or {}).items()
    }
    merged = merge(qualified(defaults) | qualified(written), qualified(over))
    plain = {key: _without_secure(value) for key, value in merged.items()}
    return {"gcp:project": None} | {key: Secret(each) if each != merged[key] else each for key, each in plain.items()}


def _without_secure(value: Any) -> Any:
    if isinstance(value, Secret):
        return value.value
    if not isinstance(value, Mapping):
        return [_without_secure(each) for each in value] if isinstance(value, list) else value
    return PLACEHOLDER if value.keys() == {"secure"} else {key: _without_secure(each) for key, each in value.items()}


@contextmanager
def _forgetting_modules(root: Path) -> Iterator[None]:
    """A module that declares resources as it is imported must do so in every run."""
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            # `vars` would wake the modules that Pulumi's SDKs load lazily.
            file = Path(inspect.getattr_static(sys.modules[name], "__file__", None) or os.devnull)
            is_library = name.partition(".")[0] == "fleetup" or "site-packages" in file.parts
            if not is_library and file.is_relative_to(root):
                del sys.modules[name]
