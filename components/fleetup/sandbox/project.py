"""A scratch copy of a Pulumi project, cut loose from the stack's real secrets provider."""

import shutil
import sys
from pathlib import Path

import yaml

from fleetup.sandbox.errors import SandboxError

PLACEHOLDER = "sandbox-placeholder"

_NOT_COPIED = shutil.ignore_patterns(".git", ".venv", ".pulumi", ".*_cache", "__pycache__", "node_modules")
_REACHING_OUT = {"secretsprovider", "encryptedkey", "encryptionsalt", "environment"}
_HUB_ENDPOINT = "gcp:gkeHub2CustomEndpoint"  # it would win over the sandbox's own


def stack_files(project: Path) -> dict[str, Path]:
    """Each stack's file, by the stack's name."""
    manifest = next((path for name in ("Pulumi.yaml", "Pulumi.yml") if (path := project / name).is_file()), None)
    if not manifest:
        raise SandboxError(f"{project} has no Pulumi.yaml; run this in a Pulumi project's folder")
    try:
        settings = yaml.safe_load(manifest.read_bytes())
    except yaml.YAMLError as error:
        raise SandboxError(f"{manifest.name} is not valid YAML: {error}") from error
    folder = Path(str(settings.get("stackConfigDir") or "")) if isinstance(settings, dict) else Path()
    if folder.is_absolute() or ".." in folder.parts:
        raise SandboxError(f"stackConfigDir is {folder}; the sandbox needs a relative path inside the project")
    paths = (path for suffix in ("yml", "yaml") for path in (project / folder).glob(f"Pulumi.*.{suffix}"))
    return {path.stem.removeprefix("Pulumi."): path for path in paths}


def copy_project(source: Path, target: Path, stack: str) -> None:
    def skipped(folder: str, names: list[str]) -> set[str]:
        def unwanted(path: Path) -> bool:
            if not path.is_dir():
                return not path.is_file()
            # A folder that holds the copy, or a link to a folder above itself, would be copied for ever.
            endless = any(inner.resolve().is_relative_to(path.resolve()) for inner in (target, path.parent))
            return endless or (path / "pyvenv.cfg").exists()

        return _NOT_COPIED(folder, names) | {name for name in names if unwanted(Path(folder, name))}

    stack_files(source)
    try:
        # Links are followed, so that a write in the copy cannot reach the original.
        shutil.copytree(source, target, ignore=skipped)
    except OSError as error:
        raise SandboxError(f"cannot copy {source}: {error}") from error
    (target / ".venv").symlink_to(sys.prefix)
    for name, path in stack_files(target).items():
        try:
            text = without_secrets(path.read_text(encoding="utf-8"))
        except (yaml.YAMLError, UnicodeError) as error:
            if name == stack:
                raise SandboxError(f"{path.relative_to(target)} is not valid YAML: {error}") from error
        else:
            path.chmod(0o600)
            path.write_text(text, encoding="utf-8")


def without_secrets(stack_file: str) -> str:
    """The file with no secrets provider or ESC environment, and a placeholder for each encrypted value."""
    # Nodes keep each scalar's spelling, so Pulumi still reads `1.30` or `0644` as it would in the original.
    root = yaml.compose(stack_file)
    if not isinstance(root, yaml.MappingNode):
        return stack_file
    before = yaml.serialize(root)
    root.value = [(key, _redacted(value, set())) for key, value in root.value if str(key.value) not in _REACHING_OUT]
    for key, config in root.value:
        if key.value == "config" and isinstance(config, yaml.MappingNode):
            config.value = [pair for pair in config.value if pair[0].value != _HUB_ENDPOINT]
    after: str = yaml.serialize(root)
    return stack_file if after == before else after


def _redacted(node: yaml.Node, seen: set[yaml.Node]) -> yaml.Node:
    if isinstance(node, yaml.MappingNode) and [key.value for key, _ in node.value] == ["secure"]:
        return yaml.ScalarNode("tag:yaml.org,2002:str", PLACEHOLDER)
    if node not in seen:
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            node.value = [(key, _redacted(value, seen)) for key, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            node.value = [_redacted(item, seen) for item in node.value]
    return node
