{{- if not .Values.accessOnly -}}
# It runs before anything else of the release exists, so it has neither the service account nor the logs.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "jobsvc.name" . }}-setup
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "jobsvc.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "jobsvc.selector" . | nindent 8 }}
        app.kubernetes.io/component: setup
      annotations: {{ toJson .Values.pod.annotations }}
    spec:
      {{- include "jobsvc.pod" . | nindent 6 }}
      restartPolicy: Never
      automountServiceAccountToken: false
      initContainers:
        - name: migrate
          command: [python, manage.py, migrate, --no-input]
          {{- include "jobsvc.container" . | nindent 10 }}
          envFrom:
            - secretRef: {name: {{ quote .Values.secrets.settings }}}
          resources: {{ toJson .Values.setup.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: bootstrap
          command: [python, manage.py, bootstrap]
          {{- include "jobsvc.container" . | nindent 10 }}
          envFrom:
            - secretRef: {name: {{ quote .Values.secrets.settings }}}
            - secretRef: {name: {{ quote .Values.secrets.admin }}, optional: true}
          resources: {{ toJson .Values.setup.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
{{- end }}
