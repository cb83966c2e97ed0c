"""What one Pulumi command did, read from the engine's event log."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fleetup.core import lookup

_ACTIONS = {
    "create": "created",
    "import": "imported",
    "update": "updated",
    "create-replacement": "replaced",
    "import-replacement": "replaced",
    "delete": "deleted",
    "delete-replaced": "deleted",
}
"""The operations that do something. `replace` only announces the two halves of a replacement."""
_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_IMPORT = "fleetup:index:Import"
ACTIONS = ("created", "imported", "updated", "replaced", "deleted", "retained")

_RETRY = "due to on-error hook request"
"""The engine's warning for each try that waits for a new API or grant, which the timeline covers."""


@dataclass(frozen=True)
class Resource:
    urn: str

    @property
    def type(self) -> str:
        return self.urn.split("::", 3)[2].rpartition("$")[2]

    @property
    def name(self) -> str:
        return self.urn.split("::", 3)[3]

    def __str__(self) -> str:
        if self.type.startswith("pulumi:providers:"):
            return f"Provider {self.name}"
        return self.name if self.type.startswith("kubernetes:") else f"{self.type.rpartition(':')[2]} {self.name}"


@dataclass
class Step:
    resource: Resource
    op: str
    reasons: tuple[str, ...]
    """The inputs that changed, or for a replacement those that force it."""
    retained: bool
    start: float
    end: float | None = None
    failed: bool = False


@dataclass(frozen=True)
class Change:
    resource: Resource
    action: str
    """One of `ACTIONS`. What is `retained` leaves the stack, and lives on."""
    reasons: tuple[str, ...]


@dataclass
class Log:
    steps: list[Step] = field(default_factory=list)
    """In the order in which they began, without components and default providers."""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    statuses: dict[Resource, str] = field(default_factory=dict)
    """What each step last said of itself."""
    _open: dict[tuple[str, str], Step] = field(default_factory=dict)

    @property
    def running(self) -> list[Step]:
        return list(self._open.values())

    def add(self, event: Mapping[str, Any], now: float) -> None:
        """`now` is when the event arrived: the engine's own times are whole seconds."""
        if began := lookup.dig(event, "resourcePreEvent", "metadata"):
            state, resource = began.get("new") or began.get("old") or {}, Resource(began["urn"])
            is_default = resource.type.startswith("pulumi:providers:") and resource.name.startswith("default")
            if began["op"] in _ACTIONS and state.get("custom") and not is_default:
                retained = bool(lookup.dig(began, "old", "retainOnDelete"))
                step = self._open[resource.urn, began["op"]] = Step(
                    resource, began["op"], _reasons(began), retained, now
                )
                self.steps.append(step)
        elif ended := lookup.dig(event, "resOutputsEvent", "metadata") or lookup.dig(
            event, "resOpFailedEvent", "metadata"
        ):
            if done := self._open.pop((ended["urn"], ended["op"]), None):
                done.end, done.failed = now, "resOpFailedEvent" in event
        elif (said := event.get("diagnosticEvent")) and (message := said["message"].strip()):
            about = Resource(said["urn"]) if said.get("urn") else None
            if about and said.get("ephemeral"):
                self.statuses[about] = message
            elif said["severity"] in ("error", "warning") and _RETRY not in message:
                text = f"{about}: {message}" if about and about.type != "pulumi:pulumi:Stack" else message
                (self.errors if said["severity"] == "error" else self.warnings).append(text)

    def changes(self) -> list[Change]:
        """One for each resource, from the steps that succeeded."""
        found: dict[Resource, Change] = {}
        for step in self.steps:
            if step.end is None or step.failed:
                continue
            action = "retained" if step.retained and _ACTIONS[step.op] == "deleted" else _ACTIONS[step.op]
            # The old one's deletion is part of a replacement, unless the new one never came.
            if step.op != "delete-replaced" or step.resource not in found:
                found[step.resource] = Change(step.resource, action, step.reasons)
        # The engine sees an object that is taken over as created, after a resource of the same name that prepares it.
        imported = {each.name for each in found if each.type == _IMPORT}
        for resource, change in found.items():
            if change.action == "created" and resource.name in imported and resource.type.startswith("kubernetes:"):
                found[resource] = Change(resource, "imported", ())
        return list(found.values())


def _reasons(step: Mapping[str, Any]) -> tuple[str, ...]:
    # Where a resource follows another's replacement, the engine names only that link, even if it has moved as well.
    moves = {}
    for key in ("project", "location", "name"):  # any other value may be long, or private
        old, new = (lookup.text(step, side, "inputs", key) for side in ("old", "new"))
        if old and new and old != new and _UNKNOWN not in (old, new):
            moves[key] = f"{key}: {json.dumps(old)} -> {json.dumps(new)}"
    return (*moves.values(), *(key for key in step.get("keys") or step.get("diffs") or () if key not in moves))
