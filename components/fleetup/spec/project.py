"""The few things that fleetup needs from Pulumi.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fleetup.manifests.yaml import read_mapping

_NAMES = ("Pulumi.yaml", "Pulumi.yml")


@dataclass(frozen=True)
class Project:
    root: Path
    """What the paths in a stack file are relative to."""
    settings: Mapping[str, Any]

    @classmethod
    def find(cls, start: Path) -> Self:
        """The nearest project at or above `start`, or an empty one in `start`."""
        for folder in (start, *start.parents):
            for name in _NAMES:
                if (folder / name).is_file():
                    return cls(folder, read_mapping(folder / name, name))
        return cls(start, {})

    @property
    def plugins(self) -> list[str]:
        return [each.get("name") for each in (self.settings.get("plugins") or {}).get("providers") or ()]

    @property
    def has_virtualenv(self) -> bool:
        runtime = self.settings.get("runtime")
        return isinstance(runtime, Mapping) and bool({"virtualenv", "toolchain"} & set(runtime.get("options") or ()))

    def stack_file(self, stack: str) -> Path:
        return self.root / str(self.settings.get("stackConfigDir", "")) / f"Pulumi.{stack}.yaml"
