"""Turning a kubeconfig into a connection's settings. The ambient kubeconfig is never consulted."""

import json
from pathlib import Path

import msgspec
import yaml
from lightkube import ConfigError
from lightkube.config.kubeconfig import KubeConfig, SingleConfig
from lightkube.config.models import NameValue, User, UserExec

from fleetup.problems import suggest
from fleetup.waiting.errors import WaitFailed


def load_kubeconfig(kubeconfig: str, context: str | None) -> SingleConfig:
    """Read a kubeconfig's text, or the file that it names, as the Kubernetes provider does."""
    if not kubeconfig.strip():
        raise WaitFailed("the kubeconfig is empty; give its text or its path")
    is_text = "\n" in kubeconfig or kubeconfig.lstrip().startswith("{")
    path = None if is_text else Path(kubeconfig).expanduser()
    # A parser's own message may quote a token, so none is passed on.
    try:
        whole = KubeConfig.from_dict(yaml.safe_load(path.read_bytes() if path else kubeconfig), fname=path)
        if context and context not in whole.contexts:
            raise WaitFailed(
                f'the kubeconfig has no context "{context}"; {suggest(context, whole.contexts, "contexts")}'
            )
        config = whole.get(context or whole.current_context or None)
    except OSError as error:
        raise WaitFailed(f"the kubeconfig's file cannot be read: {error.strerror}") from None
    except ConfigError:
        raise WaitFailed("the kubeconfig has no usable current-context; name a context") from None
    except (yaml.YAMLError, msgspec.ValidationError, AttributeError, KeyError, TypeError):
        raise WaitFailed("the kubeconfig is malformed; check it with `kubectl config view`") from None
    assert config is not None
    user = config.user or User()
    return config._replace(user=msgspec.structs.replace(user, exec=user.exec and _as_kubectl_runs_it(user.exec)))


def _as_kubectl_runs_it(plugin: UserExec) -> UserExec:
    # lightkube sets no KUBERNETES_EXEC_INFO and refuses v1, whose answer has the same shape as v1beta1's.
    info = {"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": {"interactive": False}}
    env = [*(plugin.env or ()), NameValue("KUBERNETES_EXEC_INFO", json.dumps(info))]
    return msgspec.structs.replace(plugin, apiVersion="client.authentication.k8s.io/v1beta1", env=env)
