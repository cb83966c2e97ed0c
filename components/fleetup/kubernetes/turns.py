"""Keeping some of the engine's workers free while many waits for Google's CRDs run.

A running wait holds a worker. Were they all held, the features still to be turned on would start their own minutes of
delay only after those waits had ended. A wait that starts late loses nothing, since its CRDs come regardless.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime import get_root_resource
from pulumi.runtime.settings import SETTINGS

R = TypeVar("R", bound=pulumi.Resource)

_seats: WeakKeyDictionary[pulumi.Resource, asyncio.Semaphore] = WeakKeyDictionary()


def in_turn(declare: Callable[[pulumi.Input[Any]], R], after: Sequence[pulumi.Resource]) -> R:
    """`declare` gets an empty input that holds its resource back until a seat is free, and leaves no trace in state.

    `after` is all that the resource follows: one that took a seat any sooner could keep those from having theirs.
    """
    stack = get_root_resource()
    if pulumi.runtime.is_dry_run() or not SETTINGS.parallel or stack is None:
        return declare(None)
    # Three workers in four, by judgement.
    seats = _seats.setdefault(stack, asyncio.Semaphore(max(1, SETTINGS.parallel * 3 // 4)))

    async def take_seat() -> None:
        for earlier in after:
            await earlier.urn.future()
        await seats.acquire()
        asyncio.ensure_future(resource.urn.future()).add_done_callback(leave)

    def leave(done: asyncio.Future[Any]) -> None:
        seats.release()
        if not done.cancelled():
            done.exception()  # the SDK reports a failure; asyncio would report it again

    resource = declare(pulumi.Output.from_input(take_seat()))
    return resource
