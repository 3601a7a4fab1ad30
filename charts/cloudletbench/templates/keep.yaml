{{- /*
kubectl heeds no annotation, so this refuses to delete what holds results. It must outlast
`helm template | kubectl delete -f -` too, or a second try would succeed. Where Helm installs it, it has a name
that `helm template` does not give, and `helm uninstall` removes it. Otherwise a finalizer holds it.
*/}}
{{- if include "cloudletbench.keeps" . }}
{{- $byHelm := lookup "v1" "Namespace" "" "kube-system" }}
{{- $name := printf "%s-keep%s" (include "cloudletbench.fullname" .) (ternary "" "-release" (empty $byHelm)) }}
{{- $metadata := dict "name" $name "labels" (include "cloudletbench.labels" . | fromYaml) }}
{{- $remedy := "run helm uninstall first, or upgrade with keepResults=false." }}
{{- if not $byHelm }}
{{- $_ := set $metadata "finalizers" (list "cloudletbench.dev/keep") }}
{{- $_ := set $metadata "annotations" (include "cloudletbench.keep" . | fromYaml) }}
{{- $remedy = printf "remove the policy %s first, as docs/reference/cluster.md shows." $name }}
{{- end }}
{{- $crds := list }}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crds = append $crds (printf "%s.cloudletbench.dev" (base $path | trimSuffix ".yaml")) }}
{{- end }}
{{- end }}
{{- $claim := and (not .Values.store.persistence.existingClaim) (include "cloudletbench.storeClaim" .) }}
{{- if or $crds $claim }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- if $crds }}
      - {apiGroups: [apiextensions.k8s.io], apiVersions: [v1], operations: [DELETE], resources: [customresourcedefinitions], resourceNames: {{ toJson $crds }}}
      {{- end }}
      {{- if $claim }}
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [persistentvolumeclaims], resourceNames: [{{ quote $claim }}]}
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}]}
      {{- end }}
  validations:
    - expression: request.resource.resource == "persistentvolumeclaims" && request.namespace != {{ quote .Release.Namespace }}
      message: {{ printf "it is kept, since cloudletbench's Experiments or results would go with it. To delete it all the same: %s" $remedy | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
