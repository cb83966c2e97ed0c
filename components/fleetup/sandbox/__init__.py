"""The real Pulumi engine, Kubernetes provider and API servers on this machine, with Google simulated."""

from fleetup.sandbox.errors import SandboxError
from fleetup.sandbox.google.cloud import Refusal, Resource, project_number
from fleetup.sandbox.google.world import Event, Google
from fleetup.sandbox.sandbox import Sandbox

__all__ = ["Event", "Google", "Refusal", "Resource", "Sandbox", "SandboxError", "project_number"]
