apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: middlewares.traefik.io
spec:
  group: traefik.io
  scope: Namespaced
  names: {kind: Middleware, plural: middlewares}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                redirectScheme:
                  type: object
                  properties:
                    scheme: {type: string}
                    port: {type: string}
                    permanent: {type: boolean}
