"""etcd, kube-apiserver and kube-controller-manager for one cluster."""

import base64
import json
import secrets
import socket
import subprocess
import time
from pathlib import Path

import trustme

from fleetup.sandbox.clusters.access import USER, Access
from fleetup.sandbox.clusters.api import Api
from fleetup.sandbox.errors import SandboxError
from fleetup.sandbox.google.world import Endpoints
from fleetup.sandbox.processes import Processes

_START_SECONDS = 180
_PORT_ATTEMPTS = 3
# A socket file in the cluster's private folder, so that no other user reaches etcd. etcd insists on a port.
_ETCD = "unix://etcd:0"
_ETCD_FLAGS = (
    "--data-dir=data",
    f"--listen-client-urls={_ETCD}",
    f"--advertise-client-urls={_ETCD}",
    "--listen-peer-urls=unix://peer:0",
    "--initial-advertise-peer-urls=unix://peer:0",
    "--initial-cluster=default=unix://peer:0",
    "--enable-grpc-gateway=false",
    "--unsafe-no-fsync",
)
_API_SERVER_FLAGS = (
    f"--etcd-servers={_ETCD}",
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=ip.pem",
    "--tls-private-key-file=ip.pem",
    "--tls-sni-cert-key=dns.pem,dns.pem:localhost",
    "--anonymous-auth=false",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-account-key-file=accounts.key",
    "--service-account-signing-key-file=accounts.key",
    "--service-cluster-ip-range=34.118.224.0/20",
    "--allow-privileged",
    "--enable-priority-and-fairness=false",
    "--profiling=false",
    # With etcd 3.4, a watch that names no resourceVersion otherwise ends in a 504.
    "--feature-gates=WatchList=false",
)
_CONTROLLERS = (
    "clusterrole-aggregation",
    "daemonset",
    "deployment",
    "endpoint",
    "garbagecollector",
    "job",
    "namespace",
    "replicaset",
    "serviceaccount",
    "statefulset",
)
_MANAGER_FLAGS = (
    "--kubeconfig=manager.json",
    f"--controllers={','.join(_CONTROLLERS)}",
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=200",
    "--kube-api-burst=400",
)


class ControlPlane:
    api: Api
    """An administrator's client, with a token of its own."""

    def __init__(self, folder: Path, programs: Path, processes: Processes, access: Access) -> None:
        self._folder, self._programs, self._processes = folder, programs, processes
        self._running: dict[str, subprocess.Popen[str]] = {}
        self._token = secrets.token_urlsafe(32)
        authority = trustme.CA(organization_name="fleetup sandbox cluster")
        self._ca = authority.cert_pem.bytes()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "ip.pem")
        access.public_root.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "dns.pem")
        trustme.CA().private_key_pem.write_to_path(folder / "accounts.key")
        (folder / "tokens.csv").write_text(f"{self._token},google,google,system:masters\n{access.token},{USER},user\n")

    def start(self) -> Endpoints:
        self._spawn("etcd", *_ETCD_FLAGS)
        port = self._serve()
        ca = base64.b64encode(self._ca).decode()
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": ca}
        config = {
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": self._token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        (self._folder / "manager.json").write_text(json.dumps(config))
        self._spawn("kube-controller-manager", *_MANAGER_FLAGS)
        # Through a binding rather than system:masters, so that a test can take the permission away.
        rbac = "rbac.authorization.k8s.io"
        binding = {
            "apiVersion": f"{rbac}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "sandbox-deployer"},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": rbac, "kind": "User", "name": USER}],
        }
        self.api.apply(f"/apis/{rbac}/v1/clusterrolebindings", binding)
        version = self.api.get("/version")["gitVersion"].removeprefix("v")
        return Endpoints(ip=f"127.0.0.1:{port}", dns=f"localhost:{port}", ca=ca, version=version)

    def stop(self) -> None:
        for process in reversed(list(self._running.values())):
            self._processes.end(process)

    def _serve(self) -> int:
        # Another process may take a free port before the API server binds it.
        for _ in range(_PORT_ATTEMPTS):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port: int = probe.getsockname()[1]
            self._spawn("kube-apiserver", f"--secure-port={port}", *_API_SERVER_FLAGS)
            self.api = Api(f"https://127.0.0.1:{port}", self._ca.decode(), self._token)
            if not (failed := self._await_ready()):
                return port
            self.api.close()
            self._processes.end(self._running["kube-apiserver"])
            log = (self._folder / f"{failed}.log").read_text(errors="replace")
            if "address already in use" not in log:
                break
        raise SandboxError("\n".join([f"{failed} did not start; its log ends:", *log.splitlines()[-5:]]))

    def _await_ready(self) -> str | None:
        """The name of the program that failed, if one did."""
        deadline = time.monotonic() + _START_SECONDS
        while not self.api.ready():
            if ended := [name for name, process in self._running.items() if process.poll() is not None]:
                return ended[0]
            if time.monotonic() > deadline:
                return "kube-apiserver"
            time.sleep(0.2)
        return None

    def _spawn(self, program: str, *flags: str) -> None:
        with (self._folder / f"{program}.log").open("w") as log:
            self._running[program] = self._processes.start(
                [self._programs / program, *flags],
                cwd=self._folder,
                # Nothing of the user's, such as a proxy or ETCD_*. Collecting garbage less often shortens the start.
                env={"GOGC": "200"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
