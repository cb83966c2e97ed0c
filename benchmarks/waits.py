"""How long after a CRD's creation a wait returns, and an object of that kind exists."""

import time
from dataclasses import replace

from benchmarks.measure import Timed, compare
from benchmarks.setting import CRDS, add_program, one_cluster
from support.stacks import crd, obj

_START_SECONDS = 2.0
_KUBECTL_POLL_SECONDS = 0.5
_LATE_SECONDS = (8, 30)
"""From the start of `up`. Plain pulumi-kubernetes gives up soon after the second."""


def command(runs):
    with one_cluster() as (stack, api):

        def after_creation(group, run, *waiter):
            waiting = Timed(stack.box, *waiter)
            # Spread evenly over kubectl's polling, so that no run is lucky by design.
            time.sleep(_START_SECONDS + _KUBECTL_POLL_SECONDS * run / runs)
            waiting.check_running()
            created = time.perf_counter()
            api.apply(CRDS, crd("Widget", group))
            return waiting.finish(since=created)

        def ours(run):
            return after_creation(group := f"ours{run}.example.com", run, "fleetup", "wait", "crd", f"Widget.{group}")

        def kubectl(run):
            both = 'kubectl wait --for=create "$0" && kubectl wait --for=condition=Established "$0"'
            return after_creation(group := f"peer{run}.example.com", run, "sh", "-c", both, f"crd/widgets.{group}")

        yield compare("From a CRD to the end of `fleetup wait crd`, and of `kubectl wait`", runs, ours, kubectl)


def inside_up(runs):
    with one_cluster() as (stack, api):

        def lateness(program, run):
            name = f"{program}-{run}".replace("_", "-")
            group = f"{name}.example.com"
            definition, widget = crd("Widget", group), obj(f"{group}/v1", "Widget", "one", spec={"size": 1})
            config = {"objects": "objects.yaml", "crds": "crds.yaml", "namespace": name, "late": f"Widget.{group}"}
            pulumi = add_program(stack, program, name, config)
            stack.write({f"{name}/objects.yaml": [widget], f"{name}/crds.yaml": [definition]})
            up = Timed(stack.box, *pulumi, "up", "--yes", "--skip-preview")
            earliest, latest = _LATE_SECONDS
            time.sleep(earliest + (latest - earliest) * run / runs)
            created = time.perf_counter()
            api.apply(CRDS, definition)
            while not api.names(f"/apis/{group}/v1/widgets"):
                up.check_running()
                time.sleep(0.01)
            seconds = time.perf_counter() - created
            return replace(up.finish(), seconds=seconds)

        work = "From a late CRD to its object, inside `up`; plain Pulumi"
        yield compare(work, runs, lambda run: lateness("objects", run), lambda run: lateness("plain_objects", run))
