{{- if not .Values.accessOnly }}
{{- $name := include "jobsvc.name" . }}
{{- $commands := dict
  "web" "gunicorn jobsvc.wsgi -c python:jobsvc.gunicorn"
  "worker" "celery -A jobsvc.celery worker -Q jobs"
  "archiver" "celery -A jobsvc.celery worker -Q archive"
  "notifier" "celery -A jobsvc.celery worker -Q webhooks"
  "watcher" "python manage.py watch"
  "beat" "celery -A jobsvc.celery beat -s /tmp/beat-schedule"
}}
{{- $usersOfLogs := list "web" "worker" "archiver" }}
{{- range $process, $command := $commands }}
{{- $own := index $.Values.processes $process }}
{{- if has "worker" (splitList " " $command) }}
{{- $command = print $command " -c " $own.concurrency }}
{{- end }}
{{- /* The others get neither credentials for a cluster nor the logs. The notifier calls addresses that tenants chose. */}}
{{- $usesClusters := has $process (list "web" "worker" "archiver" "watcher") }}
{{- $clusters := and $usesClusters $.Values.secrets.clusters }}
{{- $claim := and (has $process $usersOfLogs) (include "jobsvc.logClaim" $) }}
{{- $placement := dict }}
{{- if and $claim $.Values.logs.volume.enabled (eq $.Values.logs.volume.accessMode "ReadWriteOnce") }}
{{- $placement = include "jobsvc.onOneNode" (list $ $usersOfLogs) | fromYaml }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $process }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "jobsvc.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $process }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels: &{{ $process }}
      {{- include "jobsvc.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $process }}
  template:
    metadata:
      labels: *{{ $process }}
      annotations: {{ toJson $.Values.pod.annotations }}
    spec:
      {{- include "jobsvc.pod" (list $ $placement) | nindent 6 }}
      {{- if $usesClusters }}
      serviceAccountName: {{ $name }}
      {{- end }}
      automountServiceAccountToken: {{ $usesClusters }}
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *{{ $process }}
      {{- if $.Values.postgresql.enabled }}
      # At the first install the setup Job runs beside this pod. Its last step makes the first user.
      initContainers:
        {{- include "jobsvc.waitForDatabase" (list $ "SELECT 1 FROM auth_user LIMIT 1") | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $process }}
          command: {{ splitList " " $command | toJson }}
          {{- include "jobsvc.container" $ | nindent 10 }}
          envFrom: {{- include "jobsvc.secrets" $ | nindent 12 }}
          resources: {{ toJson $own.resources }}
          {{- if eq $process "web" }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 8
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop: {exec: {command: [sleep, "5"]}}
          {{- else }}
          {{- $alive := list "sh" "-c" `find "$JOBSVC_HEARTBEAT_DIR" -maxdepth 1 -name 'heartbeat-*' -mmin -2 | grep -q .` }}
          startupProbe:
            exec: {command: {{ toJson $alive }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            exec: {command: {{ toJson $alive }}}
            periodSeconds: 30
            timeoutSeconds: 5
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $claim }}
            - {name: logs, mountPath: /var/lib/jobsvc/job-logs}
            {{- end }}
            {{- if $clusters }}
            - {name: clusters, mountPath: /etc/jobsvc/clusters, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $claim }}
        - {name: logs, persistentVolumeClaim: {claimName: {{ quote $claim }}}}
        {{- end }}
        {{- if $clusters }}
        - {name: clusters, secret: {secretName: {{ quote $clusters }}}}
        {{- end }}
{{- end }}
{{- end }}

{{- define "jobsvc.onOneNode" -}}
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- include "jobsvc.selector" (first .) | nindent 12 }}
          matchExpressions:
            - {key: app.kubernetes.io/component, operator: In, values: {{ last . | toJson }}}
{{- end }}
