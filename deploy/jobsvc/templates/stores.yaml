{{- if not .Values.accessOnly }}
{{- $name := include "jobsvc.name" . }}
{{- range $store, $port := dict "postgresql" 5432 "redis" 6379 }}
{{- $own := index $.Values $store }}
{{- if $own.enabled }}
{{- $selector := include "jobsvc.selector" $ | fromYaml | merge (dict "app.kubernetes.io/component" $store) | toJson }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ $store }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "jobsvc.labels" $ | nindent 4 }}
spec:
  clusterIP: None
  selector: {{ $selector }}
  ports:
    - {name: {{ $store }}, port: {{ $port }}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-{{ $store }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "jobsvc.labels" $ | nindent 4 }}
spec:
  podSelector: {matchLabels: {{ $selector }}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $port }}}]
      from:
        - podSelector:
            matchLabels: {{- include "jobsvc.selector" $ | nindent 14 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-{{ $store }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "jobsvc.labels" $ | nindent 4 }}
spec:
  serviceName: {{ $name }}-{{ $store }}
  # In order, a pod that cannot start would not be replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector: {matchLabels: {{ $selector }}}
  template:
    metadata:
      labels: {{ $selector }}
      annotations: {{ toJson $.Values.pod.annotations }}
    spec:
      {{- include "jobsvc.pod" (list $ (pick $own "securityContext")) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: {{ $store }}
          image: {{ quote $own.image }}
          {{- include (print "jobsvc." $store) $ | nindent 10 }}
          {{- include "jobsvc.confined" $ | nindent 10 }}
          resources: {{ toJson $own.resources }}
          ports:
            - {name: {{ $store }}, containerPort: {{ $port }}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- include "jobsvc.storage" $own | nindent 8 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The commands are spelt out, so that any image with the programs on its PATH will do. */}}
{{- define "jobsvc.postgresql" -}}
command:
  - sh
  - -ec
  - |
    if [ ! -d "$PGDATA" ]; then
      # Renamed at the end, so that a start that was cut short leaves no half-made database.
      draft="$PGDATA.new"
      rm -rf "$draft"
      echo "$POSTGRES_PASSWORD" >/tmp/password
      initdb --username=jobsvc --pwfile=/tmp/password --auth=scram-sha-256 --encoding=UTF8 --locale=C.UTF-8 "$draft"
      rm /tmp/password
      echo "host all all all scram-sha-256" >>"$draft/pg_hba.conf"
      echo "CREATE DATABASE jobsvc" | postgres --single -D "$draft" postgres
      mv "$draft" "$PGDATA"
    fi
    # The kubelet may have opened it to the pod's fsGroup, which PostgreSQL refuses.
    chmod 700 "$PGDATA"
    # A container's /dev/shm has only 64 MB.
    exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp -c max_connections=200 -c dynamic_shared_memory_type=mmap
env:
  - {name: PGDATA, value: /data/postgresql}
  - {name: PGHOST, value: /tmp}
  - {name: PGUSER, value: jobsvc}
  - name: POSTGRES_PASSWORD
    valueFrom: {secretKeyRef: {name: {{ include "jobsvc.name" . }}-generated, key: POSTGRES_PASSWORD}}
readinessProbe:
  exec: {command: [pg_isready]}
  periodSeconds: 5
  timeoutSeconds: 5
lifecycle:
  # On SIGTERM it would wait for every client to leave.
  preStop: {exec: {command: [pg_ctl, stop, --mode=fast, --no-wait]}}
{{- end }}

{{- define "jobsvc.redis" -}}
command:
  - sh
  - -ec
  - |
    echo "requirepass $REDISCLI_AUTH" >/tmp/redis.conf
    exec redis-server /tmp/redis.conf --dir /data --appendonly yes --save ""
env:
  - name: REDISCLI_AUTH
    valueFrom: {secretKeyRef: {name: {{ include "jobsvc.name" . }}-generated, key: REDIS_PASSWORD}}
readinessProbe:
  exec: {command: [sh, -c, "redis-cli ping | grep -q PONG"]}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
