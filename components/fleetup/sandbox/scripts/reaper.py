"""Ends a sandbox's processes and removes its folder once the sandbox is gone, however it went.

The sandbox writes `+PID` and `-PID` lines to this program's input. The kernel closes that pipe even after a SIGKILL.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

import psutil


def identify(pid: int) -> psutil.Process | None:
    """A handle that tells the process from a later one with the same id; None if it has already ended."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid)
    return None


def end(started: Mapping[int, psutil.Process | None]) -> None:
    """Kill these processes, their descendants, and the orphans in the sessions that they lead."""
    # An id is given out again only once its session is empty, so a stranger with it means nothing is left.
    leaders = {pid for pid, ours in started.items() if (ours and ours.is_running()) or not psutil.pid_exists(pid)}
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
    running: dict[int, psutil.Process | None] = {}
    for pid in map(int, sys.stdin):
        if pid > 0:
            running[pid] = identify(pid)
        else:
            running.pop(-pid, None)
    end(running)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
