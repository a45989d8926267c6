{{- if not .Values.accessOnly }}
{{- $name := include "jobsvc.name" . }}
{{- if or .Values.postgresql.enabled .Values.redis.enabled }}
{{- $secret := print $name "-generated" }}
{{- $values := include "jobsvc.keptOrRandom" (list . $secret (list "POSTGRES_PASSWORD" "REDIS_PASSWORD" "JOBSVC_SECRET_KEY")) | fromYaml }}
{{- if .Values.postgresql.enabled }}
{{- $_ := set $values "DATABASE_URL" (printf "postgres://jobsvc:%s@%s-postgresql/jobsvc" $values.POSTGRES_PASSWORD $name) }}
{{- end }}
{{- if .Values.redis.enabled }}
{{- $_ := set $values "REDIS_URL" (printf "redis://:%s@%s-redis" $values.REDIS_PASSWORD $name) }}
{{- end }}
{{ include "jobsvc.keptSecret" (list . $secret $values) }}
{{- end }}

{{- if .Values.postgresql.enabled }}
{{- $secret := print $name "-generated-admin" }}
{{- $values := include "jobsvc.keptOrRandom" (list . $secret (list "JOBSVC_ADMIN_PASSWORD" "JOBSVC_ADMIN_TOKEN")) | fromYaml }}
{{ include "jobsvc.keptSecret" (list . $secret $values) }}
{{- end }}

{{- if .Values.logs.volume.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "jobsvc.logClaim" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [{{ .Values.logs.volume.accessMode }}]
  {{- include "jobsvc.storage" .Values.logs.volume | nindent 2 }}
{{- end }}
{{- end }}

{{/* Each key with the value that the Secret has in the cluster, or else a new one. It takes the root, the name and the keys. */}}
{{- define "jobsvc.keptOrRandom" -}}
{{- $kept := (lookup "v1" "Secret" (first .).Release.Namespace (index . 1)).data | default dict }}
{{- range last . }}
{{ . }}: {{ get $kept . | b64dec | default (randAlphaNum 50) | quote }}
{{- end }}
{{- end }}

{{/* It outlasts an uninstall, as does the data that it opens. It takes the root, the name and the values. */}}
{{- define "jobsvc.keptSecret" -}}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ index . 1 }}
  namespace: {{ quote (first .).Release.Namespace }}
  labels: {{- include "jobsvc.labels" (first .) | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- range $key, $value := last . }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}

{{- define "jobsvc.storage" -}}
resources: {requests: {storage: {{ quote .size }}}}
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}
