"""Timing a command with its children, and setting two sides against each other."""

import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import psutil

HEADING = "| Work | fleetup | Peer | Ratio | Difference | Peak MB, fleetup and peer |\n" + "| --- " * 6 + "|"
_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    """The peak resident memory of the command and its children together. The sandbox's servers are not among them."""
    cpu_seconds: float | None = None
    """Of the same processes, where a case measures it."""


class Timed:
    """A running command in a sandbox."""

    def __init__(self, box, *command):
        self.started = time.perf_counter()
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (`finish` closes it)
        self._process = box.start(*command, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log)
        self._peak, self._ended = 0, threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def check_running(self):
        if self._process.poll() is not None:
            self.finish()
            raise RuntimeError(f"{self._process.args} ended too early:\n{self.output}")

    def finish(self, *, since=None, statuses=(0,)):
        """Wait for its end. A command that fails has not done the work, so that ends the benchmark."""
        status = self._process.wait()
        seconds = time.perf_counter() - (since or self.started)
        self._ended.set()
        with self._log:
            self._log.seek(0)
            self.output = self._log.read()
        if status not in statuses:
            raise RuntimeError(f"{self._process.args} failed:\n{self.output[-4000:]}")
        return Sample(seconds, self._peak / 2**20)

    def _sample(self):
        while not self._ended.wait(_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                root = psutil.Process(self._process.pid)
                family = [root, *root.children(recursive=True)]
                self._peak = max(self._peak, sum(each.memory_info().rss for each in family))


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: list[Sample]
    peer: list[Sample]

    def __str__(self):
        sides = [[sample.seconds for sample in side] for side in (self.ours, self.peer)]
        times = [f"{median(each):.3g} s ({min(each):.3g} to {max(each):.3g})" for each in sides]
        for index, side in enumerate((self.ours, self.peer)):
            if side[0].cpu_seconds is not None:
                times[index] += f", CPU {median(sample.cpu_seconds for sample in side):.3g} s"
        memory = " and ".join(f"{max(sample.megabytes for sample in side):.0f}" for side in (self.ours, self.peer))
        ours, peer = map(median, sides)
        return f"| {self.work} | {times[0]} | {times[1]} | {ours / peer:.2f} | {ours - peer:+.3g} s | {memory} |"


def in_turns(runs, ours, peer):
    """What each side returns for each run's number. They take turns to go first, so that drift costs both alike."""
    results = {ours: [], peer: []}
    for run in range(runs):
        for side in (peer, ours) if run % 2 else (ours, peer):
            results[side].append(side(run))
    return results[ours], results[peer]


def compare(work, runs, ours, peer):
    return Comparison(work, *in_turns(runs, ours, peer))
