# Every web process gives the same figures, so each rule takes one of them and does not add them up.
groups:
  - name: jobsvc
    rules:
      - alert: JobsvcDown
        expr: absent(up{job="jobsvc"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No web process of jobsvc can be scraped."
          description: "Check the web pods, PostgreSQL and JOBSVC_METRICS_TOKEN."
      - alert: JobsvcWorkersBehind
        expr: max(jobsvc_work_overdue_seconds) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Jobs wait for a worker."
          description: "Check that Redis, beat and the workers run, or add workers."
      - alert: JobsvcClusterUnreachable
        expr: max by (cluster) (jobsvc_cluster_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster }} does not answer."
          description: "The admin's dashboard has the error. Its jobs wait, and none fails for it."
      - alert: JobsvcClusterNotPolled
        expr: min by (cluster) (jobsvc_cluster_poll_age_seconds) > 120 and max by (cluster) (jobsvc_cluster_up) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster }} is not being polled."
          description: "Check beat, Redis and the workers, whose log names a kind that cannot be listed."
      - alert: JobsvcLogStoreFailing
        expr: max(jobsvc_log_store_failing_logs) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The log store does not take logs."
          description: "Make room in it or mend its settings, before the pods that hold the logs expire."
      - alert: JobsvcPrometheusUnreachable
        expr: max by (cluster) (jobsvc_cluster_prometheus_up) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The use of jobs on cluster {{ $labels.cluster }} is not measured."
          description: "The admin's dashboard has the error. Idle GPUs go unnoticed meanwhile."
      - alert: JobsvcUnknownObjects
        expr: max by (cluster) (jobsvc_cluster_unknown_objects) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.cluster }} has objects of no known job."
          description: "They may hold GPUs that no quota counts. jobsvc-manage orphans lists them."
      - alert: JobsvcWebhooksBacklog
        expr: max(jobsvc_webhook_deliveries_pending) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Webhook deliveries pile up."
          description: "Check the notifier, and the deliveries of the busiest webhooks."
      - alert: JobsvcHardwareFailures
        expr: sum(max by (tenant, reason) (jobsvc_jobs_failed{reason=~"gpu_fault|gpu_driver|network_fault|node_fault"})) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Several jobs have failed of their hardware within an hour."
          description: "See the suspect nodes in the admin."
      - alert: JobsvcJobsCannotBePlaced
        expr: max by (tenant, reason) (jobsvc_longest_wait_seconds{reason=~"unschedulable|gang_incomplete|resource_quota"}) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A job of {{ $labels.tenant }} has waited over an hour, and is {{ $labels.reason }}."
          description: "It is within its quota, so the quota may promise more than the cluster has."
      - alert: JobsvcGpusWasted
        expr: max by (tenant, reason) (jobsvc_accelerators_flagged) >= 8
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Jobs of {{ $labels.tenant }} hold {{ $value }} accelerators, flagged {{ $labels.reason }}."
          description: "Their owners have been told. The tenant's policy can stop such jobs."
