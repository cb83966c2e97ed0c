"""The real Pulumi engine, Kubernetes provider and API servers on this machine, with Google simulated."""

from fleetup.sandbox.clusters.audit import Request
from fleetup.sandbox.clusters.faults import Cluster
from fleetup.sandbox.clusters.user import User
from fleetup.sandbox.errors import SandboxError
from fleetup.sandbox.google.cloud import Refusal, Resource, project_number
from fleetup.sandbox.google.world import Event, Google
from fleetup.sandbox.sandbox import Sandbox

__all__ = [
    "Cluster",
    "Event",
    "Google",
    "Refusal",
    "Request",
    "Resource",
    "Sandbox",
    "SandboxError",
    "User",
    "project_number",
]
