"""The objects of one file on a cluster that exists, with pulumi-kubernetes alone."""

import os
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s
import yaml

config = pulumi.Config()
opts = pulumi.ResourceOptions(provider=k8s.Provider("east", kubeconfig=os.environ["KUBECONFIG"]))
name = config.require("namespace")
namespace = k8s.core.v1.Namespace(name, metadata={"name": name}, opts=opts)
for each in yaml.load_all(Path(config.require("objects")).read_bytes(), yaml.CSafeLoader):
    k8s.apiextensions.CustomResource(
        each["metadata"]["name"],
        api_version=each["apiVersion"],
        kind=each["kind"],
        metadata={**each["metadata"], "namespace": name},
        spec=each["spec"],
        opts=opts.merge(pulumi.ResourceOptions(depends_on=[namespace])),
    )
