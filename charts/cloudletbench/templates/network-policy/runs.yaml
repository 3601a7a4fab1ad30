{{- if (.Values.networkPolicy).enabled }}
{{- range $namespace := .Values.networkPolicy.namespaces }}
{{ include "cloudletbench.policy.head" (list $ "runs" $namespace) }}
  # Closes all pods of runs. The two policies below open what some of them need.
  podSelector:
    matchLabels: {app.kubernetes.io/name: cloudletbench}
    matchExpressions: [{key: cloudletbench.dev/owner-uid, operator: Exists}]
  ingress:
    {{- include "cloudletbench.policy.fromScrapers" $ | nindent 4 }}
{{ include "cloudletbench.policy.head" (list $ "clients" $namespace) }}
  podSelector: {{ include "cloudletbench.policy.storeClients" $ }}
  egress:
    {{- include "cloudletbench.policy.dns" $ | nindent 4 }}
    - to: [{podSelector: {}}]
    - ports: [{port: 8080}]
      to:
        - {{ include "cloudletbench.policy.ownPeer" (list $ "store") }}
    {{- range $.Values.networkPolicy.runEgress }}
    - {{ toJson . }}
    {{- end }}
{{ include "cloudletbench.policy.head" (list $ "backends" $namespace) }}
  podSelector: {{ include "cloudletbench.policy.runs" "backend" }}
  ingress:
    # On any port, since an Experiment chooses its own.
    - from:
        - podSelector: {{ include "cloudletbench.policy.runs" "emulator" }}
    - ports: [{port: 9464}]
      from:
        - {{ include "cloudletbench.policy.ownPeer" (list $ "store") }}
{{- end }}
{{- end }}
