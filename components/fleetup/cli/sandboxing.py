"""What the commands that start a sandbox share."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_EXTRA = ("certifi", "filelock", "psutil", "rattler", "trustme")


def missing_extra() -> str | None:
    """What to do if the packages of `fleetup[sandbox]` are not all there."""
    if all(map(find_spec, _EXTRA)):
        return None
    # This Python's pip finds the fleetup that is installed and adds only the extra's packages.
    pip = shlex.join([sys.executable, "-m", "pip", "install", "fleetup[sandbox]"])
    return f"the sandbox's packages are missing; add them with: {pip}"


@contextmanager
def reporting(command: str) -> Iterator[None]:
    """Turn a signal into an orderly exit, and the sandbox's own failures into one message."""
    if message := missing_extra():
        sys.exit(f"fleetup {command}: {message}")
    from fleetup.sandbox import SandboxError

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    except SandboxError as error:
        sys.exit(f"fleetup {command}: {error}")
