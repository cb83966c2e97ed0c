"""The pytest fixture."""

import pytest

from fleetup.testing.stacks import MockUp


@pytest.fixture(scope="module")
def mock_up(request: pytest.FixtureRequest) -> MockUp:
    """Call it with a stack's name or a function to get its graph. The project is the nearest above the test file."""
    return MockUp(request.path.parent)
