apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wiki
  annotations:
    kubernetes.io/ingress.class: gce
    kubernetes.io/ingress.global-static-ip-name: ${fleetup.addresses.wiki.name}
    ingress.gcp.kubernetes.io/pre-shared-cert: ${fleetup.addresses.wiki.certificate}
spec:
  rules:
    - host: wiki.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: pages, port: {number: 8080}}
---
apiVersion: v1
kind: Service
metadata:
  name: pages
  annotations:
    cloud.google.com/neg: '{"ingress": true}'
    cloud.google.com/backend-config: '{"default": "staff-only"}'
spec:
  selector: {app: wiki}
  ports:
    - {name: http, port: 8080}
---
apiVersion: cloud.google.com/v1
kind: BackendConfig
metadata:
  name: staff-only
spec:
  iap: {enabled: true}
