"""Run a Pulumi program under Pulumi's own mocks, and assert on the graph that it declares.

Mocks show what is declared, with which inputs and after what. They run no provider and no wait: for replacements,
retries and destroy, use the sandbox.

`pytest_plugins = ["fleetup.testing"]` adds the `mock_up` fixture. PYTEST_DONT_REWRITE lets a test import this first.
"""

from fleetup.testing.google import PROJECT, PROJECT_NUMBER
from fleetup.testing.graph import UNKNOWN, Graph, Node, Secret
from fleetup.testing.runner import run
from fleetup.testing.stacks import PLACEHOLDER, MockUp, run_stack

__all__ = [
    "PLACEHOLDER",
    "PROJECT",
    "PROJECT_NUMBER",
    "UNKNOWN",
    "Graph",
    "MockUp",
    "Node",
    "Secret",
    "run",
    "run_stack",
]

# Only pytest follows this, so nothing else needs it installed.
pytest_plugins = ["fleetup.testing.fixture"]
