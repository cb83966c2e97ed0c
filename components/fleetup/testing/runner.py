"""One run of a program, isolated from every other in the process."""

import asyncio
import contextvars
import json
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import pulumi
from pulumi.runtime.settings import ROOT, reset_options
from pulumi.runtime.stack import run_in_stack

from fleetup.core.problems import InvalidInput
from fleetup.engine.program import Program
from fleetup.testing.google import PROJECT
from fleetup.testing.graph import Graph, Secret
from fleetup.testing.monitor import Recorder


def run(
    program: Callable[[], object],
    *,
    config: Mapping[str, object] | None = None,
    values: Mapping[str, object] | None = None,
    preview: bool = False,
    stack: str = "test",
    project_name: str = "project",
) -> Graph:
    """Run `program` to its end and return what it declared. What it raises is raised here; its logs go to `logging`.

    `config` takes full keys, such as `fleetup:clusters`, and any JSON value, bare or in a `Secret`. `gcp:project` is
    `PROJECT` unless given, and None leaves a key unset. With `preview`, the run is the first preview of an empty
    stack: ids and computed outputs are unknown. `values` says what object waits yield, by name or by their keys
    under `fleetup:values`. Input that fleetup refuses raises `InvalidInput`.
    """
    given = {key: value for key, value in {"gcp:project": PROJECT, **(config or {})}.items() if value is not None}
    texts = {key: _text(value) for key, value in given.items()}
    recorder = Recorder(texts.get("gcp:project", PROJECT), values or {})

    def declare() -> None:  # drops the result, which the SDK would try to await
        Program.current().is_one_run = True
        program()

    async def main(worker_loop: asyncio.AbstractEventLoop) -> None:
        # The mock monitor opens an event loop on each thread that lacks one, and never closes it.
        worker = ThreadPoolExecutor(1, initializer=asyncio.set_event_loop, initargs=(worker_loop,))
        asyncio.get_running_loop().set_default_executor(worker)
        reset_options()  # `set_mocks` would keep an earlier run's pending work
        pulumi.runtime.set_all_config(texts, [key for key, value in given.items() if isinstance(value, Secret)])
        pulumi.runtime.set_mocks(recorder.mocks, project=project_name, stack=stack, preview=preview, monitor=recorder)
        # The root that `set_mocks` makes is finished already, and would drop the program's exports.
        ROOT.set(None)
        await run_in_stack(declare)

    # The SDK keeps its settings in context variables, so an empty context is a fresh runtime.
    with closing(asyncio.new_event_loop()) as worker_loop:
        try:
            contextvars.Context().run(_run_to_end, main(worker_loop))
        except SystemExit as ended:  # how a refusal ends a real run
            if isinstance(ended.__cause__, InvalidInput):
                raise ended.__cause__ from None
            raise
    return recorder.graph()


def _run_to_end(main: Coroutine[Any, Any, None]) -> None:
    with asyncio.Runner() as runner:
        try:
            runner.run(main)
        except BaseException:
            # The caller gets the error. Each output that failed with it would log it again as it is freed.
            runner.get_loop().set_exception_handler(lambda *_: None)
            raise


def _text(value: object) -> str:
    if isinstance(value, Secret):
        return _text(value.value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
