config:
  gcp:project: fleetup-example
