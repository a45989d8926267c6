{{- if not .Values.accessOnly -}}
{{- $name := include "jobsvc.name" . }}
{{- /* A hook runs before the release's other objects exist, so it cannot use stores that come with them. */}}
{{- $hasStores := or .Values.postgresql.enabled .Values.redis.enabled }}
{{- $besideStores := and $hasStores (or .Release.IsInstall (not (lookup "v1" "Secret" .Release.Namespace (print $name "-generated")))) -}}
# As a hook it may run before anything else of the release exists, so it has neither the service account nor the logs.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-{{ $besideStores | ternary "first-setup" "setup" }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
  {{- if not $besideStores }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "jobsvc.selector" . | nindent 8 }}
        app.kubernetes.io/component: setup
      annotations: {{ toJson .Values.pod.annotations }}
    spec:
      {{- include "jobsvc.pod" (list . dict) | nindent 6 }}
      restartPolicy: Never
      automountServiceAccountToken: false
      initContainers:
        {{- if .Values.postgresql.enabled }}
        {{- include "jobsvc.waitForDatabase" (list . "SELECT 1") | nindent 8 }}
        {{- end }}
        - name: migrate
          command: [python, manage.py, migrate, --no-input]
          {{- include "jobsvc.container" . | nindent 10 }}
          envFrom:
            {{- include "jobsvc.secrets" . | nindent 12 }}
          resources: {{ toJson .Values.setup.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: bootstrap
          command: [python, manage.py, bootstrap]
          {{- include "jobsvc.container" . | nindent 10 }}
          envFrom:
            {{- include "jobsvc.secrets" . | nindent 12 }}
            {{- if .Values.postgresql.enabled }}
            - secretRef: {name: {{ $name }}-generated-admin, optional: true}
            {{- end }}
            - secretRef: {name: {{ quote .Values.secrets.admin }}, optional: true}
          resources: {{ toJson .Values.setup.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
{{- end }}
