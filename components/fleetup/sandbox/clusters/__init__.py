"""A real Kubernetes control plane for each simulated cluster, and what Google runs against it."""
