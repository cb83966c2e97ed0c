config:
  gcp:project: fleetup-example

  # Both memberships are regional: us-east1 and us-west1. fleetup reads that from the clusters.
  fleetup:clusters:
    regional: {location: us-east1, deletionProtection: false}
    zonal: {location: us-west1-a, mode: standard, deletionProtection: false}

  fleetup:features:
    configSync:
      git: {repo: "https://git.example.com/platform/config", branch: main, directory: stable}
      perCluster:
        zonal:
          git: {directory: canary}
    policyController:
      clusters: [regional]
