"""Keeping some of the engine's workers free while many waits for Google's CRDs run.

A running wait holds a worker. Were they all held, the features still to be turned on would start their own minutes of
delay only after those waits had ended. So further waits queue in the program, which watches the cluster for them.
"""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

import pulumi
from pulumi.runtime import get_root_resource

from fleetup.engine import sdk
from fleetup.engine.program import Program

R = TypeVar("R", bound=pulumi.Resource)

_QUEUED = "some waits for CRDs are queued, and have no row until another wait ends or their CRDs have come"
_WATCH_AFTER = 1.0
"""Seconds in the queue. Unchanged waits mostly pass through it sooner, and then cost the cluster no call."""
_WATCHES = 32
"""At once. Each holds two connections and may run an auth plugin, and macOS gives a process 256 open files."""


class _Queue:
    def __init__(self) -> None:
        # Three workers in four, by judgement.
        self.slots = asyncio.Semaphore(max(1, (sdk.engine_workers() or 0) * 3 // 4))
        self._watches = asyncio.Semaphore(_WATCHES)
        self._has_told = False

    async def watch_later(self, watch: Callable[[], Awaitable[None]]) -> None:
        await asyncio.sleep(_WATCH_AFTER)
        if not self._has_told:
            self._has_told = True
            pulumi.log.info(_QUEUED, get_root_resource(), ephemeral=True)
        async with self._watches:
            await watch()


def with_worker_limit(
    declare: Callable[[pulumi.Input[Any]], R], parent: pulumi.Resource, watch: Callable[[], Awaitable[None]]
) -> R:
    """`declare` gets an empty input that holds its resource back until a slot is free, and leaves no trace in state.

    It queues once its `depends_on` and `parent` exist: a slot taken sooner could keep those from having theirs. It
    goes ahead without a slot when `watch` ends, having found what the wait is for or given up. It must give up in time,
    because an engine transform can add dependencies unseen.
    """
    if pulumi.runtime.is_dry_run() or not sdk.engine_workers():
        return declare(None)
    queue = Program.current().shared(_Queue)

    async def take_slot() -> None:
        await sdk.registered(parent)  # the SDK itself waits for this only after it has read the inputs
        slot, watching = asyncio.create_task(queue.slots.acquire()), asyncio.create_task(queue.watch_later(watch))
        await asyncio.wait([slot, watching], return_when=asyncio.FIRST_COMPLETED)
        watching.cancel()
        if not slot.cancel():  # it has one
            sdk.registered(resource).add_done_callback(leave)

    def leave(done: asyncio.Future[Any]) -> None:
        queue.slots.release()
        if not done.cancelled():
            done.exception()  # the SDK reports a failure; asyncio would report it again

    resource = declare(_OnDemand(take_slot))
    return resource


class _OnDemand:
    """Starts when the SDK reads the input, which is after all of `depends_on`, a transformation's additions too."""

    def __init__(self, start: Callable[[], Awaitable[None]]) -> None:
        self._start = start
        self._started: asyncio.Future[None] | None = None

    def __await__(self) -> Generator[Any, None, None]:
        self._started = self._started or asyncio.ensure_future(self._start())
        return self._started.__await__()
