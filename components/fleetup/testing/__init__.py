"""Run a Pulumi program under Pulumi's own mocks, and assert on the graph that it declares.

Mocks show what is declared, with which inputs and after what. They run no provider and no wait: for replacements,
retries and destroy, use the sandbox.
"""

from fleetup.testing.google import PROJECT, PROJECT_NUMBER
from fleetup.testing.graph import UNKNOWN, Graph, Node, Secret
from fleetup.testing.runner import run

__all__ = ["PROJECT", "PROJECT_NUMBER", "UNKNOWN", "Graph", "Node", "Secret", "run"]
