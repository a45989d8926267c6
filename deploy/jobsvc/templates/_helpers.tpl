{{- define "jobsvc.name" -}}
{{ contains "jobsvc" .Release.Name | ternary .Release.Name (print .Release.Name "-jobsvc") | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* Cluster-wide names must tell apart two installations that share a cluster. */}}
{{- define "jobsvc.role" -}}
{{ include "jobsvc.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "jobsvc.selector" -}}
app.kubernetes.io/name: jobsvc
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "jobsvc.labels" -}}
{{ include "jobsvc.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What every pod's spec has. It takes the root, and what is to be merged into the value `pod`. */}}
{{- define "jobsvc.pod" -}}
{{- $root := first . }}
{{- $pod := mergeOverwrite (deepCopy $root.Values.pod) (last .) -}}
# A Service named jobsvc would otherwise add variables that look like our settings.
enableServiceLinks: false
securityContext:
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
  {{- merge $pod.securityContext $restricted | toYaml | nindent 2 }}
{{- range $key, $value := omit $pod "annotations" "securityContext" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What every container has. */}}
{{- define "jobsvc.confined" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The items of an envFrom. A later one wins, so the user's Secret overrides the generated one. */}}
{{- define "jobsvc.secrets" -}}
{{- if or .Values.postgresql.enabled .Values.redis.enabled -}}
- secretRef: {name: {{ include "jobsvc.name" . }}-generated}
{{ end -}}
- secretRef: {name: {{ quote .Values.secrets.settings }}, optional: {{ and .Values.postgresql.enabled .Values.redis.enabled }}}
{{- end }}

{{- define "jobsvc.logClaim" -}}
{{ .Values.logs.volume.enabled | ternary (print (include "jobsvc.name" .) "-logs") .Values.logs.claim }}
{{- end }}

{{/* An init container that waits until the chart's own PostgreSQL gives a row. It takes the root and the query. */}}
{{- define "jobsvc.waitForDatabase" -}}
{{- $root := first . -}}
- name: wait-for-database
  image: {{ quote $root.Values.postgresql.image }}
  command: [sh, -c, 'until psql "$DATABASE_URL" -tAc "{{ last . }}" | grep -q .; do sleep 2; done']
  {{- include "jobsvc.confined" $root | nindent 2 }}
  env: [{name: PGCONNECT_TIMEOUT, value: "5"}]
  envFrom: {{- include "jobsvc.secrets" $root | nindent 4 }}
  resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 128Mi}}
{{- end }}

{{/* What every container of the service's image has. */}}
{{- define "jobsvc.container" -}}
{{- $repository := required "Set image.repository to where you pushed the image." .Values.image.repository -}}
image: {{ print $repository ":" (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "jobsvc.confined" . }}
env:
  - name: POD_IP
    valueFrom: {fieldRef: {fieldPath: status.podIP}}
  {{- range $name, $value := include "jobsvc.settings" . | fromYaml }}
  {{- if not (hasKey $.Values.env $name) }}
  - {name: {{ $name }}, value: {{ toString $value | quote }}}
  {{- end }}
  {{- end }}
  {{- range $name, $value := .Values.env }}
  {{- /* Helm reads every number as a float, and toString would write a large one with an exponent. */}}
  - {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
  {{- end }}
{{- end }}

{{- define "jobsvc.settings" -}}
{{- $host := required "Set host to the name by which people will reach the service." .Values.host }}
{{- $service := print (include "jobsvc.name" .) "." .Release.Namespace ".svc" }}
{{- if list .Values.logs.s3.bucket .Values.logs.claim .Values.logs.volume.enabled | compact | len | ne 1 }}
{{- fail "Set one of logs.s3.bucket, logs.claim and logs.volume.enabled: job logs need a store that all pods share." }}
{{- end }}
HOME: /tmp
# Probes and Prometheus address a pod by its IP, which has brackets in IPv6.
JOBSVC_ALLOWED_HOSTS: "{{ $host }},{{ $service }},localhost,127.0.0.1,$(POD_IP),[$(POD_IP)]"
JOBSVC_HTTPS: {{ .Values.https }}
JOBSVC_HEARTBEAT_DIR: /tmp
WEB_CONCURRENCY: {{ .Values.processes.web.concurrency }}
{{- if include "jobsvc.logClaim" . }}
JOBSVC_LOG_DIR: /var/lib/jobsvc/job-logs
{{- else }}
JOBSVC_LOG_S3_BUCKET: {{ quote .Values.logs.s3.bucket }}
JOBSVC_LOG_S3_PREFIX: {{ quote .Values.logs.s3.prefix }}
JOBSVC_LOG_S3_ENDPOINT: {{ quote .Values.logs.s3.endpoint }}
{{- end }}
{{- end }}
