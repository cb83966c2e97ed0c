"""Makes an API server answer the user with 429, through its own priority and fairness."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import httpx2

from fleetup.sandbox.clusters.api import Api
from fleetup.sandbox.clusters.user import NAME
from fleetup.sandbox.errors import SandboxError

_VERSION = "flowcontrol.apiserver.k8s.io/v1"
_LEVELS, _SCHEMAS = f"/apis/{_VERSION}/prioritylevelconfigurations", f"/apis/{_VERSION}/flowschemas"
_THROTTLE = "sandbox-throttle"
_BALLAST = "sandbox-ballast"
_DEADLINE_SECONDS = 30
# The API server ends a request after 60 s.
_HOLD_SECONDS = 55


@contextmanager
def throttled(api: Api) -> Iterator[None]:
    """Sends the user to a priority level with no queue, and keeps its one seat taken."""
    everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}
    rule = {
        "subjects": [{"kind": "User", "user": {"name": name}} for name in (NAME, _BALLAST)],
        "resourceRules": [everything],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    }
    seats = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    level = {"type": "Limited", "limited": seats}
    schema = {"matchingPrecedence": 2, "priorityLevelConfiguration": {"name": _THROTTLE}, "rules": [rule]}
    named = {"apiVersion": _VERSION, "metadata": {"name": _THROTTLE}}
    taken, released = threading.Event(), threading.Event()
    ballast = threading.Thread(target=_take_the_seat, args=(api, taken, released), daemon=True)
    with ExitStack() as cleanup:
        api.apply(_LEVELS, named | {"kind": "PriorityLevelConfiguration", "spec": level})
        cleanup.callback(api.delete, f"{_LEVELS}/{_THROTTLE}")
        api.apply(_SCHEMAS, named | {"kind": "FlowSchema", "spec": schema})
        cleanup.callback(api.delete, f"{_SCHEMAS}/{_THROTTLE}")
        ballast.start()
        cleanup.callback(ballast.join)
        cleanup.callback(released.set)
        if not taken.wait(_DEADLINE_SECONDS):
            raise SandboxError("the API server did not start throttling")
        yield
    _await_calm(api)


def _take_the_seat(api: Api, taken: threading.Event, released: threading.Event) -> None:
    # Even a level with no share admits one request at a time.
    while not released.wait(0.01):
        with suppress(OSError, httpx2.HTTPError), api.unfinished_request(_BALLAST) as admitted:
            deadline = time.monotonic() + _HOLD_SECONDS
            # A request admitted before the level took effect holds a seat elsewhere.
            while admitted and time.monotonic() < deadline and _is_throttling(api):
                taken.set()
                if released.wait(1):
                    return


def _await_calm(api: Api) -> None:
    """Until the level is out of use, two requests at once would still collide."""
    deadline = time.monotonic() + _DEADLINE_SECONDS
    while time.monotonic() < deadline:
        with api.unfinished_request(_BALLAST) as admitted:
            if admitted and not _is_throttling(api):
                return
        time.sleep(0.1)
    raise SandboxError("the API server did not stop throttling")


def _is_throttling(api: Api) -> bool:
    return api.status_for(_BALLAST, "/version") == 429
