"""The one user of every cluster: their tokens, their auth plugin, and what Google's IAM lets them do."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from fleetup.sandbox.scripts import auth_plugin

NAME = "deployer@sandbox.invalid"
PLUGIN = "gke-gcloud-auth-plugin"
DEFAULT_TOKEN_LIFETIME = 3600.0

Permissions = Literal["all", "all-but-reading-crds", "none"]


class User:
    def __init__(self, ledger: Path, plugin: Path, env: MutableMapping[str, str], token_lifetime: float) -> None:
        self._ledger, self._plugin, self._env = ledger, plugin, env
        self._permissions: Permissions = "all"
        self._revoked: set[str] = set()
        self._has_plugin = True
        ledger.touch(mode=0o600)
        plugin.parent.mkdir(exist_ok=True)
        self.token_lifetime = token_lifetime

    @property
    def token_lifetime(self) -> float:
        """In seconds. A change applies to later tokens."""
        return self._token_lifetime

    @token_lifetime.setter
    def token_lifetime(self, seconds: float) -> None:
        self._token_lifetime = seconds
        self._install_plugin()

    @property
    def permissions(self) -> Permissions:
        """On every cluster, from the next request on."""
        return self._permissions

    @permissions.setter
    def permissions(self, value: Permissions) -> None:
        if value not in get_args(Permissions):
            raise ValueError(f'permissions is "{value}", but must be one of: {", ".join(get_args(Permissions))}')
        self._permissions = value

    def tokens(self) -> list[str]:
        """Every token that the plugin has handed out, oldest first."""
        return list(self._expiries())

    def revoke_tokens(self) -> None:
        """End the tokens so far before their time, so that even a client that renews early meets a 401."""
        self._revoked = set(self._expiries())

    def holds(self, token: str) -> bool:
        return token not in self._revoked and time.time() < self._expiries().get(token, 0)

    @contextmanager
    def without_auth_plugin(self) -> Iterator[None]:
        path = self._env["PATH"]
        self._has_plugin = False
        self._install_plugin()
        # The machine's own plugin must not step in, with real credentials.
        self._env["PATH"] = os.pathsep.join(p for p in path.split(os.pathsep) if not shutil.which(PLUGIN, path=p))
        try:
            yield
        finally:
            self._env["PATH"], self._has_plugin = path, True
            self._install_plugin()

    def _install_plugin(self) -> None:
        if not self._has_plugin:
            self._plugin.unlink(missing_ok=True)
            return
        command = [sys.executable, "-IS", auth_plugin.__file__, str(self._ledger), str(self._token_lifetime)]
        draft = self._plugin.with_suffix(".new")
        draft.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
        draft.chmod(0o700)
        draft.replace(self._plugin)

    def _expiries(self) -> dict[str, int]:
        whole_lines = self._ledger.read_text().split("\n")[:-1]
        return {token: int(expiry) for token, expiry in map(str.split, whole_lines)}


def denial(permissions: Permissions, request: Mapping[str, str]) -> str | None:
    """Why IAM refuses a request with these resource attributes, if it does. Discovery has none."""
    if permissions == "none":
        return 'requires one of ["container.clusters.connect"] permission(s).'
    reads_crds = request.get("resource") == "customresourcedefinitions" and request["verb"] in ("get", "list", "watch")
    if permissions == "all-but-reading-crds" and reads_crds:
        verb = "get" if request["verb"] == "get" else "list"
        return f'requires one of ["container.customResourceDefinitions.{verb}"] permission(s).'
    return None
