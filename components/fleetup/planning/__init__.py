"""From objects and releases to the order in which they are made, as data. No Pulumi."""
