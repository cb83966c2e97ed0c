"""The loop that drives one cluster's simulated controllers.

They poll rather than watch: a few small lists a second cost little, and survive any outage of the API server.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import httpx2

_PERIOD_SECONDS = 0.5

_log = logging.getLogger(__name__)


@contextmanager
def running(controllers: Sequence[Callable[[], None]]) -> Iterator[None]:
    stopped = threading.Event()

    def loop() -> None:
        while not stopped.wait(_PERIOD_SECONDS):
            for reconcile in controllers:
                try:
                    reconcile()
                except httpx2.HTTPError as error:
                    _log.debug("%s will try again: %s", reconcile.__qualname__, error)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
