"""What a user brings to every cluster: a token, a kubeconfig, and trust in the public roots."""

import json
import secrets
import ssl
from collections.abc import Mapping
from pathlib import Path

import certifi
import trustme

from fleetup.sandbox.google.world import Endpoints

USER = "deployer@sandbox.invalid"
_EXEC_API = "client.authentication.k8s.io/v1beta1"


class Access:
    def __init__(self, credential: Path, kubeconfig: Path, roots: Path) -> None:
        self.token = secrets.token_urlsafe(32)
        self.credential = credential
        """What the stand-in for `gke-gcloud-auth-plugin` prints."""
        self.public_root = trustme.CA(organization_name="fleetup sandbox public root")
        """Signs the DNS endpoints, as a public authority does on GKE."""
        self._kubeconfig = kubeconfig
        status = {"token": self.token}
        credential.write_text(json.dumps({"apiVersion": _EXEC_API, "kind": "ExecCredential", "status": status}))
        # The machine's roots stay, for charts and CRDs that come from a URL.
        machine = Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
        roots.write_bytes(self.public_root.cert_pem.bytes() + machine)
        self.publish({})

    def publish(self, clusters: Mapping[str, Endpoints]) -> None:
        """Write a context for each cluster. None is current, so a command that names none reaches none."""
        plugin = {"apiVersion": _EXEC_API, "command": "gke-gcloud-auth-plugin"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "users": [{"name": USER, "user": {"exec": plugin}}],
            "contexts": [{"name": key, "context": {"cluster": key, "user": USER}} for key in clusters],
            "clusters": [
                {"name": key, "cluster": {"server": f"https://{at.ip}", "certificate-authority-data": at.ca}}
                for key, at in clusters.items()
            ],
        }
        draft = self._kubeconfig.with_suffix(".new")
        draft.write_text(json.dumps(config, indent=2))
        draft.replace(self._kubeconfig)
