"""Typed stack configuration and its cross-checks. No Pulumi, no network."""
