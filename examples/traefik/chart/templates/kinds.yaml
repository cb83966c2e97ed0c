{{- /* Traefik reads nothing until it can list every one of its kinds. The example uses none of these. */}}
{{- range list "IngressRouteTCP" "IngressRouteUDP" "MiddlewareTCP" "ServersTransport" "ServersTransportTCP"
      "TLSOption" "TLSStore" "TraefikService" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower . }}s.traefik.io
spec:
  group: traefik.io
  scope: Namespaced
  names:
    kind: {{ . }}
    plural: {{ lower . }}s
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
