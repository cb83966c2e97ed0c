"""One `pulumi up` from an empty Google Cloud project to a GKE fleet with its custom resources running."""
