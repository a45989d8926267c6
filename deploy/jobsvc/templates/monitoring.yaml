{{- if not .Values.accessOnly }}
{{- $name := include "jobsvc.name" . }}
{{- $labels := merge (include "jobsvc.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "jobsvc.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: 30s
      # Keeps our label `cluster` where the scrape has one of its own.
      honorLabels: true
      authorization:
        credentials: {name: {{ quote .Values.secrets.settings }}, key: JOBSVC_METRICS_TOKEN}
      relabelings:
        # The rules know the service by this name, whatever the release is called.
        - {action: replace, targetLabel: job, replacement: jobsvc}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $labels }}
spec: {{ .Files.Get "files/alerts.yaml" | fromYaml | toJson }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  # Grafana's sidecar loads the ConfigMaps that have this label.
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  jobsvc.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
