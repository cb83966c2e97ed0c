apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  name: to-https
spec:
  redirectScheme: {scheme: https, permanent: true}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: shop
spec:
  entryPoints: [web]
  routes:
    - kind: Rule
      match: Host(`shop.example.com`)
      middlewares: [{name: to-https}]
      # The middleware answers every request, so the route needs no backend.
      services: [{kind: TraefikService, name: noop@internal}]
