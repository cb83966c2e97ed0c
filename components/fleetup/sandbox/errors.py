class SandboxError(Exception):
    """The sandbox itself cannot do its job. The message says why, and what to do."""
