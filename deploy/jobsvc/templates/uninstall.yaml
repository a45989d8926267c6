{{- if not .Values.accessOnly -}}
{{- $name := print (include "jobsvc.name" .) "-uninstall" }}
{{- $role := print $name ":" .Release.Namespace -}}
# Takes the finalizer off the jobs' pods. It runs when the workers and their account are gone, so it has its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "jobsvc.afterUninstall" (list . -1) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
  {{- include "jobsvc.afterUninstall" (list . -1) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
  {{- include "jobsvc.afterUninstall" (list . 0) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "jobsvc.afterUninstall" (list . 1) | nindent 2 }}
spec:
  backoffLimit: 1
  template:
    metadata:
      labels:
        {{- include "jobsvc.selector" . | nindent 8 }}
        app.kubernetes.io/component: uninstall
      annotations: {{ toJson .Values.pod.annotations }}
    spec:
      {{- include "jobsvc.pod" . | nindent 6 }}
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      containers:
        - name: release-pods
          # Longer than the workers' grace period, in which they may still create pods.
          command: [python, manage.py, release_pods, --after, "70"]
          {{- include "jobsvc.container" . | nindent 10 }}
          envFrom:
            - secretRef: {name: {{ quote .Values.secrets.settings }}}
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

{{- define "jobsvc.afterUninstall" -}}
labels: {{- include "jobsvc.labels" (first .) | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
