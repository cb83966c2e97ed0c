config:
  gcp:project: fleetup-example

  fleetup:clusters:
    east: {location: us-east1, deletionProtection: false}

  fleetup:releases:
    traefik: {chart: chart, namespace: traefik}

  # These objects are checked against the chart's CRDs, and follow the release.
  fleetup:manifests:
    redirect: {files: [redirect.yaml], namespace: shop}
