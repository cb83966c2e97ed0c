"""`fleetup kubeconfig`: one kubeconfig for all of a stack's clusters."""

import json
import sys
from pathlib import Path
from typing import Literal

from fleetup.cli.stacks import chosen_clusters, planned, say


def kubeconfig(
    *,
    stack: str,
    cluster: str | None = None,
    merge_into: Path | None = None,
    output: Literal["yaml", "json"] = "yaml",
) -> None:
    """Print a kubeconfig with a context for each cluster, named for its key. It holds no token.

    GKE's addresses come from the stack's state, so it needs `pulumi` and a login to the backend.

    Parameters
    ----------
    stack
        The stack whose clusters are listed.
    cluster
        Only the cluster with this key, as the current context.
    merge_into
        Add the contexts to this file, such as ~/.kube/config, instead of printing them.
    output
        kubectl reads both.
    """
    from fleetup.inspection import kubeconfig as kubeconfigs
    from fleetup.inspection.routes import routes_of
    from fleetup.inspection.state_export import export_state
    from fleetup.manifests.writing import to_yaml

    with planned("kubeconfig", stack) as (project, plan):
        keys = chosen_clusters("kubeconfig", plan, cluster)
        routes = routes_of(plan, keys.values(), project.root, lambda: export_state(stack))
        chosen = {key: routes[known_as] for key, known_as in keys.items() if known_as in routes}
        if absent := [key for key in keys if key not in chosen]:
            say(f"{'warning' if chosen else 'fleetup kubeconfig'}: `pulumi up` has yet to create {', '.join(absent)}")
        if not chosen:
            sys.exit(1)
        prefix = f"{project.name}/{stack}"
        config = kubeconfigs.combined(chosen, prefix, warn=lambda text: say(f"warning: {text}"))
        if merge_into:
            kubeconfigs.merge_into(merge_into, config)
            say(f"{merge_into} now has the contexts {', '.join(chosen)}")
        else:
            print(json.dumps(config) if output == "json" else to_yaml(config).rstrip("\n"))
