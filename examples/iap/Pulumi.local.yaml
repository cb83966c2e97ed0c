config:
  gcp:project: fleetup-example

  fleetup:clusters:
    east: {location: us-east1, deletionProtection: false}

  fleetup:addresses:
    wiki:
      dns: {zone: example, name: wiki.example.com}
      certificate: true

  fleetup:manifests:
    wiki: {files: [wiki.yaml], namespace: wiki}

  # The binding needs the name of a backend service, which GKE makes some time after the Ingress.
  fleetup:iap:
    wiki:
      ingress: wiki
      namespace: wiki
      members: ["group:staff@example.com"]
