"""The sandbox's child processes, none of which outlives it."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from fleetup.sandbox.errors import SandboxError
from fleetup.sandbox.scripts import reaper


class Processes:
    def __init__(self, scratch: Path) -> None:
        """`scratch` is removed after the last process has ended."""
        self._running: dict[subprocess.Popen[str], psutil.Process | None] = {}
        self._lock = threading.Lock()
        self._reaper = subprocess.Popen(
            [sys.executable, "-P", reaper.__file__, scratch], stdin=subprocess.PIPE, text=True, start_new_session=True
        )
        assert self._reaper.stdin
        self._orders = self._reaper.stdin

    def start(self, command: Sequence[str | Path], *, detached: bool = True, **options: Any) -> subprocess.Popen[str]:
        """A detached process is out of the terminal's reach, so Ctrl-C leaves the clusters up while `pulumi` stops."""
        with self._lock:
            if self._orders.closed:
                raise SandboxError("the sandbox is closed")
            process = subprocess.Popen(command, text=True, start_new_session=detached, **options)
            self._running[process] = reaper.identify(process.pid)
            print(f"+{process.pid}", file=self._orders, flush=True)
        return process

    def end(self, process: subprocess.Popen[str]) -> None:
        """Kill the process, if it still runs, and whatever it left behind."""
        with self._lock:
            if process not in self._running:
                return
            reaper.end({process.pid: self._running.pop(process)})
            print(f"-{process.pid}", file=self._orders, flush=True)
        process.wait()

    def close(self) -> None:
        with self._lock:
            self._orders.close()
            running, self._running = self._running, {}
        self._reaper.wait()
        for process in running:
            process.wait()
