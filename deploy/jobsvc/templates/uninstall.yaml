{{- if not .Values.accessOnly -}}
{{- $service := include "jobsvc.name" . }}
{{- $name := print $service "-uninstall" -}}
# Stops the workers and takes the finalizer off the jobs' pods, while the database and the account are still there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "jobsvc.beforeUninstall" (list . -1) | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [{{ $service }}-worker], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "jobsvc.beforeUninstall" (list . 0) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $service }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "jobsvc.beforeUninstall" (list . 1) | nindent 2 }}
spec:
  backoffLimit: 1
  template:
    metadata:
      labels:
        {{- include "jobsvc.selector" . | nindent 8 }}
        app.kubernetes.io/component: uninstall
      annotations: {{ toJson .Values.pod.annotations }}
    spec:
      {{- include "jobsvc.pod" (list . dict) | nindent 6 }}
      restartPolicy: Never
      serviceAccountName: {{ $service }}
      automountServiceAccountToken: true
      containers:
        - name: release-pods
          command: [python, manage.py, release_pods, --stop, "{{ .Release.Namespace }}/{{ $service }}-worker"]
          {{- include "jobsvc.container" . | nindent 10 }}
          envFrom: {{- include "jobsvc.secrets" . | nindent 12 }}
          resources: {{ toJson .Values.setup.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.secrets.clusters }}
            - {name: clusters, mountPath: /etc/jobsvc/clusters, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- with .Values.secrets.clusters }}
        - {name: clusters, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- end }}

{{- define "jobsvc.beforeUninstall" -}}
labels: {{- include "jobsvc.labels" (first .) | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
