apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: store
spec:
  gatewayClassName: gke-l7-global-external-managed-mc
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: store
spec:
  parentRefs: [{name: store}]
  rules:
    - backendRefs: [{group: net.gke.io, kind: ServiceImport, name: store, port: 8080}]
