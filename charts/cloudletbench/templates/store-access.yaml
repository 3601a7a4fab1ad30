{{- /* Lets every user's command line find and reach the store. What they may do there, the store decides. */}}
{{- $name := printf "%s-store" (include "cloudletbench.fullname" .) }}
{{- $labels := printf "%s\napp.kubernetes.io/component: store" (include "cloudletbench.labels" . | trim) }}
# Says in which namespace the store is. Its name is fixed, and it grants nothing but reading itself. A search
# of all namespaces would need wide rights, and would find any Service to which a tenant gave the store's labels.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cloudletbench-store-locator
  labels: {{- $labels | nindent 4 }}
  annotations:
    cloudletbench.dev/store-namespace: {{ .Release.Namespace | quote }}
    cloudletbench.dev/images: {{ include "cloudletbench.runImages" . | quote }}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [cloudletbench-store-locator]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cloudletbench-store-locator
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloudletbench-store-locator}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-client
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["{{ $name }}:http"]
    verbs: [get, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-client
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-client}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
