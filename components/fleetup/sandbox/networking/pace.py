"""How late the controllers are."""

from dataclasses import dataclass
from enum import IntEnum

DEFAULT_CONTROLLER_DELAY = 2.0
_FIRST_STATUS_SECONDS = 2.0


@dataclass
class Pace:
    """In seconds; None is never. A change applies to the work that is still pending."""

    controller_delay: float | None = DEFAULT_CONTROLLER_DELAY
    finalizer_delay: float | None = 0


class Stage(IntEnum):
    SEEN = 0
    STARTED = 1
    SYNCED = 2


def elapsed(age: float, delay: float | None) -> bool:
    return delay is not None and age >= delay


def stage_at(age: float, delay: float | None) -> Stage:
    """The address comes early however long the delay, so that an object looks ready for most of it."""
    if elapsed(age, delay):
        return Stage.SYNCED
    early = _FIRST_STATUS_SECONDS if delay is None else min(_FIRST_STATUS_SECONDS, delay / 2)
    return Stage.STARTED if age >= early else Stage.SEEN
