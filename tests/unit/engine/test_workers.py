"""The queue of waits for a feature's CRDs, with a single slot."""

import asyncio
from functools import partial

import pulumi
import pytest
from pulumi.runtime.settings import SETTINGS, get_root_resource

from fleetup import testing
from fleetup.engine import workers

TYPE = "test:index:Wait"


def queue(name, *, patience, before=None, **options):
    def declare(held):
        inputs = {"held": held, "late": before}
        return pulumi.CustomResource(TYPE, name, inputs, pulumi.ResourceOptions(**options))

    SETTINGS.parallel = 1
    return workers.with_worker_limit(declare, get_root_resource(), lambda: asyncio.sleep(patience))


@pytest.fixture(autouse=True)
def watch_soon(monkeypatch):
    monkeypatch.setattr(workers, "_WATCH_AFTER", 0.05)


def test_a_wait_takes_no_seat_before_a_dependency_that_a_transformation_added(caplog):
    def program():
        second = asyncio.Future()

        def after_second(args):
            added = pulumi.ResourceOptions(depends_on=[pulumi.Output.from_input(second)])
            return pulumi.ResourceTransformationResult(args.props, args.opts.merge(added))

        queue("first", patience=5, transformations=[after_second])
        second.set_result(queue("second", patience=5))

    caplog.set_level("INFO")
    graph = testing.run(program)
    assert graph.one(name="second").urn in graph.one(name="first").dependencies
    assert graph.one(name="first").inputs == {}
    assert "queued" not in caplog.text


def test_a_wait_that_gets_no_seat_says_so_and_goes_ahead_when_its_watch_ends(caplog):
    def program():
        second = asyncio.Future()
        # The first holds the slot until the second exists.
        queue("first", patience=0.01, before=second)
        urn = queue("second", patience=0.01).urn
        urn.apply(second.set_result)

    caplog.set_level("INFO")
    graph = testing.run(program)
    assert graph.one(name="first").inputs == {"late": graph.one(name="second").urn}
    assert "are queued" in caplog.text


def test_only_some_queued_waits_are_watched_at_once_and_the_queue_is_told_of_once(caplog, monkeypatch):
    monkeypatch.setattr(workers, "_WATCHES", 2)
    running, counts = set(), []

    async def watch():
        running.add(asyncio.current_task())
        counts.append(len(running))
        await asyncio.sleep(0.01)
        running.remove(asyncio.current_task())

    def declare(name, held):
        return pulumi.CustomResource(TYPE, name, {"held": held})

    def program():
        others = asyncio.Future()
        queue("first", patience=5, before=others)
        waits = [workers.with_worker_limit(partial(declare, name), get_root_resource(), watch) for name in "abcde"]
        pulumi.Output.all(*(each.urn for each in waits)).apply(others.set_result)

    caplog.set_level("INFO")
    testing.run(program)
    assert (len(counts), max(counts), caplog.text.count("are queued")) == (5, 2, 1)
