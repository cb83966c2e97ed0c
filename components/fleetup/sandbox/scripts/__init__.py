"""Programs that the sandbox runs by path, so that they start without importing the package."""
