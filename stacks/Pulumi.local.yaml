# For the sandbox: `make demo`, or `fleetup sandbox run -- pulumi up`.
config:
  gcp:project: fleetup-local

  fleetup:clusters:
    east:
      location: us-east1
      deletionProtection: false
    west:
      location: us-west1-a
      mode: standard
      deletionProtection: false
      nodePools:
        general: {machineType: e2-standard-4, minNodes: 1, maxNodes: 3}

  fleetup:features:
    multiClusterServices: {}
    multiClusterIngress: {configCluster: east}
    configSync:
      sourceFormat: unstructured
      git: {repo: "https://git.example.com/platform/config", branch: main}
    policyController: {}
    serviceMesh: {}

  fleetup:releases:
    traefik:
      chart: stacks/charts/traefik-crds
      namespace: traefik

  fleetup:manifests:
    shop:
      files: [stacks/manifests/shop.yaml]
      namespace: shop
    argocd:
      files: [stacks/manifests/argocd.yaml]
