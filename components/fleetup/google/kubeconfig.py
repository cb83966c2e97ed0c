"""A kubeconfig that holds no credential: a token would land in state, and be stale by the next refresh."""

import json

from fleetup.google.arguments import present

_AUTH_PLUGIN = {
    "apiVersion": "client.authentication.k8s.io/v1beta1",
    "command": "gke-gcloud-auth-plugin",
    "installHint": "Install it with: gcloud components install gke-gcloud-auth-plugin",
    "provideClusterInfo": True,
}


def render_kubeconfig(context: str, host: str, ca_data: str | None = None) -> str:
    """As JSON text. `ca_data` is in base64; without it the client trusts the public roots."""
    cluster = present({"server": f"https://{host}", "certificate-authority-data": ca_data})
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
            "clusters": [{"name": context, "cluster": cluster}],
            "users": [{"name": context, "user": {"exec": _AUTH_PLUGIN}}],
        }
    )
