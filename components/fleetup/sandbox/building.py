"""Compiling Go programs, for machines that reach a Go module proxy but not Pulumi's downloads."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from fleetup.core.programs import console, from_conda_forge
from fleetup.sandbox.errors import SandboxError

_OLDEST_GO = (1, 26, 6)
_ENVIRONMENT = {"GOGC": "400", "CGO_ENABLED": "0", "GOWORK": "off"}


def find_go(cache: Path) -> Path:
    if found := shutil.which("go"):
        said = subprocess.run([found, "version"], capture_output=True, text=True, check=False).stdout
        if (match := re.search(r"go(\d+)\.(\d+)\.(\d+)", said)) and tuple(map(int, match.groups())) >= _OLDEST_GO:
            return Path(found)
    return from_conda_forge(cache, "go", ["go-nocgo >={}.{}.{}".format(*_OLDEST_GO)]) / "go"


def vendor(title: str, go: Path, module: Path) -> None:
    run(title, [str(go), "mod", "vendor"], _ENVIRONMENT, module)


def build(title: str, go: Path, module: Path, package: str, program: Path, variable: str) -> None:
    """`variable` is `NAME=VALUE`, for the linker to set."""
    # Without optimisation a build takes half as long. The standard library keeps it: that is quick to compile,
    # and the programs spend most of their time there, on JSON and on deriving keys.
    optimisation = ["-gcflags=all=-N -l -dwarf=false", "-gcflags=std=-dwarf=false"]
    flags = ["-trimpath", *optimisation, f"-ldflags=-s -w -X {variable}", "-buildvcs=false"]
    run(title, [str(go), "build", *flags, "-o", str(program), package], _ENVIRONMENT, module)


def run(title: str, command: Sequence[str], environment: Mapping[str, str], folder: Path) -> None:
    """Run a slow command, with a sign of life every half minute."""
    console.print(title)
    with subprocess.Popen(
        command, cwd=folder, env={**os.environ, **environment}, text=True, stdout=sys.__stderr__, stderr=subprocess.PIPE
    ) as process:
        for half_minutes in range(1, sys.maxsize):
            try:
                _, said = process.communicate(timeout=30)
                break
            except subprocess.TimeoutExpired:
                console.print(f"  still working after {half_minutes / 2:g} min")
            except BaseException:
                process.terminate()
                raise
    if process.returncode:
        raise SandboxError("\n".join(said.strip().splitlines()[-10:]) or f"exit status {process.returncode}")
