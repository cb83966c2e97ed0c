"""Gives every test a time limit, whose failure shows the processes that still ran and what they had printed.

pytest-timeout adds the stack of each thread. A test that needs longer says so with `@pytest.mark.timeout`.
"""

import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

# Some four times what the slowest test takes with its fixtures, so that a busy machine meets them too.
_UNIT_SECONDS, _INTEGRATION_SECONDS = 300, 1200
_INTEGRATION = Path(__file__).parents[1] / "integration"
_TAIL_BYTES = 3000


def pytest_collection_modifyitems(config, items):
    if config.getoption("timeout", None) is None:
        for item in items:
            seconds = _INTEGRATION_SECONDS if item.path.is_relative_to(_INTEGRATION) else _UNIT_SECONDS
            item.add_marker(pytest.mark.timeout(seconds))  # the test's own marker comes first


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_timeout_set_timer(item, settings):
    earlier = set(psutil.pids())  # listing only the children would read every process's status
    result = yield
    fail = signal.getsignal(signal.SIGALRM)

    def report_and_fail(number, frame):
        __tracebackhide__ = True
        # The failure closes the sandbox as it unwinds, so the evidence is taken first.
        print(describe(psutil.Process()), file=sys.stderr)
        try:
            fail(number, frame)
        except pytest.fail.Exception:
            # A `with` block around a process or a thread would go on waiting for it.
            for process in (each for each in psutil.Process().children() if each.pid not in earlier):
                with suppress(psutil.Error):
                    process.terminate()
            raise

    if settings.method == "signal" and callable(fail):
        signal.signal(signal.SIGALRM, report_and_fail)
    return result


def describe(parent, indent=""):
    """The tree of processes under `parent`, with the end of the output of those that write to a file."""
    lines = []
    for child in parent.children():
        with suppress(psutil.Error):
            age, cpu = time.time() - child.create_time(), sum(child.cpu_times()[:2])
            command = shlex.join(child.cmdline())[:300]
            lines.append(
                f"{indent}process {child.pid} ({child.status()}, {age:.0f}s old, {cpu:.0f}s of CPU): {command}"
            )
            lines += [f"{indent}  | {line}" for line in _output(child.pid).splitlines()]
            lines.append(describe(child, f"{indent}    "))
    return "\n".join(filter(None, lines))


def _output(pid):
    tails = {}
    for stream in (Path(f"/proc/{pid}/fd/{number}") for number in (1, 2)):
        # Reading from a pipe would take the text from its reader, or block.
        with suppress(OSError):
            if stream.is_file():
                with stream.open("rb") as file:
                    file.seek(max(0, stream.stat().st_size - _TAIL_BYTES))
                    tails[stream.stat().st_ino] = file.read().decode(errors="replace")
    return "".join(tails.values())
