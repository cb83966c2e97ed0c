"""Components for any Kubernetes cluster: access, releases, objects and waits."""
