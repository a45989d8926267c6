# docs/install.md explains these.

image:
  # Required. Build it from the Dockerfile.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. The name by which people reach the service.
host: ""
# TLS ends at the ingress or a proxy of yours, which must set X-Forwarded-Proto.
https: true

# Secrets that you make beforehand. With postgresql.enabled and redis.enabled you need none.
secrets:
  # DATABASE_URL, REDIS_URL, JOBSVC_SECRET_KEY, and any other setting that is secret.
  settings: jobsvc
  # JOBSVC_ADMIN_PASSWORD and, if wanted, JOBSVC_ADMIN_TOKEN. Needed for the first install only.
  admin: jobsvc-admin
  # Kubeconfig files of other clusters, which appear in /etc/jobsvc/clusters.
  clusters: ""

# Other settings, such as JOBSVC_KEEP_LOGS_DAYS: 30.
env: {}

# Required: one of a bucket, a claim of yours and a volume that the chart claims.
logs:
  s3:
    bucket: ""
    prefix: job-logs
    endpoint: ""
  # A ReadWriteMany PersistentVolumeClaim of yours.
  claim: ""
  volume:
    enabled: false
    size: 10Gi
    # Default: the cluster's.
    storageClass: ""
    # With ReadWriteOnce, the pods that use the logs share one node.
    accessMode: ReadWriteOnce

# One pod with no backups, for a trial. The chart then also generates the secret key and the first admin's login.
postgresql:
  enabled: false
  # A later major version cannot open this one's data.
  image: postgres:18
  size: 10Gi
  storageClass: ""
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  # The image must have a user with this id.
  securityContext: {runAsUser: 999, fsGroup: 999}

redis:
  enabled: false
  image: redis:8
  size: 1Gi
  storageClass: ""
  resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 512Mi}}
  securityContext: {runAsUser: 999, fsGroup: 999}

ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

# Who may connect to the web pods, as in a NetworkPolicy's `from`. Empty is every pod but the tenants'.
allowFrom: []

# For the Prometheus operator and Grafana: see docs/monitoring.md.
monitoring:
  # It needs JOBSVC_METRICS_TOKEN in the Secret of settings.
  serviceMonitor: false
  rules: false
  dashboard: false
  # Those by which your Prometheus selects such objects, such as release: kube-prometheus-stack.
  labels: {}

# Existing namespaces that tenants may be given. The service can use no other that it did not make.
tenantNamespaces: []

serviceAccount:
  # For a cloud's workload identity.
  annotations: {}

# Only the service account and its role: for a cluster that runs the jobs of a service installed elsewhere.
accessOnly: false

# `concurrency` is the number of processes in each pod.
processes:
  web:
    replicas: 2
    concurrency: 2
    # For two processes: see "Slow and large requests" in docs/operating.md.
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
  worker:
    replicas: 2
    concurrency: 8
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
  archiver:
    replicas: 1
    concurrency: 4
    resources: {requests: {cpu: 250m, memory: 768Mi}, limits: {memory: 2Gi}}
  notifier:
    replicas: 1
    concurrency: 2
    resources: {requests: {cpu: 50m, memory: 384Mi}, limits: {memory: 1Gi}}
  watcher:
    replicas: 1
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  beat:
    replicas: 1
    resources: {requests: {cpu: 20m, memory: 192Mi}, limits: {memory: 512Mi}}

setup:
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}

# For every pod.
pod:
  annotations: {}
  # On OpenShift, which assigns the ids, set runAsUser and fsGroup to null.
  securityContext:
    runAsUser: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
