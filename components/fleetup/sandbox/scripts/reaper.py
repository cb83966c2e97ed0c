"""Ends a sandbox's processes and removes its folder once the sandbox is gone, however it went.

The sandbox writes `+PID` and `-PID` lines to this program's input. The kernel closes that pipe even after a SIGKILL.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil


def end(leaders: Collection[int]) -> None:
    """Kill these processes, their descendants, and the orphans in the sessions that they lead."""
    deadline = time.monotonic() + 10
    while (family := _family(leaders)) and time.monotonic() < deadline:
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def _family(leaders: Collection[int]) -> set[psutil.Process]:
    # Sessions rather than process groups, because the engine gives each plugin a group of its own.
    family = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid in leaders or os.getsid(pid) in leaders:
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE:
                    family |= {process, *(process.children(recursive=True) if pid in leaders else ())}
    return family


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    running: set[int] = set()
    for line in sys.stdin:
        (running.add if line.startswith("+") else running.discard)(int(line[1:]))
    end(running)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
