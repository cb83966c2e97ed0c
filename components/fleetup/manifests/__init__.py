"""Reading YAML, manifests and charts. No Pulumi."""
