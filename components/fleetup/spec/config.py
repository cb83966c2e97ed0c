"""A stack's raw settings, from Pulumi's config or from its file, with the files that it extends beneath them."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fleetup import lookup
from fleetup.manifests.yaml import read_mapping
from fleetup.problems import InvalidInput, Problem
from fleetup.spec.merge import merge

PREFIX = "fleetup:"
PROJECT = "gcp:project"
_MAY_BE_SECRET = ("releases",)


@dataclass(frozen=True)
class StackConfig:
    project: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The `fleetup:` keys, without that prefix."""
    secret_keys: frozenset[str] = frozenset()
    """Pulumi passes a nested `secure:` value in the clear, and marks only the top-level key."""

    @classmethod
    def from_pulumi(cls, config: Mapping[str, str], secret_keys: Collection[str]) -> Self:
        """Pulumi passes maps and lists as JSON text, and a key with no value as empty text."""
        return cls._of({key: _decode(value) for key, value in config.items()}, secret_keys)

    @classmethod
    def from_file(cls, path: Path, label: str) -> Self:
        """Nothing is decrypted: a placeholder stands in for each `secure:` value."""
        config = lookup.dig(read_mapping(path, label), "config")
        if not isinstance(config, Mapping):
            raise InvalidInput([Problem(label, "has no `config`; put the fleetup: keys in a map under it")])
        plain = {key: _without_secure(value) for key, value in config.items()}
        return cls._of(plain, [key for key in config if plain[key] != config[key]])

    @classmethod
    def _of(cls, config: Mapping[str, Any], secret_keys: Collection[str]) -> Self:
        return cls(
            project=str(config.get(PROJECT) or ""),
            settings={key.removeprefix(PREFIX): value for key, value in config.items() if key.startswith(PREFIX)},
            secret_keys=frozenset(key.removeprefix(PREFIX) for key in secret_keys if key.startswith(PREFIX)),
        )

    def extended(self, root: Path) -> tuple[dict[str, Any], list[Problem]]:
        """The settings over those of `fleetup:extends`, in order."""
        files = self.settings.get("extends") or []
        if not isinstance(files, list) or not all(isinstance(file, str) for file in files):
            raise InvalidInput([Problem(f"{PREFIX}extends", "must be a list of files, as in [stacks/base.yaml]")])
        settings: dict[str, Any] = {}
        unreadable: list[Problem] = []
        for file in files:
            try:
                settings = merge(settings, _shared(root, file))
            except InvalidInput as error:
                unreadable += error.problems
        if unreadable:
            raise InvalidInput(unreadable)  # any other check would only report what those files should have said
        settings = {key: value for key, value in merge(settings, self.settings).items() if value is not None}
        problems = [
            Problem(PREFIX + key, f"cannot keep a `secure:` value secret; only {', '.join(_MAY_BE_SECRET)} can")
            for key in sorted(self.secret_keys - {*_MAY_BE_SECRET})
        ]
        if problems:
            raise InvalidInput(problems)  # before another message can quote it
        if not self.project:
            problems.append(Problem(PROJECT, f"is required; run `pulumi config set {PROJECT} PROJECT_ID`"))
        return settings, problems


def _shared(root: Path, file: str) -> Mapping[str, Any]:
    shared = StackConfig.from_file(root / file, file)
    if shared.secret_keys:
        raise InvalidInput([Problem(file, "holds a `secure:` value, which only a stack's own file can decrypt")])
    if "extends" in shared.settings:
        raise InvalidInput([Problem(file, f"cannot extend another file; list both in the stack's {PREFIX}extends")])
    if shared.project:
        raise InvalidInput([Problem(file, f"Pulumi reads {PROJECT} from the stack's own file only; move it there")])
    return shared.settings


def _decode(text: str) -> Any:
    if text.startswith(("{", "[")):
        try:
            return json.loads(text)
        except ValueError:
            return text
    return text or None


def _without_secure(value: Any) -> Any:
    if isinstance(value, Mapping):
        return "secret" if value.keys() == {"secure"} else {key: _without_secure(each) for key, each in value.items()}
    return [_without_secure(each) for each in value] if isinstance(value, list) else value
