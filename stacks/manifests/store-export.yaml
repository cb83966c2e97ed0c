apiVersion: net.gke.io/v1
kind: ServiceExport
metadata:
  name: store
