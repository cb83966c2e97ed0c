"""The loop that drives one cluster's simulated controllers.

Polling survives any outage of the API server, and an idle cluster costs one small request a turn.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import httpx2

from fleetup.sandbox.google.cloud import Refusal

_PERIOD_SECONDS = 0.5

_log = logging.getLogger(__name__)


@contextmanager
def running(controllers: Sequence[Callable[[], bool]], version: Callable[[], object]) -> Iterator[None]:
    """A controller runs when `version` has changed, and for as long as it answers that work is left."""
    stopped = threading.Event()

    def loop() -> None:
        seen, busy = None, list(controllers)
        while not stopped.wait(_PERIOD_SECONDS):
            try:
                before, seen = seen, version()
            except httpx2.HTTPError:
                continue
            busy = list(filter(_run, busy if seen == before else controllers))

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _run(reconcile: Callable[[], bool]) -> bool:
    try:
        return reconcile()
    except (httpx2.HTTPError, Refusal) as error:
        _log.debug("%s will try again: %s", reconcile.__qualname__, error)
        return True
    except Exception:
        # An object of a shape that the stand-in CRDs let through must not stop the other controllers.
        _log.exception("%s failed", reconcile.__qualname__)
        return False
