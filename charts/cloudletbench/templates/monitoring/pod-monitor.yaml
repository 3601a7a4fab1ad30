{{- if .Values.monitoring.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cloudletbench.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "cloudletbench.monitoring.labels" (dict "root" . "labels" .Values.monitoring.podMonitor.labels) | nindent 4 }}
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      app.kubernetes.io/name: cloudletbench
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [{{ include "cloudletbench.monitoring.scrapedComponents" . }}]
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.monitoring.scrapeInterval }}
      followRedirects: false
      relabelings:
        {{- .Files.Get "files/monitoring/relabelings.yaml" | fromYamlArray | toYaml | nindent 8 }}
{{- end }}
