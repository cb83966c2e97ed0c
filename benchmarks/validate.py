"""Times `fleetup validate`, start-up included, on copies of example manifests.

python benchmarks/validate.py CRDS EXAMPLES [COUNT...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from fleetup.manifests.files import read_manifests
from fleetup.manifests.writing import to_yaml

RUNS = 3


def measure(crds: str, manifests: Path, count: int) -> tuple[float, float, float]:
    """Seconds elapsed, seconds of CPU and peak megabytes."""
    command = [Path(sys.executable).with_name("fleetup"), "validate", manifests, "--crd", crds, "--output", "json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - start
    if [result["status"] for result in json.loads(output)["results"]] != ["valid"] * count:
        sys.exit("every example must be valid, so that none is cut short")
    return elapsed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(crds: str, examples: str, *counts: str) -> None:
    objects, _ = read_manifests([examples], root=Path.cwd(), where="examples")
    print("documents  elapsed s  CPU s  peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        for count in map(int, counts or ("1000", "10000")):
            path = Path(scratch, f"{count}.yaml")
            with path.open("w") as file:
                for index, each in enumerate(islice(cycle(objects), count)):
                    file.write("---\n" + to_yaml({**each.body, "metadata": {"name": f"object-{index}"}}))
            elapsed, cpu, megabytes = min(measure(crds, path, count) for _ in range(RUNS))
            print(f"{count:9}  {elapsed:9.2f}  {cpu:5.2f}  {megabytes:7.0f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
