config:
  gcp:project: fleetup-example

  fleetup:clusters:
    east: {location: us-east1, gatewayApi: true, deletionProtection: false}

  # Only for checking. GKE installs the Gateway API's CRDs itself.
  fleetup:crds: [crds.yaml]

  fleetup:manifests:
    shop: {files: [shop.yaml], namespace: shop, ready: true}

  fleetup:values:
    address: {object: Gateway/edge, namespace: shop, path: "$.status.addresses[0].value"}
