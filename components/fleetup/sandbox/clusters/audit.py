"""The requests that clients have sent to an API server, from its own audit log."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    # Google's side and Kubernetes' own controllers are all in that group. Metadata holds no token.
    "rules": [{"level": "None", "userGroups": ["system:masters"]}, {"level": "Metadata"}],
}


@dataclass(frozen=True)
class Request:
    verb: str
    """As Kubernetes names it: get, list, watch, create, patch and so on."""
    uri: str
    agent: str
    status: int | None
    """None until the answer begins."""


def requests_in(lines: Iterable[str]) -> list[Request]:
    """A request is logged once for each stage that it reaches; the last one counts."""
    events = {event["auditID"]: event for event in map(json.loads, lines)}
    return [
        Request(e["verb"], e["requestURI"], e.get("userAgent", ""), e.get("responseStatus", {}).get("code"))
        for e in events.values()
    ]
