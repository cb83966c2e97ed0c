"""Google's Ingress, multi-cluster and Gateway controllers: pure decisions, and one driver that applies them late."""
