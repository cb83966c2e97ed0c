"""One running cluster, as a test disturbs and observes it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from fleetup.sandbox.clusters import audit, throttle
from fleetup.sandbox.clusters.control_plane import ControlPlane
from fleetup.sandbox.google.world import Google


class Cluster:
    def __init__(self, plane: ControlPlane, google: Google, id: str) -> None:
        self._plane, self._google, self._id = plane, google, id
        self.admin_kubeconfig = plane.admin_kubeconfig
        """A file for an identity that IAM never sees and `requests` leaves out."""

    def requests(self) -> list[audit.Request]:
        """What clients have sent so far, refused or not. Google's side and Kubernetes' controllers are left out."""
        return audit.requests_in(self._plane.audit_lines())

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """The API server refuses connections. Afterwards it is ready again, on the same address and with its data."""
        with self._plane.api_server_down():
            yield

    def throttled(self) -> AbstractContextManager[None]:
        """Each new request of the user gets 429. Open watches and Google's controllers carry on."""
        return throttle.throttled(self._plane.api)

    def expire_watches(self) -> None:
        """End every watch; one that resumes from where it was gets 410."""
        # A new API server knows no history, and a write that no client watches makes every earlier version history.
        self._plane.api.advance_revision()
        with self.stopped():
            pass

    def delete(self) -> None:
        """Delete the cluster at Google, whatever protects it. Pulumi's state knows nothing of it."""
        self._google.delete(self._id, {"deletionProtection": False})
