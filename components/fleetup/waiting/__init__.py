"""Watching an API server, and saying why a wait ran out. No Pulumi."""
