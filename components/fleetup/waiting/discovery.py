"""What an API server serves. Only the wanted group is asked for, so a dead aggregated API elsewhere does no harm."""

from dataclasses import dataclass

from fleetup.kinds import Kind
from fleetup.waiting.api import Api


@dataclass(frozen=True)
class Served:
    kind: Kind
    plural: str
    namespaced: bool

    def collection(self, namespace: str) -> str:
        scope = f"/namespaces/{namespace}" if self.namespaced else ""
        return f"{_root(self.kind.group)}/{self.kind.version}{scope}/{self.plural}"

    def answers_to(self, name: str) -> bool:
        return name.lower() in (self.kind.name.lower(), self.plural)


async def served_in(api: Api, group: str, version: str = "") -> list[Served]:
    """The kinds of one group, at one version or else at all of them, preferred version first."""
    if version or not group:
        versions = [version or "v1"]
    else:
        versions = [each["version"] for each in (await api.get(_root(group)) or {}).get("versions", ())]
    return [
        Served(Kind(resource["kind"], group, each), resource["name"], resource["namespaced"])
        for each in versions
        for resource in (await api.get(f"{_root(group)}/{each}") or {}).get("resources", ())
        if "/" not in resource["name"]
    ]


def _root(group: str) -> str:
    return f"/apis/{group}" if group else "/api"
